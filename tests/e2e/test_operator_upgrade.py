"""An upgrade of the operator restarts no Ray pod, even if it would build them differently."""

import shutil

from tests.support import ROOT, eventually, ray_cluster, run
from tests.support.faults import metric
from tests.support.rayclusters import children, ray_container, restarts, scale, uids, variables

NEWER_BUILDER = """

_older_pod_template = pod_template


def pod_template(cluster, group):
    template = _older_pod_template(cluster, group)
    template["spec"]["containers"][0]["env"].append({"name": "NEWER_OPERATOR", "value": "yes"})
    return template
"""


def load_newer_image(folder):
    for name in "operator", "crds", "dev", "src":
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "Dockerfile", ".dockerignore", "README.md", "pyproject.toml", "requirements.txt":
        shutil.copy(ROOT / name, folder)
    (folder / ".venv").symlink_to(ROOT / ".venv")
    with (folder / "operator/resources/raycluster/pod/template.py").open("a") as builder:
        builder.write(NEWER_BUILDER)
    return run(folder / "dev/cluster", "load", "operator").strip()


def templates(kube, cluster):
    workloads = children(kube, cluster, "statefulsets,deployments")
    return {key: workload["spec"] for key, workload in workloads.items()}


def test_a_helm_upgrade_restarts_no_ray_pod(kube, operator, wait_ready, tmp_path):
    kube.apply(ray_cluster("old"))
    operator.image = load_newer_image(tmp_path)
    wait_ready("old")
    pods, before = kube.list("pods", "ray.io/cluster=old"), templates(kube, "old")

    operator.start()
    kube.apply(ray_cluster("new", pending=True))
    built_anew = eventually(lambda: templates(kube, "new")["Deployment", "new-workers"])
    assert "NEWER_OPERATOR" in variables(ray_container(built_anew))
    wait_ready("old")
    assert templates(kube, "old") == before
    after = kube.list("pods", "ray.io/cluster=old")
    assert (uids(after), restarts(after)) == (uids(pods), restarts(pods))

    # The newer operator has to write the Deployment now, and keeps its template.
    scale(kube, "old", 0)
    workers = "Deployment", "old-workers"
    eventually(lambda: templates(kube, "old")[workers]["replicas"] == 0)
    assert templates(kube, "old")[workers]["template"] == before[workers]["template"]
    eventually(lambda: metric(operator, "ray_operator_drains_total", outcome="finished") == 1)
