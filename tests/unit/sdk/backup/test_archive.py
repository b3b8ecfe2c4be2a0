import hashlib
import json
import zipfile

import pytest

from ray_operator.programs.rayctl import gcs_state
from ray_operator.programs.rayctl.gcs_state import FIELD
from ray_operator.sdk.backup import archive, portable
from ray_operator.sdk.errors import Failure
from tests.support import ray_cluster
from tests.support.inputs.backups import ENTRIES, backup
from tests.support.inputs.mistakes import HEAD, STORE, with_fields
from tests.support.rayctl import call


def test_format_1_opens(tmp_path):
    state = b"\x01\0\0\0\x02\0\0\0\x01\0\0\0\x01KVab" + bytes(13)
    contents = {"format": 1, "takenAt": "2026-01-01T00:00:00Z", "rayVersion": "2.60.0", "pythonVersion": "3.11.2"}
    contents |= {"stateSha256": hashlib.sha256(state).hexdigest(), "manifest": {"kind": "RayCluster"}}
    with zipfile.ZipFile(tmp_path / "file", "w") as file:
        file.writestr("backup.json", json.dumps(contents))
        file.writestr("state", state)
    with archive.opened(tmp_path / "file") as (found, saved):
        assert (found.ray_version, list(gcs_state.read_entries(saved))) == ("2.60.0", [(FIELD, b"KV", b"a", b"b")])


def test_no_cut_and_no_changed_byte_gives_another_backup(tmp_path):
    whole = backup(tmp_path / "whole").read_bytes()

    def opening(data):
        (tmp_path / "damaged").write_bytes(data)
        try:
            with archive.opened(tmp_path / "damaged") as (contents, state):
                return contents, list(gcs_state.read_entries(state))
        except Failure:
            return None

    original = opening(whole)
    assert original[1] == ENTRIES
    for index, byte in enumerate(whole):
        assert opening(whole[:index]) is None
        assert opening(whole[:index] + bytes([byte ^ 0xFF]) + whole[index + 1 :]) in (None, original)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"format": 2}, "it has format 2"),
        ({"state_sha256": "0"}, "the state is damaged"),
        ({"manifest": {"kind": "Pod", "metadata": {}}}, "it is not a RayCluster"),
        ({"manifest": ray_cluster("saved") | {"spec": {}}}, "headGroupSpec"),
        ({"manifest": ray_cluster("../saved")}, "is not a cluster's name"),
    ],
)
def test_a_bad_backup_is_refused_before_kubernetes_is_asked(tmp_path, changes, words):
    assert words in call("restore", backup(tmp_path / "file", **changes)).failed()


def test_a_foreign_file_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as file:
        file.writestr("README", "hello")
    (tmp_path / "cluster.json").write_text(json.dumps(ray_cluster("saved")))
    for name in "other.zip", "cluster.json":
        assert "is not a whole backup" in call("restore", tmp_path / name).failed()


def test_a_failed_backup_leaves_the_last_one(tmp_path):
    before = backup(tmp_path / "file").read_bytes()
    with pytest.raises(KeyboardInterrupt), archive.replacing(tmp_path / "file") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize(
    "stated",
    [
        {f"{STORE}/externalStorageNamespace": "live"},
        {"metadata/annotations": {"ray.io/external-storage-namespace": "live"}},
        {f"{HEAD}/template/spec/containers/0/env": [{"name": "RAY_external_storage_namespace", "value": "live"}]},
    ],
)
def test_a_copy_never_gets_the_originals_keys(stated):
    manifest = with_fields(ray_cluster("saved", gcsFaultToleranceOptions={"redisAddress": "redis:6379"}), stated)
    assert portable.leave_storage_namespace(manifest)
    assert "live" not in json.dumps(manifest)
