"""The parts of the test harness that could hide a failure, or do harm, if they were wrong."""

import json
import os
import sys
from types import SimpleNamespace

import pytest

from tests.support import ROOT, CommandError, eventually, run
from tests.support.ray import run_driver


def test_eventually_returns_the_first_true_value():
    values = iter([{}, {"status": 0}, {"status": 7}])
    assert eventually(lambda: next(values)["status"]) == 7


def test_eventually_reports_the_last_value():
    with pytest.raises(AssertionError, match=r"last: \[\]"):
        eventually(list, timeout=0)


def test_a_notice_from_another_thread_or_at_exit_is_not_a_drivers_result():
    here = SimpleNamespace(exec=lambda pod, python, *arguments, timeout: run(sys.executable, *arguments))
    source = r"""
        import atexit, threading
        atexit.register(print, 9)
        print(7)
        threading.Thread(target=print, args=["(raylet) A node is dead:\n\t(1) of this\n8"]).start()
    """
    assert run_driver(here, "cluster", source, "pod") == 7


def test_a_foreign_kube_context_is_refused(tmp_path):
    kubeconfig = tmp_path / "kubeconfig"
    context = {"name": "production", "context": {"cluster": "production"}}
    cluster = {"name": "production", "cluster": {"server": "https://127.0.0.1:9"}}
    kubeconfig.write_text(json.dumps({"current-context": "production", "contexts": [context], "clusters": [cluster]}))
    pytest_run = (sys.executable, "-m", "pytest", "--exitfirst", "-p", "no:cacheprovider", "tests/install")
    with pytest.raises(CommandError, match="dev/cluster did not make production"):
        run(ROOT / "dev/with-tools", *pytest_run, env=os.environ | {"KUBECONFIG": str(kubeconfig)}, cwd=ROOT)
