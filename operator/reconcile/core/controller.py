"""The RayCluster controller: what queues a cluster, and what is remembered between its reconciles."""

from functools import partial
from typing import Any

from ray_operator.kube.objects import Cached, Pod
from ray_operator.kube.questions import Questions
from ray_operator.kube.queue import WorkQueue
from ray_operator.kube.store import Key, Store
from ray_operator.reconcile.core import load
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.raycluster import deletion
from ray_operator.reconcile.raycluster.decide import ClusterPass, Memory
from ray_operator.reconcile.raycluster.observe import group_name
from ray_operator.resources.raycluster.pod.drain_hook import CUT_SHORT


class ClusterController:
    def __init__(self, context: Context) -> None:
        self.store = context.clusters
        self.queue = WorkQueue("RayCluster")
        self._context = context
        self._questions = Questions(self.queue)
        self._memories: dict[Key, Memory] = {}
        context.pods.listeners.append(self._note_cut_drain)
        self._follow(context.clusters, context.pods, *context.children.values())

    def _follow(self, *stores: Store[Any]) -> None:
        for store in stores:
            store.listeners.append(partial(self._queue_owner, store))

    def _queue_owner(self, store: Store[Any], item: Cached) -> None:
        self.queue.add(store.owner_key(item))

    def _note_cut_drain(self, pod: Pod) -> None:
        """The pod is gone moments after it says so, often before the next reconcile."""
        ended = pod.ray_container and pod.ray_container.state.terminated
        if (
            ended
            and ended.message.startswith(CUT_SHORT)
            and (memory := self._memories.get(self._context.pods.owner_key(pod)))
        ):
            memory.cut_drains[pod.name] = group_name(pod)

    async def reconcile(self, key: Key) -> None:
        resource = self._context.clusters.get(*key)
        memory = self._memories.get(key)
        if memory and (resource is None or resource.metadata.uid != memory.uid):
            del self._memories[key]
            self._questions.forget(key)
        if resource is None or not load.is_ours_to_run(resource):
            return
        memory = self._memories.setdefault(key, Memory(resource.metadata.uid))
        if resource.terminating:
            await deletion.finalize(self._context, self.queue, self._questions, resource)
        else:
            await ClusterPass(self._context, self.queue, self._questions, memory, resource).run()
