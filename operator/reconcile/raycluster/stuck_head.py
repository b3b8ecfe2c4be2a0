"""The few things that we do to pods themselves. Kubernetes' controllers do the rest."""

from ray_operator.api import labels
from ray_operator.kube import kinds
from ray_operator.kube.client import ApiError
from ray_operator.kube.objects import Pod
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.raycluster.groups.deployment import GroupScaling
from ray_operator.reconcile.raycluster.observe import Observed, revision
from ray_operator.resources.raycluster import state
from ray_operator.resources.raycluster.cluster import Cluster
from ray_operator.runtime.head import Load


async def before_scaling(context: Context, groups: list[GroupScaling], loads: dict[str, Load] | None) -> None:
    """A ReplicaSet must have seen all this by the time that its count drops."""
    for group in groups:
        for pod, cost in group.costs(loads):
            patch = {"metadata": {"annotations": {labels.DELETION_COST: str(cost)}}}
            try:
                context.pods.remember(await context.client.patch(kinds.POD, pod.metadata.namespace, pod.name, patch))
            except ApiError as error:
                if error.status != 404:
                    raise
        for pod in group.to_delete:
            await _delete(context, pod)


async def unstick_head(context: Context, cluster: Cluster, observed: Observed) -> None:
    claim = observed.child(kinds.CLAIM, state.claim_name(cluster))
    if claim and claim.status.phase == "Lost" and not claim.terminating:  # its volume no longer exists
        await context.client.delete(kinds.CLAIM, cluster.namespace, claim.name, claim.metadata.uid)
    head, statefulset = observed.head, observed.workload(labels.HEAD_GROUP)
    if not (head and head.active and not head.ready and statefulset and statefulset.seen_by_controller):
        return
    # A StatefulSet can wait for ever on a broken pod, even once its template is mended.
    record = observed.records.get(labels.HEAD_GROUP)
    outdated = record and revision(head) != record.revision
    holds_lost_volume = claim and claim.terminating and head.spec.node_name
    if outdated or holds_lost_volume:
        await _delete(context, head)


async def _delete(context: Context, pod: Pod) -> None:
    await context.client.delete(kinds.POD, pod.metadata.namespace, pod.name, pod.metadata.uid)
