"""A RayCluster's reconcile and its steps, from when each made its own writes."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TypeVar

import msgspec

from ray_operator.api import labels
from ray_operator.api.meta import Condition, Metadata
from ray_operator.api.raycluster.status import HeadStatus, RayClusterStatus
from ray_operator.compat.adapters.core import Writer
from ray_operator.kube.children import Secret, Workload
from ray_operator.kube.events import Event
from ray_operator.kube.objects import CustomResource, Pod
from ray_operator.kube.queue import WorkQueue
from ray_operator.kube.store import Key
from ray_operator.reconcile.core import reconcile
from ray_operator.reconcile.core.cause import Cause
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.core.head import ready_container
from ray_operator.reconcile.core.plan import Plan
from ray_operator.reconcile.core.questions import Answer, Questions
from ray_operator.reconcile.raycluster import causes, conditions, deletion, events, readiness, stuck_head, tokens
from ray_operator.reconcile.raycluster.groups.shape import GroupShape
from ray_operator.reconcile.raycluster.questions import USUAL_START, Asker
from ray_operator.reconcile.raycluster.registration import RAY_CLUSTER
from ray_operator.reconcile.raycluster.rollout import Rollout
from ray_operator.reconcile.raycluster.world import Notes, Observed
from ray_operator.resources.raycluster import auth
from ray_operator.resources.raycluster.cluster import Cluster
from ray_operator.resources.raycluster.external_redis import ExternalRedis
from ray_operator.resources.raycluster.pod import start_params
from ray_operator.resources.raycluster.pod.drain_hook import CUT_SHORT
from ray_operator.runtime.head import Identity, Load

T = TypeVar("T")
USUAL_START_SECONDS = USUAL_START.seconds
RETRY_REFUSED_SECONDS = 5  # as released; reconciles use that of core/reconcile.py


@dataclass(slots=True)
class Memory:
    uid: str
    token: bytes | None = None
    valid: str = ""
    dry_run: str = ""
    status_due: float = 0
    swap_ends: float = 0  # on the monotonic clock
    cut_drains: dict[str, str] = field(default_factory=dict)  # each pod's group


class ClusterPass:
    def __init__(
        self, context: Context, queue: WorkQueue, questions: Questions, memory: Memory, resource: CustomResource
    ) -> None:
        self.context, self.queue, self.memory, self.resource = context, queue, memory, resource
        self.key = resource.metadata.namespace, resource.name
        self._questions = questions

    async def run(self) -> None:
        old, clock_zero = self.memory, datetime.now(UTC) - timedelta(seconds=time.monotonic())
        new = reconcile.Memory(old.uid, validated=old.valid, dry_run=old.dry_run, status_due=old.status_due)
        new.notes = Notes(old.token, clock_zero + timedelta(seconds=old.swap_ends) if old.swap_ends else None)
        drains = dict(old.cut_drains)
        new.events = tuple(event for pod, group in drains.items() if (event := _cut_drain(pod, group)))
        one = reconcile.Reconcile(self.context, RAY_CLUSTER, self.queue, self._questions, new, self.resource)
        try:
            await one.run()
        finally:
            self.resource, notes = one._resource, new.notes or Notes()
            old.valid, old.dry_run, old.status_due = "" if new.problems else new.validated, new.dry_run, new.status_due
            old.token = notes.token
            old.swap_ends = (notes.swap_ends - clock_zero).total_seconds() if notes.swap_ends else 0
            for pod in () if new.events else drains:
                old.cut_drains.pop(pod, None)


def _cut_drain(pod: str, group: str) -> Event | None:
    body = {
        "metadata": {"name": pod, "labels": {labels.GROUP: group}},
        "spec": {"containers": [{"name": "ray"}]},
        "status": {"containerStatuses": [{"name": "ray", "state": {"terminated": {"message": CUT_SHORT}}}]},
    }
    return events.cut_drain(msgspec.convert(body, Pod))


async def finalize(context: Context, queue: WorkQueue, questions: Questions, resource: CustomResource) -> None:
    registration, memory = replace(RAY_CLUSTER, decide=deletion.decide), reconcile.Memory(resource.metadata.uid)
    await reconcile.Reconcile(context, registration, queue, questions, memory, resource).run()


@dataclass
class Inquiries:
    context: Context
    queue: WorkQueue
    questions: Questions
    key: Key
    head_pod: Pod | None
    status: RayClusterStatus
    now: datetime

    @property
    def head_container(self) -> str:
        return ready_container(self.head_pod)

    def _at_once(self, ask: Callable[[Asker], T]) -> T:
        plan = Plan()
        answer = ask(Asker(plan, self.questions.answers(self.key), self.head_pod, self.status, self.now))
        for each in plan.questions:
            call = partial(each.call, self.context)
            self.questions.ask(self.key, each.topic, each.about, call, refresh=each.refresh, retry=each.retry)
        for moment in plan.review_at:
            self.queue.add_after(self.key, (moment - self.now).total_seconds())
        return answer

    def identity(self) -> Answer[Identity] | None:
        return self._at_once(Asker.identity)

    def loads(self, generation: int) -> Answer[dict[str, Load]] | None:
        return self._at_once(lambda ask: ask.loads(generation))

    def jobs_on_head(self, generation: int) -> Answer[list[str]] | None:
        return self._at_once(lambda ask: ask.jobs_on_head(generation))

    def forget_what_ages(self) -> None:
        for topic in "loads", "jobs":
            self.questions.forget(self.key, topic)

    def demands(self) -> list[dict[str, float]]:
        answer = self._at_once(Asker.demands)
        return (answer and answer.value) or []

    def redis(self, cluster: Cluster, redis: ExternalRedis) -> Answer[None] | None:
        return self._at_once(lambda ask: ask.redis(cluster, redis))

    def latest_warning(self, subject: Metadata) -> str:
        return self._at_once(lambda ask: ask.latest_warning(subject))


async def before_scaling(context: Context, groups: list[GroupShape], loads: dict[str, Load] | None) -> None:
    for group in groups:
        for edit in group.removals(loads):
            await Writer(context, group.cluster.metadata)._edit(edit)


async def unstick_head(context: Context, cluster: Cluster, observed: Observed) -> None:
    for edit in stuck_head.deletions(cluster, observed):
        await Writer(context, cluster.metadata)._edit(edit)


def choose(cluster: Cluster, secret: Secret | None, remembered: bytes | None) -> bytes | None:
    return tokens.choose(cluster, secret, remembered, secrets.token_hex(32).encode())


def creation_failure(group: str, deployment: Workload | None) -> Cause | None:
    failure = deployment.replica_failure if deployment else None
    return causes.of_failed_creation(group, failure.message) if failure and failure.status == "True" else None


def updated(scaling: GroupShape, rollout: Rollout) -> list[Pod]:
    return readiness.updated(scaling, rollout)


def of_group(
    scaling: GroupShape, rollout: Rollout, latest_warning: causes.LatestWarning, said: str, head_ray: str
) -> Cause | None:
    return readiness.of_group(scaling, rollout, latest_warning, said, head_ray)


def about_spec(cluster: Cluster, rollout: Rollout, head: HeadStatus) -> list[Condition]:
    wanted, port = auth.source(cluster), start_params.dashboard_port(start_params.read(cluster.spec.head_group_spec))
    locked = conditions.about_tokens(wanted, wanted, wanted.mode, head.ray_version or cluster.spec.ray_version)
    return [locked, *conditions.about_spec(cluster, rollout, msgspec.structs.replace(head, dashboard_port=port))]


def about_autoscaler(cluster: Cluster, head: Pod | None, demands: list[dict[str, float]]) -> list[Condition]:
    return conditions.about_sidecar(head) + conditions.from_dashboard(cluster, Answer(demands), [])
