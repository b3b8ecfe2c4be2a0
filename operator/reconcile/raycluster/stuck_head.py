"""What must be deleted for a head to start again. Kubernetes' controllers do the rest."""

from collections.abc import Iterator

from ray_operator.api import labels
from ray_operator.kube import kinds
from ray_operator.reconcile.core.plan import Deletion
from ray_operator.reconcile.raycluster.world import Observed, revision
from ray_operator.resources.raycluster import state
from ray_operator.resources.raycluster.cluster import Cluster


def deletions(cluster: Cluster, observed: Observed) -> Iterator[Deletion]:
    claim = observed.claim(state.claim_name(cluster))
    if claim and claim.status.phase == "Lost" and not claim.terminating:  # its volume no longer exists
        yield Deletion.of(kinds.CLAIM, claim)
    head, statefulset = observed.head, observed.workload(labels.HEAD_GROUP)
    if not (head and head.active and not head.ready and statefulset and statefulset.seen_by_controller):
        return
    # A StatefulSet can wait for ever on a broken pod, even once its template is mended.
    record = observed.records.get(labels.HEAD_GROUP)
    outdated = record and revision(head) != record.revision
    holds_lost_volume = claim and claim.terminating and head.spec.node_name
    if outdated or holds_lost_volume:
        yield Deletion.of(kinds.POD, head)
