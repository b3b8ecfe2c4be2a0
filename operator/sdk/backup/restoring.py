"""Restores a backup: creates the cluster with its workers held back, swaps its head's state, and lets them in."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import IO

from ray_operator.api import labels
from ray_operator.api.model import Json, SpecError
from ray_operator.kube.kinds import POD
from ray_operator.sdk import progress
from ray_operator.sdk.backup import archive, head_state, portable, waits
from ray_operator.sdk.cluster import lifecycle, specs
from ray_operator.sdk.cluster.connection import Connection
from ray_operator.sdk.cluster.target import Target
from ray_operator.sdk.errors import AlreadyExists, Failure
from ray_operator.sdk.manifest import manifests, updating
from ray_operator.sdk.wording import either, option


async def restore(
    connecting: Callable[[str | None], AbstractAsyncContextManager[Connection]],
    file: Path,
    name: str | None,
    timeout: float,
    confirm: Callable[[str], None],
) -> Target:
    """`connecting` gets the saved namespace. `confirm` is told before a volume is overwritten, and may raise."""
    with archive.opened(file) as (contents, saved):
        written = _manifest(file, contents, name)
        async with connecting(written["metadata"].pop("namespace", None)) as connection:
            await connection.require_our_crd()
            target = Target(connection, written["metadata"]["name"])
            await _create(target, written, contents.state_sha256[:16], confirm, timeout)
            try:
                await _load(target, contents, saved, timeout)
            except Failure as error:
                again = f"The same {either(rayctl='command', python='call')} then goes on from there."
                raise type(error)(f"{str(error).rstrip('.')}. {again}") from None
            await lifecycle.settle(target, timeout)
            await waits.saved_nodes_given_up(target, timeout)
    progress.note(f"{target.name} has its state of {contents.taken_at.isoformat()}.")
    return target


def _manifest(file: Path, contents: archive.Contents, name: str | None) -> Json:
    try:
        found = contents.manifest
        if found.get("kind") != "RayCluster" or not isinstance(found.get("metadata"), dict):
            raise SpecError("it is not a RayCluster")
        written = portable.manifest({"apiVersion": ""} | found)
        written["metadata"]["name"] = manifests.checked_name(name or written["metadata"]["name"])
        if problems := specs.problems(written):
            raise SpecError(problems[0])
    except SpecError as error:
        raise Failure(f"the manifest in {file} can't be used: {error}") from None
    if portable.leave_storage_namespace(written):
        progress.warn("the saved storage namespace is left to the original: this cluster gets its own in that Redis")
    return written


async def _create(target: Target, written: Json, mark: str, confirm: Callable[[str], None], timeout: float) -> None:
    if found := await target.find():
        if updating.annotations(found).get(labels.RESTORING) != mark:
            raise AlreadyExists(
                f"{target.name} exists in namespace {target.namespace}: "
                f"remove it with `{target.command('down')}`, "
                f"or give another {option('namespace', '-n')} or {option('name', '--cluster-name')}"
            )
        return progress.note(f"Going on with the restore of {target.name}.")
    cluster = specs.read(written)
    if claim := cluster.store.claim_name:
        if await waits.claim_stays(target, claim, timeout):
            confirm(f"replace the state on the volume {claim} with the backup's")
        elif cluster.spec.gcs_fault_tolerance_options.storage.claim_name:
            raise Failure(f"the manifest needs your PersistentVolumeClaim {claim} in {target.namespace}: create it")
    wanted = updating.with_record(written)
    updating.annotations(wanted)[labels.RESTORING] = mark
    await target.create(wanted)
    progress.note(f"Created {target.name} in namespace {target.namespace}.")


async def _load(target: Target, contents: archive.Contents, saved: IO[bytes], timeout: float) -> None:
    head = await waits.ready_head(target, timeout)
    ray, python = await head_state.versions(target, head)
    if (ray, python.split(".")[:2]) != (contents.ray_version, contents.python_version.split(".")[:2]):
        raise Failure(
            f"the state is that of Ray {contents.ray_version} on Python {contents.python_version}, but the head runs "
            f"Ray {ray} on Python {python}: give {target.name} images with the saved versions"
        )
    await head_state.load(target, head, saved)
    progress.note("The state is loaded, and the head restarts on it.")
    cluster = specs.read(await target.get())
    if cluster.store.claim_name or cluster.store.external:  # or the state would go with the pod
        await target.client.delete(POD, target.namespace, head.name, head.metadata.uid)  # its sidecars start anew too
    await waits.ready_head(target, timeout, after=head)
    await target.edit(lambda resource: updating.annotations(resource).pop(labels.RESTORING, None))
