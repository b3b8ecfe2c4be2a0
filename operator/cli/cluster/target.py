"""The cluster that a command is about."""

import difflib
import re
import shlex
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, replace

import msgspec

from ray_operator.api import labels
from ray_operator.api.model import Json
from ray_operator.api.raycluster.status import RayClusterStatus
from ray_operator.cli.cluster.connection import Connection, connect
from ray_operator.cli.errors import Failure
from ray_operator.cli.manifest import manifests
from ray_operator.cli.manifest.manifests import Manifest
from ray_operator.cli.options import Place
from ray_operator.cli.output.terminal import log
from ray_operator.kube.client import ApiError, Client
from ray_operator.kube.kinds import POD, RAY_CLUSTER
from ray_operator.kube.objects import Pod

_WRITE_ATTEMPTS = 20  # the operator's own writes conflict with ours


def status_of(cluster: Json) -> RayClusterStatus:
    try:
        return msgspec.convert(cluster.get("status", {}), RayClusterStatus)
    except msgspec.ValidationError:  # another program wrote it
        return RayClusterStatus()


def is_suspended(cluster: Json) -> bool:
    return bool(cluster["spec"].get("suspend") or cluster["spec"].get("idleSuspend"))


def is_head(pod: Pod) -> bool:
    return pod.metadata.labels.get(labels.NODE_TYPE) == labels.HEAD


def is_running(pod: Pod) -> bool:
    """Whether commands can run in its Ray container."""
    return bool(pod.ray_container and pod.ray_container.state.running)


@dataclass(frozen=True)
class Target:
    connection: Connection
    name: str
    manifest: Manifest | None = None

    @property
    def client(self) -> Client:
        return self.connection.client

    @property
    def namespace(self) -> str:
        return self.connection.namespace

    def command(self, verb: str, *words: str) -> str:
        """A command about this cluster, for the user to paste."""
        return shlex.join(["rayctl", verb, self.name, *self.connection.asked.flags, *words])

    async def find(self) -> Json | None:
        return await self.client.get(RAY_CLUSTER, self.namespace, self.name)

    async def get(self) -> Json:
        if cluster := await self.find():
            return cluster
        names: list[str] = []
        with suppress(ApiError):
            names = [each["metadata"]["name"] for each in await self.client.list(RAY_CLUSTER, self.namespace)]
        similar = difflib.get_close_matches(self.name, names, n=1)
        fix = f"did you mean {similar[0]}?" if similar else "see `rayctl list -A`, or create it with `rayctl up`"
        raise Failure(f"there is no RayCluster {self.name} in namespace {self.namespace}: {fix}")

    async def edit(self, change: Callable[[Json], None], *, dry_run: bool = False) -> tuple[Json, Json]:
        """Lets `change` alter the latest version, and returns the cluster before and after."""
        for _ in range(_WRITE_ATTEMPTS):
            before = await self.get()
            wanted = deepcopy(before)
            change(wanted)
            try:
                return before, await self._write("PUT", self.name, wanted, dry_run)
            except ApiError as error:
                if error.status != 409:
                    raise
        raise Failure(f"something else keeps changing {self.name}: try again")

    async def create(self, cluster: Json, *, dry_run: bool = False) -> Json:
        return await self._write("POST", "", cluster, dry_run)

    async def _write(self, method: str, name: str, cluster: Json, dry_run: bool) -> Json:
        query = {"fieldManager": "rayctl", "fieldValidation": "Strict"} | ({"dryRun": "All"} if dry_run else {})
        reply = await self.client.request(method, RAY_CLUSTER.path(self.namespace, name), query=query, body=cluster)
        return msgspec.json.decode(reply, type=Json)

    async def pods(self) -> list[Pod]:
        """The head first, then the workers by name."""
        selector = f"{labels.CLUSTER}={self.name},{labels.NODE_TYPE} in ({labels.HEAD},{labels.WORKER})"
        pods = msgspec.convert(await self.client.list(POD, self.namespace, labelSelector=selector), list[Pod])
        return sorted((pod for pod in pods if not pod.finished), key=lambda pod: (not is_head(pod), pod.name))

    async def head(self) -> Pod:
        """The head, if commands can run in it."""
        cluster = await self.get()
        for pod in await self.pods():
            if is_head(pod) and is_running(pod) and not pod.terminating:
                return pod
        if is_suspended(cluster):
            raise Failure(f"{self.name} is suspended: run `{self.command('resume')}`")
        cause = status_of(cluster).reason.rstrip(".") or "no operator has reported on it"
        raise Failure(
            f"the head of {self.name} is not running ({cause}): follow it with `{self.command('status', '-w')}`"
        )

    async def every_node(self) -> list[Pod]:
        """The pods that commands can run in."""
        await self.head()
        pods = await self.pods()
        if absent := [pod.name for pod in pods if not is_running(pod) and not pod.terminating]:
            log.warning("left out, since not running: %s", ", ".join(absent))
        return [pod for pod in pods if is_running(pod)]

    async def token(self, status: RayClusterStatus) -> str | None:
        auth = status.auth
        if auth is None or auth.mode == "disabled":
            return None
        token = await self.client.secret_value(self.namespace, auth.secret_name, auth.secret_key)
        if token is None:
            raise Failure(f"the token should be under {auth.secret_key} in Secret {auth.secret_name}: put it there")
        return token.strip()


def identify(word: str, cluster_name: str | None, *, jobs: bool = False) -> Manifest | str:
    """What NAME and --cluster-name stand for: a manifest, or just a name."""
    if manifests.is_path(word):
        return manifests.load(word, cluster_name, jobs=jobs)
    if re.match("rayjobs?/", word) and not jobs:
        raise Failure(f"this verb takes a cluster, and {word} is a job: `rayctl list` shows its cluster", exit_code=2)
    if cluster_name:
        raise Failure(f"--cluster-name is for a manifest, and there is no file {word}: give only one name", exit_code=2)
    return manifests.checked_name(word.rpartition("/")[2])


@asynccontextmanager
async def open_target(
    place: Place, word: str, cluster_name: str | None, *, jobs: bool = False
) -> AsyncIterator[Target]:
    found = identify(word, cluster_name, jobs=jobs)
    manifest, name = (None, found) if isinstance(found, str) else (found, found.only_cluster()["metadata"]["name"])
    async with connect(replace(place, namespace=manifest.namespace(place.namespace)) if manifest else place) as opened:
        await opened.require_our_crd()
        yield Target(opened, name, manifest)
