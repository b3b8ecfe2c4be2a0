"""What a restore waits for."""

import msgspec

from ray_operator.api import labels
from ray_operator.api.meta import Metadata
from ray_operator.kube.kinds import CLAIM, RAY_CLUSTER
from ray_operator.kube.objects import Pod
from ray_operator.programs.store.tables import NOWHERE
from ray_operator.sdk.cluster import waiting
from ray_operator.sdk.cluster.target import Target, is_head, status_of
from ray_operator.sdk.head.api import head_api
from ray_operator.sdk.wording import count


def is_leaving(claim: Metadata, absent_cluster: str) -> bool:
    """Kubernetes removes a deleted cluster's claim a little later than the cluster and its pods."""
    owners = {(owner.kind, owner.name) for owner in claim.owner_references}
    return claim.deletion_timestamp is not None or owners == {(RAY_CLUSTER.name, absent_cluster)}


async def claim_stays(target: Target, name: str, timeout: float) -> bool:
    """Whether the claim exists, once one that is on its way out has gone."""
    found = None

    async def obstacle() -> str | None:
        nonlocal found
        found = await target.client.get(CLAIM, target.namespace, name)
        leaving = found and is_leaving(msgspec.convert(found["metadata"], Metadata), target.name)
        return "Waiting for Kubernetes to remove the former volume." if leaving else None

    await waiting.until(f"the deleted volume {name} is not gone", obstacle, timeout)
    return found is not None


def _container(pod: Pod | None) -> str:
    return pod.ray_container.container_id if pod and pod.ray_container else ""


async def ready_head(target: Target, timeout: float, *, after: Pod | None = None) -> Pod:
    """A head that is ready, that the operator has heard from, and whose Ray container is not that of `after`."""
    readiness = waiting.Readiness(target.name)
    heads: list[Pod] = []

    async def obstacle() -> str | None:
        cluster = await target.get()
        status, missing = status_of(cluster), readiness.obstacle(cluster)
        heads[:] = [pod for pod in await target.pods() if is_head(pod) and pod.ready]
        if heads and _container(heads[0]) != _container(after) and status.head.pod_name and status.state != "updating":
            heard = status.head.dashboard_port is None or status.head.container_id == _container(heads[0])
            if heard and status.observed_generation == cluster["metadata"]["generation"]:
                return None
        # That reason is for others, who may wonder whether we are still at work.
        return missing if missing and labels.RESTORING not in missing else "Waiting for the head."

    await waiting.until(f"the head of {target.name} is not ready", obstacle, timeout)
    return heads[0]


async def saved_nodes_given_up(target: Target, timeout: float) -> None:
    """Waits until Ray takes the saved nodes for dead, and so restarts their actors. It needs the dashboard."""
    if status_of(await target.get()).head.dashboard_port is None:
        return
    async with head_api(target) as api:

        async def obstacle() -> str | None:
            nodes = await api.dashboard.rows("nodes", ("state", "=", "ALIVE"))
            left = sum(node["node_ip"] == NOWHERE for node in nodes)
            return f"Waiting for Ray to give up {count(left, 'saved node')}." if left else None

        await waiting.until(f"the actors of {target.name} have not restarted", obstacle, timeout)
