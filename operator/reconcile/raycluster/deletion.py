"""What is left to do when a RayCluster is deleted. Mostly nothing, as Kubernetes removes the children."""

import asyncio
from datetime import datetime, timedelta
from functools import partial

from ray_operator.api import labels
from ray_operator.api.raycluster.spec import RayClusterSpec
from ray_operator.api.raycluster.status import RayClusterStatus
from ray_operator.kube import kinds
from ray_operator.kube.events import Event
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.core.load import load
from ray_operator.reconcile.core.plan import Deletion, Plan
from ray_operator.reconcile.core.questions import Question
from ray_operator.reconcile.raycluster import redis_access
from ray_operator.reconcile.raycluster.world import LoadedCluster, World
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


def decide(loaded: LoadedCluster, world: World, now: datetime) -> Plan:
    plan, cluster = Plan(), world.cluster(loaded)
    ours = {*_REDIS_FINALIZERS, labels.IDLE_CLEANUP}.intersection(loaded.metadata.finalizers)
    if ours & _REDIS_FINALIZERS and cluster and (redis := _external_redis(cluster)):
        if (outcome := _clean_redis(plan, cluster, redis, world, now)) is None:
            return plan
        plan.events.append(outcome)
    if labels.IDLE_CLEANUP in ours:
        plan.events.append(Event("IdleDeleted", "Ray's autoscaler deleted the cluster, because it was idle."))
    plan.finalizers = dict.fromkeys(ours, False)
    return plan


def _external_redis(cluster: Cluster | None) -> ExternalRedis | None:
    return external_redis.of(cluster) if cluster and validation.is_readable(cluster) else None


def _clean_redis(plan: Plan, cluster: Cluster, redis: ExternalRedis, world: World, now: datetime) -> Event | None:
    """None until it is settled."""
    deleted_at = cluster.metadata.deletion_timestamp or now
    # The finalizer holds the garbage collector back, and a running GCS would write its keys again.
    for kind in kinds.SERVICE, kinds.STATEFUL_SET, kinds.DEPLOYMENT:
        plan.deletions += [Deletion.of(kind, child) for child in world.observed.of_kind(kind) if not child.terminating]
    if world.observed.head and now < deleted_at + HEAD_PATIENCE:
        plan.review_at.append(deleted_at + HEAD_PATIENCE)
        return None
    remove = partial(_remove_keys, cluster=cluster, redis=redis)
    answer = plan.ask(Question("cleanup", None, remove, retry=2), world.recall.answers)
    if answer is None or answer.error is None:
        return answer.value if answer else None
    if now < deleted_at + REDIS_PATIENCE and not isinstance(answer.error, NotChecked):
        return None
    why = answer.error if isinstance(answer.error, RedisProblem) else type(answer.error).__name__
    prefix = redis.storage_namespace.get("value", "<storage namespace>")
    message = f"The cluster's keys were left in the external Redis ({why}): remove those that start with RAY{prefix}."
    return Event("RedisCleanupFailed", message, warning=True)


async def _remove_keys(context: Context, cluster: Cluster, redis: ExternalRedis) -> Event:
    async with asyncio.timeout(ATTEMPT_SECONDS):
        if _is_shared(context, redis):
            return Event("RedisKeysKept", "The keys stay, as another cluster uses the same storage namespace.")
        login = await redis_access.login(context.client, cluster, redis)
        storage_namespace = await redis_access.setting_value(context.client, cluster, redis.storage_namespace)
        removed = await redis_store.remove_keys(login, storage_namespace)
    return Event("RedisCleaned", f"Removed the cluster's {removed} keys from the external Redis.")


def _is_shared(context: Context, redis: ExternalRedis) -> bool:
    """One Redis can go by many names, so the storage namespace alone decides: a leak is better than a loss."""
    living = (load(each, RayClusterSpec, RayClusterStatus) for each in context.clusters if not each.terminating)
    others = (_external_redis(World().cluster(each)) for each in living)
    return any(other and other.storage_namespace == redis.storage_namespace for other in others)
