"""Steps in a cluster's life that several verbs share. A timeout of None means not waiting for the outcome."""

from datetime import UTC, datetime

from ray_operator.api import labels
from ray_operator.api.model import Json
from ray_operator.cli.cluster import waiting
from ray_operator.cli.cluster.target import Target, is_suspended, status_of
from ray_operator.cli.errors import Failure
from ray_operator.cli.manifest import updating
from ray_operator.cli.output import terminal
from ray_operator.cli.output.terminal import count, log
from ray_operator.kube.kinds import RAY_CLUSTER


async def delete(target: Target, timeout: float | None, *, ask: bool = False) -> None:
    uid = (await target.get())["metadata"]["uid"]
    if ask:
        terminal.confirm(f"delete {target.name} in namespace {target.namespace}, with all that runs on it")
    await target.client.delete(RAY_CLUSTER, target.namespace, target.name, uid)
    if timeout:
        await waiting.gone(target, uid, timeout)
    log.info("%s is %s.", target.name, "deleted" if timeout else "being deleted")
    if target.manifest and target.manifest.others:
        log.info("The other objects in %s stay: `kubectl delete -f` removes them.", target.manifest.path)


async def suspend(target: Target, timeout: float | None) -> None:
    await target.edit(lambda cluster: cluster["spec"].update(suspend=True))
    if timeout:
        await waiting.suspended(target, timeout)
    state = "suspended" if timeout else "being suspended"
    log.info("%s is %s. `%s` brings it back.", target.name, state, target.command("resume"))


def ask_for_restart(cluster: Json) -> None:
    if is_suspended(cluster):
        raise Failure(f"{cluster['metadata']['name']} is suspended, so has no pod to restart: use `rayctl resume`")
    updating.annotations(cluster)[labels.RESTARTED_AT] = datetime.now(UTC).isoformat(timespec="milliseconds")


async def settle(target: Target, timeout: float | None, *, releasing: bool = False) -> Json | None:
    if timeout is None:
        log.info("`%s` shows how far it is.", target.command("status", "--watch"))
        return None
    cluster = await waiting.settled(target, timeout, releasing=releasing)
    status = status_of(cluster)
    if is_suspended(cluster):
        log.info("%s is suspended, as its spec says.", target.name)
    else:
        log.info("%s is ready, with %s.", target.name, count(status.ready_worker_replicas or 0, "worker"))
        if status.reason:
            log.warning(status.reason)
    return cluster
