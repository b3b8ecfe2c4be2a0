"""A RayJob's calls to its cluster's dashboard. They run in the background: see kube/questions.py."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from ray_operator.api.rayjob.status import RayJobStatus
from ray_operator.kube.questions import Answer, Questions
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.rayjob.observe import Seen
from ray_operator.resources.rayjob import submission
from ray_operator.resources.rayjob.job import Job
from ray_operator.runtime import jobs
from ray_operator.runtime.dashboard import Dashboard, DashboardError
from ray_operator.runtime.jobs import JobRecord

T = TypeVar("T")
CALL_TIMEOUT = 20  # a head's first submission starts a Ray client there
QUICKEST_POLL, SLOWEST_POLL = 0.2, 1.0


@dataclass
class Inquiries:
    context: Context
    questions: Questions
    job: Job
    status: RayJobStatus  # as it is stored, so that nothing is submitted before the status says that it may be
    seen: Seen
    now: datetime

    @property
    def key(self) -> tuple[str, str]:
        return self.job.namespace, self.job.name

    def hear(self) -> Answer[JobRecord | None] | None:
        """Submits, follows or stops the job, as the status calls for. None while there is no news."""
        job, status, attempt = self.job, self.status, self.status.attempt
        if not attempt.live or not self.seen.head_container:
            self.questions.forget(self.key)
            return None
        if job.metadata.deletion_timestamp or not status.under_way:
            mark = job.mark(attempt.number) if job.operator_submits and not status.job_status else None
            return self._poll("stop", lambda dashboard: jobs.stop(dashboard, status.job_id, mark))
        if job.operator_submits and not status.job_status:
            return self._poll("submit", self._submit)
        if self.seen.head_container != attempt.container_id and status.job_status:
            self._ask("wake", None, lambda dashboard: jobs.wake(dashboard, status.job_id), retry=SLOWEST_POLL)
        # That a pod ended without submitting is shown only by a look that began after its end.
        return self._poll(("look", bool(self.seen.submitter_end)), lambda board: jobs.look_up(board, status.job_id))

    async def _submit(self, dashboard: Dashboard) -> JobRecord | None:
        attempt = self.status.attempt
        request = submission.request(self.job, self.status.job_id, attempt.number)
        return await jobs.submit(dashboard, request, attempt.cluster_id)

    def _poll(self, purpose: Hashable, call: Callable[[Dashboard], Awaitable[T]]) -> Answer[T] | None:
        """A young job is looked at more often, since a second is much of a short one's life."""
        age = (self.now - (self.status.attempt.submit_time or self.now)).total_seconds()
        pause = min(max(age / 20, QUICKEST_POLL), SLOWEST_POLL)
        return self._ask("job", purpose, call, refresh=pause, retry=pause)

    def _ask(
        self, topic: str, purpose: Hashable, call: Callable[[Dashboard], Awaitable[T]], **timing: float
    ) -> Answer[T] | None:
        pod, cluster = self.seen.head, self.seen.cluster_status
        port, auth = cluster.head.dashboard_port, cluster.auth
        if not (pod and port and auth):
            return Answer(error=DashboardError("its dashboard is off"))

        async def ask() -> T:
            return await call(await self.context.dashboard(pod, port, auth, CALL_TIMEOUT))

        about = purpose, self.job.mark(self.status.attempt.number), self.status.job_id, self.seen.head_container
        return self.questions.ask(self.key, topic, about, ask, **timing)
