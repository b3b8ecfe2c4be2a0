"""A RayJob's calls to its cluster's dashboard. Asking adds them to the plan."""

from collections.abc import Awaitable, Callable, Hashable
from datetime import datetime
from functools import partial

from ray_operator.api.rayjob.status import RayJobStatus
from ray_operator.reconcile.core.head import Head
from ray_operator.reconcile.core.plan import Plan
from ray_operator.reconcile.core.questions import Answer
from ray_operator.reconcile.rayjob.causes import Heard
from ray_operator.reconcile.rayjob.world import World
from ray_operator.resources.rayjob import submission
from ray_operator.resources.rayjob.job import Job
from ray_operator.runtime import jobs
from ray_operator.runtime.dashboard import Dashboard, DashboardError
from ray_operator.runtime.jobs import JobRecord

CALL_TIMEOUT = 20  # a head's first submission starts a Ray client there
QUICKEST_POLL, SLOWEST_POLL = 0.2, 1.0


def hear(plan: Plan, status: RayJobStatus, world: World, now: datetime) -> Heard:
    """Submits, follows or stops the job. None while there is no news.

    `status` is as it is stored, so that nothing is submitted before the status says that it may be.
    """
    job, seen, attempt = world.job, world.observed, status.attempt
    if not attempt.live or not seen.head_container:
        return None
    head = Head.of(seen.head, seen.cluster_status.head.dashboard_port, seen.cluster_status.auth)
    if head is None:
        return Answer(error=DashboardError("its dashboard is off"))
    subject = job.mark(attempt.number), status.job_id
    # A young job is looked at more often, since a second is much of a short one's life.
    pause = min(max((now - (attempt.submit_time or now)).total_seconds() / 20, QUICKEST_POLL), SLOWEST_POLL)

    def poll(purpose: Hashable, call: Callable[[Dashboard], Awaitable[JobRecord | None]]) -> Heard:
        question = head.question("job", (purpose, subject), call, CALL_TIMEOUT, refresh=pause, retry=pause)
        return plan.ask(question, world.recall.answers)

    if job.metadata.deletion_timestamp or not status.under_way:
        mark = job.mark(attempt.number) if job.operator_submits and not status.job_status else None
        return poll("stop", partial(jobs.stop, job_id=status.job_id, mark=mark))
    if job.operator_submits and not status.job_status:
        return poll("submit", partial(_submit, job, status))
    if seen.head_container != attempt.container_id and status.job_status:
        wake = partial(jobs.wake, job_id=status.job_id)
        plan.questions.append(head.question("wake", subject, wake, CALL_TIMEOUT, retry=SLOWEST_POLL))
    # That a pod ended without submitting is shown only by a look that began after its end.
    return poll(("look", bool(seen.submitter_end)), partial(jobs.look_up, job_id=status.job_id))


async def _submit(job: Job, status: RayJobStatus, dashboard: Dashboard) -> JobRecord | None:
    request = submission.request(job, status.job_id, status.attempt.number)
    return await jobs.submit(dashboard, request, status.attempt.cluster_id)
