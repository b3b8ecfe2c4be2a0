"""Our values for Ray's settings give way to a manifest's own."""

from dataclasses import replace

import pytest

from ray_operator.resources.raycluster.pod.template import pod_template
from tests.support import ray_cluster, worker_group
from tests.support.inputs.mistakes import GROUP, HEAD, with_fields
from tests.support.inputs.models import as_cluster
from tests.support.kinds.rayclusters import variables

RETRY, ATTEMPTS = "RAY_raylet_client_connect_timeout_milliseconds", "RAY_raylet_client_num_connect_attempts"
REDIAL = "RAY_gcs_grpc_max_reconnect_backoff_ms"
CONTAINER = f"{GROUP}/template/spec/containers/0"


def values(name, fields, **facts):
    """For the head, the group that `fields` may edit, and another."""
    manifest = ray_cluster("c", workerGroupSpecs=[worker_group(), worker_group("other")])
    cluster = replace(as_cluster(with_fields(manifest, fields)), **facts)
    containers = (pod_template(cluster, group)["spec"]["containers"][0] for group in cluster.spec.groups)
    return [variables(each).get(name) for each in containers]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ["200", "200", "200"]),
        ({f"{CONTAINER}/env": [{"name": ATTEMPTS, "value": "20"}]}, ["200", None, "200"]),
        ({f"{CONTAINER}/env": [{"name": "RAY_preallocate_plasma_memory", "value": "1"}]}, ["200", None, "200"]),
        ({f"{CONTAINER}/envFrom": [{"configMapRef": {"name": "tuning"}}]}, ["200", None, "200"]),
        ({f"{HEAD}/rayStartParams/system-config": '{"preallocate_plasma_memory": true}'}, [None, None, None]),
        ({f"{HEAD}/rayStartParams/internal-config": '{"preallocate_plasma_memory": true}'}, [None, None, None]),
    ],
)
def test_quicker_retries_shorten_no_patience_that_a_manifest_needs(fields, expected):
    assert values(RETRY, fields) == expected


def test_a_groups_own_redial_leaves_the_others_theirs():
    own = {f"{CONTAINER}/env": [{"name": REDIAL, "value": "5000"}]}
    assert values(REDIAL, own, takeover_seconds=3) == [None, "5000", "300"]
