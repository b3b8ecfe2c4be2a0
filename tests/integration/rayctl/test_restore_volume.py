"""What `restore` does about a volume that it finds. No pod is ever scheduled here."""

import pytest

from tests.support import eventually, ray_cluster
from tests.support.inputs.backups import backup
from tests.support.rayctl import call, in_background

pytestmark = pytest.mark.usefixtures("operator")


def former_cluster(kube, tmp_path, name, policy):
    """Returns the arguments that restore it."""
    manifest = ray_cluster(name, gcsFaultToleranceOptions={"storage": {"deletionPolicy": policy}})
    kube.apply(manifest)
    eventually(lambda: kube.get("pvc", f"{name}-gcs-pvc"))
    return "restore", backup(tmp_path / "backup", manifest=manifest), "-n", kube.namespace


def test_it_waits_for_the_deleted_clusters_volume_and_asks_nothing(kube, tmp_path):
    restore = former_cluster(kube, tmp_path, "going", "DeleteWithCluster")
    kube.patch("pvc", "going-gcs-pvc", {"metadata": {"finalizers": ["example.com/slow"]}})
    call("down", "going", "-n", kube.namespace, "--yes").succeeded()
    with in_background(tmp_path / "log", *restore) as restoring:
        restoring.expect("Waiting for Kubernetes to remove the former volume", 30)
        assert not kube.exists("raycluster", "going")
        kube.patch("pvc", "going-gcs-pvc", {"metadata": {"finalizers": None}})
        restoring.expect("Created going")


def test_it_asks_before_it_replaces_a_retained_volume(kube, tmp_path):
    restore = former_cluster(kube, tmp_path, "kept", "Retain")
    call("down", "kept", "-n", kube.namespace, "--yes").succeeded()
    assert "add --yes to replace the state on the volume kept-gcs-pvc" in call(*restore).failed()
    assert not kube.exists("raycluster", "kept")
