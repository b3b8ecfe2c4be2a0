"""Whether the head and each group are as the spec wants them, and if not, why."""

from ray_operator.api import labels
from ray_operator.kube import kinds
from ray_operator.kube.objects import Child, Pod
from ray_operator.reconcile.raycluster import causes
from ray_operator.reconcile.raycluster.causes import Cause, LatestWarning
from ray_operator.reconcile.raycluster.groups.deployment import GroupScaling
from ray_operator.reconcile.raycluster.observe import Observed, revision
from ray_operator.reconcile.raycluster.rollout import Rollout
from ray_operator.resources.raycluster import state
from ray_operator.resources.raycluster.cluster import Cluster


def of_head(cluster: Cluster, observed: Observed, rollout: Rollout, latest_warning: LatestWarning) -> Cause | None:
    head, statefulset = observed.head, observed.workload(labels.HEAD_GROUP)
    starting = Cause("HeadStarting", "The head is starting.", problem=False)
    if head is None:
        tried = statefulset and statefulset.spec.replicas and statefulset.seen_by_controller
        warning = latest_warning(statefulset.metadata) if statefulset and tried else ""
        return causes.of_failed_creation(labels.HEAD_GROUP, warning) if "forbidden" in warning else starting
    outdated = revision(head) != rollout.goal(labels.HEAD_GROUP).revision
    cause = causes.of_pod(head, latest_warning, claim=observed.child(kinds.CLAIM, state.claim_name(cluster)))
    if outdated and not (cause and cause.reason == "NodeLost"):
        return Cause("Updating", "The head is being replaced.", problem=False)
    return cause or (None if head.ready else starting)


def updated(scaling: GroupScaling, rollout: Rollout) -> list[Pod]:
    return [pod for pod in scaling.others if revision(pod) == rollout.goal(scaling.group.name).revision]


def creation_failure(group: str, deployment: Child | None) -> Cause | None:
    failure = deployment.replica_failure if deployment else None
    return causes.of_failed_creation(group, failure.message) if failure and failure.status == "True" else None


def of_group(
    scaling: GroupScaling, rollout: Rollout, latest_warning: LatestWarning, said: str, head_ray: str
) -> Cause | None:
    """`said` is the group's last message. Its pod stays the example for as long as it serves."""
    name, desired = scaling.group.name, scaling.desired
    current = updated(scaling, rollout)
    old = len(scaling.others) - len(current)
    if sum(pod.ready for pod in current) == desired == len(scaling.active):
        return None
    if scaling.group.ray_container["image"] == scaling.cluster.spec.head_group_spec.ray_container["image"]:
        head_ray = ""  # so it can't be the version
    unready = sorted((pod for pod in current if not pod.ready), key=lambda pod: pod.name not in said)
    for index, pod in enumerate(unready):
        if cause := causes.of_pod(pod, latest_warning if index == 0 else lambda _: "", head_ray=head_ray):
            return _in_rollout(cause) if old and cause.problem else cause
    if len(current) < desired and (cause := creation_failure(name, scaling.deployment)):
        return _in_rollout(cause) if old else cause
    if old:
        return Cause("Updating", f"The workers of group {name} are being replaced.", problem=False)
    if len(scaling.active) > desired:
        return Cause("ScalingDown", f"Group {name} is shrinking to {desired}.", problem=False)
    return Cause("WorkersStarting", f"The workers of group {name} are starting.", problem=False)


def _in_rollout(cause: Cause) -> Cause:
    return Cause(
        cause.reason, f"The rollout waits and old workers stay, as {cause.message[0].lower()}{cause.message[1:]}"
    )


def most_telling(found: list[Cause | None]) -> Cause | None:
    present = [cause for cause in found if cause]
    return next((cause for cause in present if cause.problem), next(iter(present), None))
