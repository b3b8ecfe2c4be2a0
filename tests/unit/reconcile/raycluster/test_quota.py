"""A cluster under Kueue."""

from datetime import timedelta

import msgspec
import pytest

from ray_operator.api import labels, shown_status
from ray_operator.kube import kinds
from ray_operator.kube.objects import Gate
from ray_operator.reconcile.core.plan import Patch
from ray_operator.resources.raycluster.pod import drain
from tests.support import ray_cluster
from tests.support.inputs.mistakes import AUTOSCALED, GROUP, with_fields
from tests.support.policies import kueue
from tests.support.pretend.simulation import Simulation


def rewritten(simulation, patch, **more):
    return simulation.edit({"spec": kueue.merged(simulation.resource, patch(simulation.resource, **more))["spec"]})


def admitted(fields=None):
    simulation = Simulation(kueue.queued(with_fields(ray_cluster("c", 2), fields or {}))).settle()
    return rewritten(simulation, kueue.admission).settle()


def pod_spec(simulation, kind):
    return next(each for key, each in simulation.children.items() if key[0] == kind)["spec"]["template"]["spec"]


def ungated(simulation):
    return [each.name for each in simulation.plan().edits if isinstance(each, Patch) and each.kind == kinds.POD]


def test_what_kueue_has_not_counted_requests_nothing():
    ray, redis = (
        each["resources"]["requests"]
        for part in ("containers", "initContainers")
        for each in pod_spec(admitted(), "StatefulSet").get(part, [])
    )
    assert (ray, redis) == ({"cpu": "50m", "memory": "128Mi"}, {"cpu": "0", "memory": "0"})


def test_a_replacement_waits_at_its_gate_until_the_draining_pod_is_gone():
    simulation = admitted()
    head, first, second = simulation.pods
    assert ungated(simulation) == [first.name, second.name]
    spare = msgspec.structs.replace(second, metadata=msgspec.structs.replace(second.metadata, name="spare"))
    running = msgspec.structs.replace(first.spec, scheduling_gates=())
    ends = simulation.now + timedelta(minutes=5)
    draining = msgspec.structs.replace(first.metadata, deletion_timestamp=ends)
    simulation.pods = [
        head,
        msgspec.structs.replace(first, spec=running, metadata=draining),
        msgspec.structs.replace(second, spec=running),
        spare,
    ]
    assert ungated(simulation) == []
    simulation.now = ends + timedelta(minutes=1)  # its node is gone
    assert ungated(simulation) == ["spare"]


def test_only_our_gate_is_lifted_and_none_is_added_beside_kueues():
    simulation = admitted({f"{GROUP}/template/spec/schedulingGates": [{"name": "mine"}]})
    assert simulation.pods[1].spec.scheduling_gates == (Gate(name="mine"), Gate(name=labels.QUOTA_GATE))
    assert simulation.plan().edits[0].patch["spec"] == {"schedulingGates": [{"name": "mine"}]}
    theirs = [{"name": "kueue.x-k8s.io/topology"}]
    simulation = admitted({f"{GROUP}/template/spec/schedulingGates": theirs})
    assert (pod_spec(simulation, "Deployment")["schedulingGates"], ungated(simulation)) == (theirs, [])


def test_kueue_sees_ready_until_the_last_pod_is_gone():
    simulation = admitted().edit({"metadata/finalizers": [labels.HOLD_QUOTA]})
    rewritten(simulation, kueue.eviction).reconcile()
    status = simulation.plan().status
    assert (shown_status.to_store(status).state, status.actual_state) == ("ready", "suspending")
    assert simulation.verdict("Ready")[0] == "False"
    assert shown_status.to_store(simulation.settle().plan().status).state == "suspended"


@pytest.mark.parametrize("strategy", ["RollingUpdate", "Recreate", "None"])
def test_the_next_admissions_templates_are_never_held_back(strategy):
    simulation = rewritten(admitted({"spec/upgradeStrategy": {"type": strategy}}), kueue.eviction).settle()
    rewritten(simulation, kueue.admission, flavor={"pool": "spot"}).reconcile()
    assert [pod_spec(simulation, kind)["nodeSelector"] for kind in ("StatefulSet", "Deployment")] == [
        {"pool": "spot"}
    ] * 2


@pytest.mark.parametrize(
    ("refused_while_running", "flavor", "pods"),
    [(True, kueue.FLAVOR, 3), (True, {"pool": "spot"}, 0), (False, kueue.FLAVOR, 0)],  # a stopped template has none
)
def test_a_refused_spec_resumes_only_on_the_nodes_that_kueue_granted(refused_while_running, flavor, pods):
    mistake = {f"{GROUP}/rayStartParams/num-workers": "2"}
    simulation = admitted().edit(mistake if refused_while_running else {}).settle()
    assert sum(simulation.replicas.values()) == 3
    rewritten(simulation, kueue.eviction).settle().edit(mistake)
    rewritten(simulation, kueue.admission, flavor=flavor).settle()
    assert (sum(simulation.replicas.values()), simulation.verdict("Ready")) == (pods, ("False", "InvalidSpec"))
    del simulation.resource["spec"]["workerGroupSpecs"][0]["rayStartParams"]["num-workers"]
    assert sum(simulation.edit({}).settle().replicas.values()) == 3
    assert pod_spec(simulation, "Deployment")["nodeSelector"] == flavor


@pytest.mark.parametrize(("cpu", "replaced"), [("0.05", False), ("60m", True)])
def test_a_respelt_quantity_replaces_no_pod_that_another_release_built(monkeypatch, cpu, replaced):
    with monkeypatch.context() as earlier:
        earlier.setattr(drain, "DEFAULT_GRACE", 31)
        simulation = admitted()
    before = pod_spec(simulation, "Deployment")
    simulation.edit({f"{GROUP}/template/spec/containers/0/resources/requests/cpu": cpu}).settle()
    assert (pod_spec(simulation, "Deployment") != before) == replaced


def test_a_deleted_cluster_keeps_its_quota_until_its_pods_are_gone():
    simulation = admitted()
    assert simulation.plan().finalizers[labels.HOLD_QUOTA]
    simulation.resource["metadata"] |= {"finalizers": [labels.HOLD_QUOTA], "deletionTimestamp": "2030-01-01T00:00:00Z"}
    plan = simulation.plan()
    assert labels.HOLD_QUOTA not in plan.finalizers
    assert {each.kind for each in plan.deletions} >= {kinds.STATEFUL_SET, kinds.DEPLOYMENT}
    simulation.pods = []
    assert simulation.plan().finalizers[labels.HOLD_QUOTA] is False


def test_an_autoscaled_group_keeps_no_worker_that_kueue_has_stopped_counting():
    assert admitted(AUTOSCALED).edit({f"{GROUP}/replicas": 1}).settle().replicas["c-workers"] == 1


def test_a_cluster_with_no_queue_gets_no_gate_or_finalizer():
    simulation = Simulation(ray_cluster("c")).settle()
    assert "schedulingGates" not in pod_spec(simulation, "Deployment")
    assert labels.HOLD_QUOTA not in simulation.plan().finalizers
