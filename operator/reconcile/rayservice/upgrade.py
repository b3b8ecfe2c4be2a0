"""Judges the pending cluster: wait for it, give it traffic, or give it up."""

from datetime import timedelta

from ray_operator.api import labels
from ray_operator.api.rayservice.status import AWAITING_PROMOTION
from ray_operator.reconcile.core.cause import Cause
from ray_operator.reconcile.rayservice import intent, readiness, replicas, traffic
from ray_operator.reconcile.rayservice.draft import Draft, Member


def advance(draft: Draft) -> bool:
    """Returns whether the Services are to switch to the pending cluster."""
    active, pending = draft.active, draft.pending
    if not pending:
        if active:
            _undo_failed_edit(draft, active)
        return False
    if not active:
        draft.waiting = pending.failure or readiness.obstacle(draft, pending)
        return draft.waiting is None
    if draft.rolling_back:
        pending.status.waiting_since = None
        draft.waiting = readiness.obstacle(draft, active)
        traffic.shift(draft, pending, active, may_send=draft.waiting is None)
        return False
    replicas.carry_over(active, pending)
    draft.waiting = readiness.obstacle(draft, pending)
    if cause := _failure(draft, pending):
        intent.fail(draft, cause)
        return False
    if draft.waiting is None and _awaits_promotion(draft, pending):
        command = f"kubectl annotate --overwrite rayservice {draft.service.name} {labels.PROMOTE}={pending.name}"
        message = f"RayCluster {pending.name} answers at {draft.service.preview_service_name}. To switch: `{command}`."
        draft.waiting = Cause(AWAITING_PROMOTION, message, problem=False)
        draft.tell(AWAITING_PROMOTION, message)
    if draft.service.spec.steps:
        return traffic.shift(draft, active, pending, may_send=draft.waiting is None)
    return draft.waiting is None


def needs_promotion(draft: Draft) -> bool:
    """A rollback needs none."""
    return draft.service.spec.upgrade_strategy.promotion == "Manual" and not draft.status.failed_upgrade


def _awaits_promotion(draft: Draft, pending: Member) -> bool:
    promoted = draft.service.metadata.annotations.get(labels.PROMOTE) == pending.name
    return needs_promotion(draft) and not promoted and not pending.status.traffic_routed_percent


def _failure(draft: Draft, pending: Member) -> Cause | None:
    if pending.failure and not pending.edited:
        return pending.failure
    status, obstacle = pending.status, draft.world.recall.refusal or draft.gateway_problem or draft.waiting
    if obstacle is None:
        status.waiting_since = None
        return None
    if not status.waiting_since and status.accepted_config and not pending.heard:
        return None  # the first answer may well show that nothing is amiss
    status.waiting_since = status.waiting_since or draft.stamp
    seconds = draft.service.spec.upgrade_strategy.progress_deadline_seconds
    if not draft.has_run_out(status.waiting_since, timedelta(seconds=seconds)):
        return None
    return Cause(
        "ProgressDeadlineExceeded", f"RayCluster {pending.name} was not ready in {seconds} s. {obstacle.message}"
    )


def _undo_failed_edit(draft: Draft, active: Member) -> None:
    """Only a config that has never run is to blame. One that did is left to Serve to mend."""
    unproven = active.source and active.source.revision != active.status.proven_revision
    failure = draft.status.failed_upgrade
    if active.failure and unproven and active.last_good and not active.edited and not failure:
        intent.fail(draft, active.failure)
