"""One reconcile of one RayJob: act on the stored status, hear from Ray, and store the next status."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import msgspec

from ray_operator.api import labels
from ray_operator.api.digest import digest
from ray_operator.api.model import Json, SpecError
from ray_operator.api.rayjob.status import RayJobStatus
from ray_operator.kube import events, kinds
from ray_operator.kube.events import Event
from ray_operator.kube.objects import CustomResource
from ray_operator.kube.questions import Questions
from ray_operator.kube.queue import WorkQueue
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.raycluster.causes import Cause
from ray_operator.reconcile.rayjob import cleanup, lifecycle, status
from ray_operator.reconcile.rayjob.children import Children
from ray_operator.reconcile.rayjob.lifecycle import Facts
from ray_operator.reconcile.rayjob.observe import NOT_YET_DUE, observe
from ray_operator.reconcile.rayjob.questions import Inquiries
from ray_operator.resources.rayjob import validation
from ray_operator.resources.rayjob.job import Job

RETRY_OBSTACLE = timedelta(seconds=3)
STOP_PATIENCE = timedelta(seconds=60)


@dataclass(slots=True)
class Memory:
    """What saves work. A reconcile is correct without it."""

    checked: str = ""
    problems: list[str] = field(default_factory=list)


class JobPass:
    def __init__(
        self, context: Context, queue: WorkQueue, questions: Questions, memory: Memory, resource: CustomResource
    ) -> None:
        self.context = context
        self.queue = queue
        self.resource = resource
        self.key = resource.metadata.namespace, resource.name
        self.now = datetime.now(UTC)
        self.stored = msgspec.json.decode(resource.status, type=RayJobStatus)
        self.job, self.problems = self._read_spec(memory)
        self.seen = observe(context, resource.metadata, self.stored, own_cluster=not self.job.spec.selected_cluster)
        self.children = Children(context, self.job, self.stored, self.seen)
        self.inquiries = Inquiries(context, questions, self.job, self.stored, self.seen, self.now)

    def _read_spec(self, memory: Memory) -> tuple[Job, list[str]]:
        metadata, spec = self.resource.metadata, msgspec.json.decode(self.resource.spec, type=Json)
        try:
            job = Job.read(metadata, spec)
        except SpecError as error:
            # The CRD vouches for all the rest, which is enough to follow and stop a job.
            return Job.read(metadata, spec | {"rayClusterSpec": None}), [str(error)]
        checked = digest([self.resource.spec, metadata.labels, metadata.annotations])
        if checked != memory.checked and not self.stored.finished:
            memory.checked, memory.problems = checked, validation.problems(job, self.context.settings.defaults)
        return job, memory.problems

    async def run(self) -> None:
        if self.resource.terminating:
            await self._finalize()
            return
        await self._hold(self.stored.attempt.live and bool(self.job.spec.selected_cluster))
        obstacle = await self._settle_children()
        new = lifecycle.advance(self.stored, self._facts(obstacle))
        for moment, _ in lifecycle.deadlines(self.job, new):
            self._come_back_at(moment)
        await self._write_status(new)
        if self.stored.finished:
            await self._clean_up()

    def _facts(self, obstacle: Cause | None) -> Facts:
        return Facts(self.job, self.problems, self.seen, self.inquiries.hear(), obstacle, self.now)

    def _come_back_at(self, moment: datetime | None) -> None:
        if moment and self.now < moment < NOT_YET_DUE:
            self.queue.add_after(self.key, (moment - self.now).total_seconds())

    async def _settle_children(self) -> Cause | None:
        stored = self.stored
        if stored.clearing:
            await self.children.delete_submitter()
            await self.children.delete_cluster()
            self._come_back_at(self.seen.leaving_until)
        elif stored.finished:
            await self.children.end_submitter()
        elif stored.under_way and not self.problems and not self.job.spec.suspend:
            if obstacle := await self.children.make():
                self._come_back_at(self.now + RETRY_OBSTACLE)
            return obstacle
        return None

    async def _clean_up(self) -> None:
        winding_down = self.stored.attempt.live or bool(self.seen.submitter and not self.seen.submitter_end)
        schedule = cleanup.schedule(self.job.spec, self.stored, winding_down=winding_down)
        for moment in schedule.values():
            self._come_back_at(moment)
        due = {policy for policy, moment in schedule.items() if moment <= self.now}
        cluster = f"RayCluster {self.stored.ray_cluster_name}"
        if "DeleteSelf" in due:
            await self.context.client.delete(kinds.RAY_JOB, *self.key, self.resource.metadata.uid)
        elif "DeleteCluster" in due:
            if await self.children.delete_cluster():
                await self._record(Event("ClusterDeleted", f"Deleted {cluster}."))
        elif "DeleteWorkers" in due and await self.children.delete_workers():
            await self._record(Event("WorkersDeleted", f"Suspended the worker groups of {cluster}."))

    async def _finalize(self) -> None:
        """Stops a job on a cluster that stays. A job's own cluster goes with the garbage collector."""
        metadata = self.resource.metadata
        if labels.STOP_JOB not in metadata.finalizers:
            return
        if lifecycle.follow_stop(self.stored, self._facts(None)).attempt.live:
            give_up_at = (metadata.deletion_timestamp or self.now) + STOP_PATIENCE
            if self.now < give_up_at:
                self._come_back_at(give_up_at)
                return
            message = (
                f"RayCluster {self.stored.ray_cluster_name} did not confirm that job {self.stored.job_id} stopped: "
                "if it still runs, use `ray job stop`."
            )
            await self._record(Event("StopFailed", message, warning=True))
        await self._hold(False)

    async def _hold(self, wanted: bool) -> None:
        finalizers = self.resource.metadata.finalizers
        if wanted != (labels.STOP_JOB in finalizers):
            others = [name for name in finalizers if name != labels.STOP_JOB]
            await self._replace("/metadata/finalizers", [*others, labels.STOP_JOB] if wanted else others)

    async def _write_status(self, new: RayJobStatus) -> None:
        generation = self.resource.metadata.generation
        new = status.conclude(new, self.stored, self.seen, generation, self.now.replace(microsecond=0))
        if new != self.stored:
            await self._replace("/status", msgspec.to_builtins(new), "status")
            self.queue.add(self.key)  # to act on it
            for event in status.news(new, self.stored):
                await self._record(event)

    async def _record(self, event: Event) -> None:
        await events.record(self.context.client, kinds.RAY_JOB, self.resource.metadata, event)

    async def _replace(self, path: str, value: object, subresource: str = "") -> None:
        """Fails if anyone else wrote meanwhile."""
        operations = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": self.resource.metadata.resource_version},
            {"op": "add", "path": path, "value": value},
        ]
        reply = await self.context.client.patch(kinds.RAY_JOB, *self.key, operations, subresource)
        self.resource = self.context.jobs.remember(reply)
