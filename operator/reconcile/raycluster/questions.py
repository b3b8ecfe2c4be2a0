"""One reconcile's questions to the head, to Redis and about Events. None of them waits: see kube/questions.py."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from ray_operator.api import labels
from ray_operator.api.digest import digest
from ray_operator.api.meta import Metadata
from ray_operator.api.raycluster.status import RayClusterStatus
from ray_operator.kube import events
from ray_operator.kube.objects import Pod
from ray_operator.kube.questions import Answer, Questions
from ray_operator.kube.queue import WorkQueue
from ray_operator.kube.store import Key
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.raycluster import redis_access
from ray_operator.resources.raycluster.cluster import Cluster
from ray_operator.resources.raycluster.external_redis import ExternalRedis
from ray_operator.runtime import head, redis_store
from ray_operator.runtime.dashboard import Dashboard, DashboardError

T = TypeVar("T")
HEAD_TIMEOUT = 2
IDENTITY_TIMEOUT = 10  # a head that has just started is slow
DEMAND_SECONDS = 10
USUAL_START_SECONDS = 2  # nothing younger is worth a look at its Events


@dataclass
class Inquiries:
    context: Context
    queue: WorkQueue
    questions: Questions
    key: Key
    head_pod: Pod | None
    status: RayClusterStatus  # it describes the running head, whereas the spec may be ahead of it
    now: datetime

    @property
    def head_container(self) -> str:
        """The ID of the head's Ray container, if it is ready."""
        container = self.head_pod.ray_container if self.head_pod and self.head_pod.active else None
        return container.container_id if container and container.ready else ""

    def _ask_head(
        self,
        topic: str,
        about: Hashable,
        call: Callable[[Dashboard], Awaitable[T]],
        *,
        timeout: float = HEAD_TIMEOUT,
        **timing: float,
    ) -> Answer[T] | None:
        pod, port, auth = self.head_pod, self.status.head.dashboard_port, self.status.auth
        if not (pod and port and auth and self.head_container):
            return Answer(error=DashboardError("there is no dashboard to ask"))

        async def ask() -> T:
            async with asyncio.timeout(timeout):
                return await call(await self.context.dashboard(pod, port, auth, timeout))

        return self.questions.ask(self.key, topic, (self.head_container, port, about), ask, **timing)

    def identity(self) -> Answer[head.Identity] | None:
        """Each head container is asked once."""
        if self.head_container == self.status.head.container_id:
            return Answer()
        return self._ask_head("identity", None, head.identity, timeout=IDENTITY_TIMEOUT, retry=5)

    def loads(self, generation: int) -> Answer[dict[str, head.Load]] | None:
        return self._ask_head("loads", generation, head.loads)

    def jobs_on_head(self, generation: int) -> Answer[list[str]] | None:
        ip = self.head_pod.status.pod_ip if self.head_pod else ""
        return self._ask_head("jobs", generation, lambda dashboard: head.jobs_driven_from(dashboard, ip))

    def forget_what_ages(self) -> None:
        for topic in "loads", "jobs":
            self.questions.forget(self.key, topic)

    def demands(self) -> list[dict[str, float]]:
        answer = self._ask_head("demands", None, head.demands, refresh=DEMAND_SECONDS, retry=DEMAND_SECONDS)
        return (answer and answer.value) or []

    def redis(self, cluster: Cluster, redis: ExternalRedis) -> Answer[None] | None:
        async def check() -> None:
            await redis_store.check(await redis_access.login(self.context.client, cluster, redis))

        return self.questions.ask(self.key, "redis", digest(redis), check, refresh=30, retry=5)

    def latest_warning(self, subject: Metadata) -> str:
        """Looks less often the longer an object has been stuck."""
        age = (self.now - (subject.creation_timestamp or self.now)).total_seconds()
        if age < USUAL_START_SECONDS:
            self.queue.add_after(self.key, USUAL_START_SECONDS - age)
            return ""
        pause = min(max(age / 4, 1), 60)
        topic = f"warning/{subject.labels.get(labels.GROUP, '')}"
        answer = self.questions.ask(
            self.key,
            topic,
            subject.uid,
            lambda: events.latest_warning(self.context.client, subject),
            refresh=pause,
            retry=pause,
        )
        return (answer and answer.value) or ""
