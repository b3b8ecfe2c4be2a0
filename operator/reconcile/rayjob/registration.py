"""The RayJob controller: what queues a job, and what is remembered between its reconciles."""

from functools import partial
from typing import Any

from ray_operator.kube.objects import Cached
from ray_operator.kube.questions import Questions
from ray_operator.kube.queue import WorkQueue
from ray_operator.kube.store import Key, Store
from ray_operator.reconcile.core import load
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.rayjob.decide import JobPass, Memory


class JobController:
    def __init__(self, context: Context) -> None:
        self.store = context.jobs
        self.queue = WorkQueue("RayJob")
        self._context = context
        self._questions = Questions(self.queue)
        self._memories: dict[Key, Memory] = {}
        self._cluster_of: dict[Key, Key] = {}
        self._jobs_on: dict[Key, set[Key]] = {}
        context.jobs.listeners.append(self._queue_namesake)
        context.submitters.listeners.append(self._queue_namesake)
        context.clusters.listeners.append(partial(self._queue_users, context.clusters))
        context.clusters.write_listeners.append(partial(self._queue_users, context.clusters))
        context.pods.listeners.append(partial(self._queue_users, context.pods))

    def _queue_namesake(self, item: Cached) -> None:
        self.queue.add((item.metadata.namespace, item.name))

    def _queue_users(self, store: Store[Any], item: Cached) -> None:
        for key in self._jobs_on.get(store.owner_key(item), ()):
            self.queue.add(key)

    def _note_cluster(self, key: Key, name: str) -> None:
        if old := self._cluster_of.pop(key, None):
            self._jobs_on[old].remove(key)
            if not self._jobs_on[old]:
                del self._jobs_on[old]
        if name:
            self._cluster_of[key] = key[0], name
            self._jobs_on.setdefault((key[0], name), set()).add(key)

    async def reconcile(self, key: Key) -> None:
        resource = self.store.get(*key)
        if resource is None or not load.is_ours_to_run(resource):
            self._memories.pop(key, None)
            self._questions.forget(key)
            self._note_cluster(key, "")
            return
        one_pass = JobPass(
            self._context, self.queue, self._questions, self._memories.setdefault(key, Memory()), resource
        )
        self._note_cluster(key, one_pass.stored.ray_cluster_name)
        await one_pass.run()
