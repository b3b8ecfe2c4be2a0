"""A RayJob's reconcile and its steps, from when each made its own writes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from ray_operator.api.meta import Metadata
from ray_operator.api.rayjob.status import RayJobStatus
from ray_operator.kube.objects import Cached, CustomResource
from ray_operator.kube.queue import WorkQueue
from ray_operator.kube.store import Key
from ray_operator.reconcile.core import reconcile
from ray_operator.reconcile.core.cause import Cause
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.core.plan import Edit, Plan, Recall
from ray_operator.reconcile.core.questions import Questions
from ray_operator.reconcile.core.refusals import Refused
from ray_operator.reconcile.core.writer import Writer
from ray_operator.reconcile.rayjob import children
from ray_operator.reconcile.rayjob.causes import Heard
from ray_operator.reconcile.rayjob.questions import hear
from ray_operator.reconcile.rayjob.registration import RAY_JOB
from ray_operator.reconcile.rayjob.world import Observed, World
from ray_operator.resources.rayjob.job import Job

RETRY_OBSTACLE = timedelta(seconds=3)  # as released; reconciles use that of core/reconcile.py


def is_owned_by(owner: Metadata, child: Cached | None) -> bool:
    controller = child.metadata.controller if child else None
    return controller is not None and controller.uid == owner.uid


@dataclass(slots=True)
class Memory:
    checked: str = ""
    problems: list[str] = field(default_factory=list)


class JobPass:
    def __init__(
        self, context: Context, queue: WorkQueue, questions: Questions, memory: Memory, resource: CustomResource
    ) -> None:
        self.context, self.queue, self.resource = context, queue, resource
        self.key = resource.metadata.namespace, resource.name
        new = reconcile.Memory(resource.metadata.uid, validated=memory.checked, problems=tuple(memory.problems))
        self._reconcile = reconcile.Reconcile(context, RAY_JOB, queue, questions, new, resource)
        self._reconcile._validate()
        memory.checked, memory.problems = new.validated, list(new.problems)
        loaded = self._reconcile.loaded
        world = RAY_JOB.observe(context, loaded, Recall())
        self.stored, self.problems, self.job, self.seen = loaded.status, loaded.problems, world.job, world.observed
        self.children = Children(context, self.job, self.stored, self.seen)
        self.now = datetime.now(UTC)
        self.inquiries = Inquiries(context, questions, self.job, self.stored, self.seen, self.now)

    async def run(self) -> None:
        await self._reconcile.run()
        self.resource = self._reconcile._resource


@dataclass
class Inquiries:
    context: Context
    questions: Questions
    job: Job
    status: RayJobStatus
    seen: Observed
    now: datetime

    @property
    def key(self) -> Key:
        return self.job.namespace, self.job.name

    def hear(self) -> Heard:
        plan, world = Plan(), World(self.job, self.seen, Recall(self.questions.answers(self.key)))
        heard = hear(plan, self.status, world, self.now)
        self.questions.ask_only(self.key, plan.questions, self.context)
        return heard


@dataclass
class Children:
    context: Context
    job: Job
    status: RayJobStatus
    seen: Observed

    @property
    def _writer(self) -> Writer:
        return Writer(self.context, RAY_JOB, self.job.metadata)

    async def _carry_out(self, edits: Sequence[Edit]) -> bool:
        return await self._writer.carry_out(Plan(edits=list(edits)))

    async def make(self) -> Cause | None:
        """Returns what is in the way."""
        cause = None
        for manifest in children.missing(self.job, self.status, self.seen):
            try:
                await self._writer._create(manifest)
            except Refused as refusal:
                return refusal.cause
            cause = Cause("Creating", f"{manifest['kind']} {manifest['metadata']['name']} was created.", problem=False)
        return cause

    async def delete_cluster(self) -> bool:
        return await self._carry_out(children.delete_cluster(self.job, self.seen))

    async def delete_workers(self) -> bool:
        return await self._carry_out(children.delete_workers(self.job, self.seen))

    async def delete_submitter(self) -> None:
        await self._carry_out(children.delete_submitter(self.seen))

    async def end_submitter(self) -> None:
        await self._carry_out(children.end_submitter(self.job, self.status, self.seen))
