import os

import pytest
import yaml

from tests.support import ray_cluster
from tests.support.rayctl import run_program

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize(
    ("variables", "shown"), [(ASCII_LOCALE, "größe"), ({"PYTHONIOENCODING": "ascii"}, r"gr\xf6\xdfe")]
)
def test_an_accent_passes_in_any_locale(tmp_path, variables, shown):
    cluster = ray_cluster("a", **{"größe": 1})
    (tmp_path / "é.yaml").write_text(yaml.safe_dump(cluster, allow_unicode=True))
    outcome = run_program("check", tmp_path / "é.yaml", "-n", "größe", env=os.environ | variables)
    assert outcome.err == ""
    assert f"RayCluster {shown}/a: refused" in outcome.out
    assert f"unknown field '{shown}'" in outcome.out
