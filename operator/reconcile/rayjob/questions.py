"""A RayJob's calls to its cluster's dashboard."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial

from ray_operator.api.model import Json
from ray_operator.api.rayjob.status import RayJobStatus
from ray_operator.reconcile.access.head import Head
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.core.plan import Plan
from ray_operator.reconcile.core.questions import Answer
from ray_operator.reconcile.rayjob.pools import code_upload
from ray_operator.reconcile.rayjob.status.causes import Heard, is_ours_to_send
from ray_operator.reconcile.rayjob.training import kept_cluster
from ray_operator.reconcile.rayjob.training.losses import Aftermath
from ray_operator.reconcile.rayjob.world import Observed, World
from ray_operator.resources.rayjob import submission
from ray_operator.resources.rayjob.job import Job
from ray_operator.resources.rayjob.placement import NoWorker
from ray_operator.runtime import jobs
from ray_operator.runtime.dashboard import Dashboard, DashboardError
from ray_operator.runtime.job_watch import JobWatch, RoundsByHead
from ray_operator.runtime.jobs import JobRecord

CALL_TIMEOUT = 20  # a head's first submission starts a Ray client there
QUICKEST_POLL, SLOWEST_POLL = 0.1, 1.0


def call_head(status: RayJobStatus, world: World, now: datetime) -> tuple[Heard, Plan]:
    """Submits, follows or stops the job. Returns Ray's latest answer, or None while there is none.

    `status` is as it is stored, so that nothing is submitted before the status says that it may be.
    """
    plan, job, seen, attempt, answers = Plan(), world.job, world.observed, status.attempt, world.recall.answers
    if not attempt.live or not seen.head_container:
        return None, plan
    if (head := _head(seen)) is None:
        return Answer(error=DashboardError("its dashboard is off")), plan
    if attempt.by_kuberay and not status.job_id:  # it was waiting for the user to give one
        return Answer(), plan
    subject, version = (job.mark(attempt.number), status.job_id), seen.cluster_status.head.ray_version
    age = (now - (attempt.submit_time or now)).total_seconds()
    pause = _pause(age)

    def repeat(purpose: str, call: Callable[[Dashboard], Awaitable[JobRecord | None]]) -> tuple[Heard, Plan]:
        async def send(dashboard: Dashboard) -> JobRecord | None:
            record = await call(dashboard)
            return record and await jobs.completed(dashboard, status.job_id, version, record)

        write = head.write("job", (purpose, subject), send, CALL_TIMEOUT, refresh=pause, retry=pause)
        return plan.start(write, answers), plan

    if job.metadata.deletion_timestamp or not status.under_way:
        mark = job.mark(attempt.number) if is_ours_to_send(job, status) else None
        return repeat("stop", partial(jobs.stop, job_id=status.job_id, mark=mark))
    if is_ours_to_send(job, status) and not attempt.by_pod:
        code, plan = code_upload.send(status, world)
        working_dir = code.value if code else None
        if code_upload.is_ours_to_send(job, status) and not working_dir:
            return Answer(error=code.error) if code else None, plan
        return repeat("submit", partial(_submit, job, status, version, working_dir))
    made, plan = request_for_pod(status, world)
    if made and made.error:
        return Answer(error=made.error), plan
    if seen.head_container != attempt.container_id and status.job_status:
        wake = partial(jobs.wake, job_id=status.job_id)
        plan.background.append(head.write("wake", subject, wake, CALL_TIMEOUT, retry=SLOWEST_POLL))
    # That a pod ended without submitting is shown only by a look that began after its end.
    about = ("look", bool(seen.submitter_end)), subject
    watch = JobWatch(seen.head_container, status.job_id, version, lambda since: _pause(age + since))
    look = partial(_look, head, watch)
    question = head.question_in_context("job", about, look, refresh=0, retry=SLOWEST_POLL, only_news=True)
    return plan.ask(question, answers), plan


def request_for_pod(status: RayJobStatus, world: World) -> tuple[Answer[Json] | None, Plan]:
    """What the job's pod is to submit. It depends on the workers that the head has."""
    plan, job, seen, attempt = Plan(), world.job, world.observed, status.attempt
    if not (attempt.live and attempt.by_pod) or status.job_status or seen.submitter or not (head := _head(seen)):
        return None, plan
    call = partial(_request, job, status, seen.cluster_status.head.ray_version)
    question = head.question("request", job.mark(attempt.number), call, CALL_TIMEOUT, retry=SLOWEST_POLL)
    return plan.ask(question, world.recall.answers), plan


def aftermath(status: RayJobStatus, world: World) -> tuple[Aftermath, Plan]:
    """Asks which nodes a failed attempt lost, and then whether any of its actors is left."""
    plan, answers, mark = Plan(), world.recall.answers, world.job.mark(status.attempt.number)
    plan.notes = nodes = _nodes_of_pods(status, world)
    if (head := _head(world.observed)) is None:
        return Aftermath(nodes, dead=[]), plan
    if status.attempt.fail_time and status.under_way:
        question = head.question("dead", mark, jobs.dead_workers, CALL_TIMEOUT, refresh=SLOWEST_POLL)
        dead = plan.ask(question, answers)
        return Aftermath(nodes, dead=None if dead is None else dead.value or []), plan
    if kept_cluster.is_offered(status):
        timing = {"refresh": QUICKEST_POLL, "retry": SLOWEST_POLL}
        actors = plan.ask(head.question("actors", mark, jobs.count_actors, CALL_TIMEOUT, **timing), answers)
        return Aftermath(nodes, is_empty=None if actors is None else actors.value == 0), plan
    return Aftermath(nodes), plan


def _nodes_of_pods(status: RayJobStatus, world: World) -> dict[str, str]:
    """Where the attempt's pods run or ran. A pod that is deleted by force may be gone before a reconcile sees that."""
    if not (status.attempt.live and world.job.spec.allowed_preemptions):
        return {}
    return (world.recall.notes or {}) | {pod.name: pod.spec.node_name for pod in world.observed.pods}


def _pause(age: float) -> float:
    """The seconds between looks. A young job gets more, since a second is much of a short one's life."""
    return min(max(age / 20, QUICKEST_POLL), SLOWEST_POLL)


def _head(seen: Observed) -> Head | None:
    return Head.of(seen.head, seen.cluster_status.head.dashboard_port, seen.cluster_status.auth)


def _shared_rounds(_: Context) -> RoundsByHead:
    return RoundsByHead()


async def _look(head: Head, watch: JobWatch, context: Context) -> JobRecord | None:
    return await watch(await head.dashboard(context, CALL_TIMEOUT), context.shared(_shared_rounds))


async def _request(job: Job, status: RayJobStatus, ray_version: str, dashboard: Dashboard) -> Json:
    request = submission.request(job, status.job_id, status.attempt.number, status.storage)
    return await jobs.placed(dashboard, request, ray_version) if job.spec.on_worker else request


async def _submit(
    job: Job, status: RayJobStatus, ray_version: str, working_dir: str | None, dashboard: Dashboard
) -> JobRecord | None:
    try:
        request = await _request(job, status, ray_version, dashboard)
    except NoWorker:
        if record := await jobs.look_up(dashboard, status.job_id):
            return record  # its worker has gone since
        raise
    if working_dir:
        request["runtime_env"]["working_dir"] = working_dir
    return await jobs.submit(dashboard, request, status.attempt.cluster_id)
