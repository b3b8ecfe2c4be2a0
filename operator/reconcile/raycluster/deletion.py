"""What is left to do when a RayCluster is deleted. Mostly nothing, as Kubernetes removes the children."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from ray_operator.api import labels
from ray_operator.api.model import SpecError
from ray_operator.kube import events, kinds
from ray_operator.kube.events import Event
from ray_operator.kube.objects import CustomResource
from ray_operator.kube.questions import Questions
from ray_operator.kube.queue import WorkQueue
from ray_operator.reconcile.core import load
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.raycluster import redis_access
from ray_operator.reconcile.raycluster.observe import observe
from ray_operator.resources.raycluster import external_redis, validation
from ray_operator.resources.raycluster.cluster import Cluster
from ray_operator.resources.raycluster.external_redis import ExternalRedis
from ray_operator.runtime import redis_store
from ray_operator.runtime.redis_store import NotChecked, RedisProblem

# Together these keep a deletion under 30 s.
HEAD_PATIENCE = timedelta(seconds=15)
REDIS_PATIENCE = timedelta(seconds=20)
ATTEMPT_SECONDS = 8
_REDIS_FINALIZERS = {labels.REDIS_CLEANUP, labels.KUBERAY_REDIS_CLEANUP}


async def finalize(context: Context, queue: WorkQueue, questions: Questions, resource: CustomResource) -> None:
    metadata = resource.metadata
    ours = {*_REDIS_FINALIZERS, labels.IDLE_CLEANUP}.intersection(metadata.finalizers)
    if not ours:
        return
    outcomes = []
    if ours & _REDIS_FINALIZERS and (found := _external_redis(context, resource)):
        if (outcome := await _clean_redis(context, queue, questions, *found)) is None:
            return
        outcomes.append(outcome)
    if labels.IDLE_CLEANUP in ours:
        outcomes.append(Event("IdleDeleted", "Ray's autoscaler deleted the cluster, because it was idle."))
    for outcome in outcomes:
        await events.record(context.client, kinds.RAY_CLUSTER, metadata, outcome)
    remaining = [name for name in metadata.finalizers if name not in ours]
    patch = {"metadata": {"resourceVersion": metadata.resource_version, "finalizers": remaining}}
    await context.client.patch(kinds.RAY_CLUSTER, metadata.namespace, metadata.name, patch)


def _external_redis(context: Context, resource: CustomResource) -> tuple[Cluster, ExternalRedis] | None:
    with suppress(SpecError):
        cluster = load.cluster_of(resource, context.settings.defaults, context.settings.site)
        if validation.is_readable(cluster) and (redis := external_redis.of(cluster)):
            return cluster, redis
    return None


async def _clean_redis(
    context: Context, queue: WorkQueue, questions: Questions, cluster: Cluster, redis: ExternalRedis
) -> Event | None:
    """None until it is settled."""
    key, now = (cluster.namespace, cluster.name), datetime.now(UTC)
    waited = now - (cluster.metadata.deletion_timestamp or now)
    observed = observe(context, cluster.metadata)
    # The finalizer holds the garbage collector back, and a running GCS would write its keys again.
    for kind in kinds.SERVICE, kinds.STATEFUL_SET, kinds.DEPLOYMENT:
        for child in observed.of_kind(kind):
            if not child.terminating:
                await context.client.delete(kind, cluster.namespace, child.name, child.metadata.uid)
    if observed.head and waited < HEAD_PATIENCE:
        queue.add_after(key, (HEAD_PATIENCE - waited).total_seconds())
        return None
    answer = questions.ask(key, "cleanup", None, lambda: _remove_keys(context, cluster, redis), retry=2)
    if answer is None or answer.error is None:
        return answer.value if answer else None
    if waited < REDIS_PATIENCE and not isinstance(answer.error, NotChecked):
        return None
    why = answer.error if isinstance(answer.error, RedisProblem) else type(answer.error).__name__
    prefix = redis.storage_namespace.get("value", "<storage namespace>")
    message = f"The cluster's keys were left in the external Redis ({why}): remove those that start with RAY{prefix}."
    return Event("RedisCleanupFailed", message, warning=True)


async def _remove_keys(context: Context, cluster: Cluster, redis: ExternalRedis) -> Event:
    async with asyncio.timeout(ATTEMPT_SECONDS):
        if _is_shared(context, cluster, redis):
            return Event("RedisKeysKept", "The keys stay, as another cluster uses the same storage namespace.")
        login = await redis_access.login(context.client, cluster, redis)
        storage_namespace = await redis_access.setting_value(context.client, cluster, redis.storage_namespace)
        removed = await redis_store.remove_keys(login, storage_namespace)
    return Event("RedisCleaned", f"Removed the cluster's {removed} keys from the external Redis.")


def _is_shared(context: Context, cluster: Cluster, redis: ExternalRedis) -> bool:
    """One Redis can go by many names, so the storage namespace alone decides: a leak is better than a loss."""
    others = (_external_redis(context, other) for other in context.clusters if not other.terminating)
    return any(other and other[1].storage_namespace == redis.storage_namespace for other in others)
