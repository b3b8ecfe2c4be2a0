"""A cluster under Kueue: it runs no more pods than were counted, and keeps its quota for as long as it has any."""

from datetime import datetime

from ray_operator.api import labels
from ray_operator.api.meta import QUEUED
from ray_operator.api.model import Json
from ray_operator.api.raycluster.status import SURGE_WITHHELD
from ray_operator.kube import kinds
from ray_operator.kube.objects import Pod
from ray_operator.model import kueue, names, quantities
from ray_operator.model.cluster import Cluster
from ray_operator.reconcile.core.cause import Cause
from ray_operator.reconcile.core.conditions import condition
from ray_operator.reconcile.core.plan import Deletion, Patch, Plan
from ray_operator.reconcile.queueing import quota
from ray_operator.reconcile.queueing.admission import Admission
from ray_operator.reconcile.raycluster.groups.replica import replica_name
from ray_operator.reconcile.raycluster.head.standby import second_has_the_state
from ray_operator.reconcile.raycluster.part import Part
from ray_operator.reconcile.raycluster.world import LoadedCluster, Observed, World, group_name


def hold(loaded: LoadedCluster, world: World, cause: Cause | None, now: datetime) -> Part:
    """Holds the quota and lets counted pods start. The `cause` is replaced if the queue explains it better."""
    observed, admission = world.observed, world.admission
    suspended, admitted = bool(loaded.written.get("suspend")), _is_admitted(loaded)
    finalizer = quota.hold(loaded.metadata, may_run=admitted and not suspended, has_pods=bool(observed.pods))
    part = Part.combine(finalizer, _lift_gates(loaded, admission, observed, now))
    if admission.queue and (suspended or admitted):
        part.conditions.append(admission.as_condition(suspended=suspended))
        part.cause = _explained(cause, admission, suspended=suspended)
    if admitted and cause and cause.reason == "Updating" and (name := _would_surge(loaded)):
        message = f"Group {name} rolls with no extra pod, despite its maxSurge, since Kueue has counted none."
        part.conditions.append(condition(SURGE_WITHHELD, True, "NoQuota", message))
    return part


def is_queued(loaded: LoadedCluster, world: World) -> bool:
    return _is_admitted(loaded) or quota.is_held(loaded.metadata) or bool(world.admission.queue)


def _is_admitted(loaded: LoadedCluster) -> bool:
    return bool(kueue.pod_set(loaded.written["headGroupSpec"]["template"]))


def would_resume_outside_quota(loaded: LoadedCluster, observed: Observed) -> bool:
    """Whether the stored templates would start a second head, or pods that belong to another admission."""
    if not _is_admitted(loaded):
        return False
    head = observed.workload(labels.HEAD_GROUP)
    is_stopped = head is not None and not head.spec.replicas
    return _has_stopped_second_head(loaded.metadata.name, observed) or (is_stopped and _is_misplaced(loaded, observed))


def _is_misplaced(loaded: LoadedCluster, observed: Observed) -> bool:
    granted = {group["groupName"]: group["template"] for group in loaded.written.get("workerGroupSpecs", [])}
    granted[labels.HEAD_GROUP] = loaded.written["headGroupSpec"]["template"]
    return any(
        name not in granted or not kueue.is_placed_as(record.template(), granted[name])
        for name, record in observed.records.items()
    )


def strands_the_state(cluster: Cluster, observed: Observed) -> Cause | None:
    """Turning the standby off takes both heads if the second was active last, and Kueue counts only one."""
    is_stopped = cluster.is_queued and _has_stopped_second_head(cluster.name, observed)
    if not (is_stopped and second_has_the_state(cluster, observed.lease)):
        return None
    message = (
        "The second head has the cluster's state, and Kueue counts only one head: resume the cluster once outside "
        "the queue, with the standby off, so that it hands the state back."
    )
    return Cause("InvalidSpec", message)


def _has_stopped_second_head(name: str, observed: Observed) -> bool:
    second = observed.second_head_workload(name)
    return second is not None and not second.spec.replicas


def _would_surge(loaded: LoadedCluster) -> str:
    groups = loaded.spec.worker_group_specs if loaded.spec else []
    return next((each.name for each in groups if each.max_surge and not quantities.is_zero(each.max_surge)), "")


def _explained(cause: Cause | None, admission: Admission, *, suspended: bool) -> Cause | None:
    if cause and suspended and cause.reason == "Suspended":
        return Cause(QUEUED, admission.waiting, problem=False)
    if cause and cause.reason == "SchedulingGated":
        why = admission.obstacle or "It starts once it is among the pods that Kueue has counted."
        return Cause(cause.reason, f"{cause.message} Its quota is in LocalQueue {admission.queue}. {why}", False)
    return cause


def _lift_gates(loaded: LoadedCluster, admission: Admission, observed: Observed, now: datetime) -> Plan:
    gated = [pod for pod in observed.workers if pod.active and _is_gated(pod)]
    if not gated:
        return Plan()
    room = _counted(loaded, admission)
    counted, plan = quota.counted_pods(observed.pods, now)
    for pod in counted:
        if group_name(pod) in room and not _is_gated(pod):
            room[group_name(pod)] -= 1
    for pod in sorted(gated, key=replica_name):  # a replica's hosts together
        if room.get(group_name(pod), 0) > 0:
            room[group_name(pod)] -= 1
            others = [{"name": gate.name} for gate in pod.spec.scheduling_gates if gate.name != labels.QUOTA_GATE]
            patch = {"metadata": {"uid": pod.metadata.uid}, "spec": {"schedulingGates": others}}
            plan.edits.append(Patch(kinds.POD, pod.name, patch, otherwise=()))
    return plan


def _is_gated(pod: Pod) -> bool:
    return any(gate.name == labels.QUOTA_GATE for gate in pod.spec.scheduling_gates)


def _counted(loaded: LoadedCluster, admission: Admission) -> dict[str, int]:
    """The pods that each group may run. With no Workload to read, those that Kueue would count in the spec."""
    granted = admission.counts

    def pods(group: Json) -> int:
        if granted is not None:
            return granted.get(kueue.pod_set(group["template"]), 0)
        return int(max(group.get("replicas", 0), group.get("minReplicas", 0)) * group.get("numOfHosts", 1))

    groups = [] if loaded.written.get("suspend") else loaded.written.get("workerGroupSpecs", [])
    return {group["groupName"]: pods(group) for group in groups}


def on_deletion(loaded: LoadedCluster, observed: Observed, now: datetime) -> Plan:
    """Removes the pods before the object, since its Workload goes with it and frees the quota."""
    children = [(kind, each) for kind in (kinds.STATEFUL_SET, kinds.DEPLOYMENT) for each in observed.of_kind(kind)]
    pods, review = quota.counted_pods(observed.pods, now)
    has_pods = bool(pods) and all(each.metadata.controller for _, each in children)  # orphans' pods are not ours
    if nodes := observed.service(names.nodes_service(loaded.metadata.name)):  # without it, drains end
        children.insert(0, (kinds.SERVICE, nodes))
    deletions = (Deletion.of(kind, each) for kind, each in children if not each.terminating)
    return Plan.combine(review, quota.on_deletion(loaded.metadata, deletions, has_pods=has_pods))
