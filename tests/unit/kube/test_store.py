"""Which changes to a workload reach those who listen to its cache."""

import msgspec
import pytest

from ray_operator.kube import kinds
from ray_operator.kube.children import Workload
from ray_operator.kube.store import Store

PROGRESSING = {"type": "Progressing", "status": "True", "reason": "ReplicaSetUpdated"}
FAILURE = {"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"}
ONE_FIELD_LOST = [{"manager": "ray-operator", "operation": "Apply", "fieldsV1": {"f:spec": {}}}]


def deployment(version, *, metadata=None, spec=None, status=None):
    ours = [{"manager": "ray-operator", "operation": "Apply", "fieldsV1": {"f:spec": {"f:template": {}}}}]
    usual = {"name": "d", "uid": "u", "generation": 1, "resourceVersion": str(version), "managedFields": ours}
    body = {
        "metadata": usual | (metadata or {}),
        "spec": {"replicas": 3} | (spec or {}),
        "status": {"observedGeneration": 1, "unavailableReplicas": 3} | (status or {}),
    }
    return msgspec.json.decode(msgspec.json.encode(body), type=Workload)


@pytest.mark.parametrize(
    ("change", "is_told"),
    [
        ({"status": {"replicas": 3, "updatedReplicas": 3}}, False),
        ({"status": {"conditions": [PROGRESSING]}}, False),
        ({"status": {"conditions": [PROGRESSING, FAILURE]}}, True),
        ({"status": {"observedGeneration": 2}}, True),
        ({"status": {"availableReplicas": 1}}, True),
        ({"spec": {"replicas": 4}}, True),
        ({"metadata": {"generation": 2}}, True),
        ({"metadata": {"uid": "another"}}, True),
        ({"metadata": {"annotations": {"a": "b"}}}, True),
        ({"metadata": {"managedFields": ONE_FIELD_LOST}}, True),
        ({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}, True),
    ],
)
def test_only_a_change_to_what_is_cached_is_told(change, is_told):
    store, told, later = Store(kinds.DEPLOYMENT, Workload), [], deployment(2, **change)
    store.changed(deployment(1))
    store.listeners.append(told.append)
    store.changed(later)
    assert told == ([later] if is_told else [])
    assert store.get("", "d").metadata.resource_version == "2"
