"""A namespace for each test module."""

import re
import secrets
from contextlib import contextmanager, suppress

from tests.support.commands import CommandError
from tests.support.kube import DirectKube


def ray_kinds(kube):
    return kube.run("api-resources", "--api-group=ray.io", "--output=name").split()


@contextmanager
def fresh_namespace(topic, *, pending=False):
    """Yield a Kube for a new namespace. With `pending`, no pod in it can be scheduled, whatever its manifest says."""
    name = f"{re.sub('[^a-z0-9]+', '-', topic.lower())[:24]}-{secrets.token_hex(3)}"
    annotations = {"scheduler.alpha.kubernetes.io/node-selector": "dev.ray.io/node=none"} if pending else {}
    kube = DirectKube(name)
    kube.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "annotations": annotations}})
    try:
        yield kube
    finally:
        remove(kube)


def remove(kube):
    kube.delete("namespace", kube.namespace, "--wait=false", "--ignore-not-found")
    # Before the namespace's controller gets to them, and grants workers the time to drain.
    kube.run("delete", "--raw", f"/api/v1/namespaces/{kube.namespace}/pods?gracePeriodSeconds=1")
    # No operator is left to lift a finalizer.
    for kind in ray_kinds(kube):
        for item in kube.list(kind):
            if item["metadata"].get("finalizers"):
                with suppress(CommandError):  # gone meanwhile
                    kube.patch(kind, item["metadata"]["name"], {"metadata": {"finalizers": None}})
