"""A crash after the k-th write, for every k.

Cluster k has its k-th write accepted, and hears nothing of it or of any later one. The operator is then killed, so to
that cluster it died at exactly that write. One life of the operator thus covers every k.
"""

from collections import Counter
from functools import partial

import pytest

from tests.support import eventually, ray_cluster, worker_group
from tests.support.hazards.faults import end_states, metric, wait_like, wait_quiet
from tests.support.servers.proxy import lose_reply, refuse

CLEAN = "clean"
CUT = {f"cut{k:02}": k for k in range(1, 17)}
# The operator finds this address to be the head's own, so it cleans up after a deletion with no pod and no dialling.
REDIS_ADDRESS = {"name": "RAY_REDIS_ADDRESS", "valueFrom": {"secretKeyRef": {"name": "redis", "key": "address"}}}


def created(name):
    return ray_cluster(name, workerGroupSpecs=[worker_group("workers", 0), worker_group("spare", 0)])


def scaled(name, **spec):
    """One group grows and the other goes, and the Service is replaced."""
    cluster = ray_cluster(name, 1, **spec)
    cluster["spec"]["headGroupSpec"]["serviceType"] = "NodePort"
    return cluster


def updated(name):
    """It restarts the whole cluster, adds the finalizer and drops the volume."""
    cluster = scaled(name)
    cluster["spec"]["headGroupSpec"]["template"]["spec"]["containers"][0]["env"].append(REDIS_ADDRESS)
    return cluster


def apply_all(kube, make):
    kube.apply_all([make(name) for name in (CLEAN, *CUT)])


@pytest.fixture
def crash_during(kube, proxied):
    def crash(act, clean_is_done):
        counts = Counter()

        def rule(call):
            name = next((name for name in CUT if call.is_write and call.mentions(name)), None)
            if name:
                counts[name] += 1
                return lose_reply if counts[name] == CUT[name] else refuse(503) if counts[name] > CUT[name] else None

        def all_are_cut_or_done():
            states = end_states(kube)
            assert clean_is_done(states.get(CLEAN, {}))
            return all(counts[name] >= k or states.get(name) == states.get(CLEAN) for name, k in CUT.items())

        proxied.proxy.rule = rule
        act()
        eventually(all_are_cut_or_done, 120)
        proxied.kill()
        proxied.proxy.rule = None
        assert counts["cut01"] >= 1
        states = end_states(kube)
        # A busy machine adds writes of the status, so only the children are counted on.
        last, clean = (states.get(name, {}) | {"RayCluster": None} for name in (max(CUT), CLEAN))
        assert last == clean, "there are more writes than clusters to cut"
        proxied.start()

    return crash


def is_created(state):
    return state["RayCluster"]["observed"] and "Deployment NAME-spare" in state


def is_scaled(state):
    workers = state["Deployment NAME-workers"]["spec"]["replicas"]
    return state["RayCluster"]["observed"] and workers == 1 and "Deployment NAME-spare" not in state


def is_updated(state):
    has_volume = any(key.startswith("PersistentVolumeClaim") for key in state)
    return state["RayCluster"]["finalizers"] and is_scaled(state) and not has_volume


def epochs(kube):
    return {head["spec"]["template"]["metadata"]["annotations"]["ray.io/epoch"] for head in kube.list("statefulsets")}


def test_while_creating_scaling_updating_and_deleting(kube, proxied, crash_during):
    kube.run("create", "secret", "generic", "redis", "--from-literal=address=localhost:6400")
    # No crash may cost a restart, as a second token would.
    for version, is_done, restarts in (created, is_created, 0), (scaled, is_scaled, 0), (updated, is_updated, 1):
        crash_during(partial(apply_all, kube, version), is_done)
        assert is_done(wait_like(kube, CLEAN, *CUT))
        assert epochs(kube) == {str(restarts)}
    wait_quiet(proxied)

    crash_during(partial(kube.run, "delete", "rayclusters", "--all", "--wait=false"), lambda state: not state)
    eventually(lambda: not end_states(kube) and not kube.list("pods"), 120)
    wait_quiet(proxied)
    assert metric(proxied, "ray_operator_cluster_state") == 0
