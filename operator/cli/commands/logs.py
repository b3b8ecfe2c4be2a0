"""rayctl logs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated

import typer

from ray_operator.cli.completion import cluster_names
from ray_operator.cli.errors import Failure
from ray_operator.cli.flags import ClusterName
from ray_operator.cli.lazy import lazy_imports
from ray_operator.cli.options import Place, at_most_one
from ray_operator.cli.verb import verb

with lazy_imports(globals()):
    import asyncio

    import msgspec

    from ray_operator.api.model import Json
    from ray_operator.cli.cluster import kubectl
    from ray_operator.cli.cluster.target import Target, is_head, open_target
    from ray_operator.cli.head.api import head_api
    from ray_operator.cli.head.jobs import POLL_SECONDS, Job
    from ray_operator.cli.output import terminal
    from ray_operator.cli.output.terminal import log
    from ray_operator.kube.kinds import JOB, POD, RAY_JOB
    from ray_operator.kube.objects import Pod

_OVER = ("Complete", "Failed", "ValidationFailed")


@dataclass(frozen=True)
class Selection:
    job: str | None
    pod: str | None
    all_nodes: bool
    container: str | None
    previous: bool
    tail: int | None
    follow: bool

    @property
    def about_pods(self) -> bool:
        return bool(self.pod or self.all_nodes or self.container or self.previous)

    def arguments(self, pod: Pod) -> list[str]:
        switches = {"--previous": self.previous, "--follow": self.follow, f"--tail={self.tail}": self.tail is not None}
        container = self.container or pod.spec.containers[0].name
        return ["logs", pod.name, f"--container={container}", *(flag for flag, given in switches.items() if given)]


@verb("logs")
async def command(
    place: Place,
    name: Annotated[
        str,
        typer.Argument(metavar="NAME", help="A cluster, a RayJob, or its manifest.", autocompletion=cluster_names),
    ],
    job: Annotated[str | None, typer.Option(metavar="ID", help="The log of this Ray job.")] = None,
    pod: Annotated[str | None, typer.Option(help="The log of this pod, in place of the head's.")] = None,
    all_nodes: Annotated[bool, typer.Option("--all-nodes", help="The logs of the head and every worker.")] = False,
    container: Annotated[
        str | None, typer.Option("--container", "-c", help="A container other than Ray's, such as redis.")
    ] = None,
    previous: Annotated[bool, typer.Option("--previous", help="The container's log before its last restart.")] = False,
    tail: Annotated[int | None, typer.Option(min=0, max=10**9, metavar="N", help="Only the last N lines.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing, and exit with a job's code.")] = False,
    cluster_name: ClusterName = None,
) -> int:
    """Print the log of the head, a worker, a Ray job or a RayJob."""
    at_most_one(job=job, pod=pod, all_nodes=all_nodes)
    at_most_one(job=job, container=container)
    at_most_one(job=job, previous=previous)
    return await logs(place, name, cluster_name, Selection(job, pod, all_nodes, container, previous, tail, follow))


async def logs(place: Place, word: str, cluster_name: str | None, selection: Selection) -> int:
    async with open_target(place, word, cluster_name, jobs=True) as target:
        if not await _is_ray_job(target, word):
            return await _of_cluster(target, selection)
        return await _of_ray_job(target, selection)


async def _is_ray_job(target: Target, word: str) -> bool:
    """Of a cluster and a job with one name, the bare name means the cluster."""
    if target.manifest:
        return bool(target.manifest.only_cluster()["kind"] == RAY_JOB.name)
    if "/" in word:
        return word.startswith("rayjob")
    return not await target.find() and bool(await target.client.get(RAY_JOB, target.namespace, target.name))


async def _of_cluster(target: Target, selection: Selection) -> int:
    return await (_of_job(target, selection) if selection.job else _of_pods(target, selection))


async def _of_ray_job(target: Target, selection: Selection) -> int:
    if selection.job or selection.about_pods:
        cluster = (await _ray_job(target)).get("status", {}).get("rayClusterName")
        if not cluster:
            raise Failure(f"RayJob {target.name} has no cluster now: see `rayctl list`")
        return await _of_cluster(Target(target.connection, cluster), selection)
    said = ""
    while True:
        job = await _ray_job(target)
        status = job.get("status", {})
        phase = status.get("jobDeploymentStatus")
        if pod := await _pod_with_output(target, job):
            code = await kubectl.stream(target.connection, selection.arguments(pod))
            return code or (await _outcome(target) if selection.follow else 0)
        cluster = Target(target.connection, status.get("rayClusterName") or target.name)
        in_pod = job["spec"].get("submissionMode") in ("K8sJobMode", "SidecarMode")
        if status.get("jobStatus") and not (in_pod and phase == "Running") and await cluster.find():
            return await _of_job(cluster, replace(selection, job=status["jobId"]))
        why = " ".join(filter(None, (phase or "unseen by an operator", status.get("message", "").partition("\n")[0])))
        if phase in _OVER:
            raise Failure(f"RayJob {target.name} has no log left ({why}): in K8sJobMode a pod keeps it")
        if not selection.follow:
            raise Failure(f"RayJob {target.name} has no log yet ({why}): --follow waits for it")
        if why != said:
            log.info("Waiting for its log: %s", why)
        said = why
        await asyncio.sleep(POLL_SECONDS)


async def _ray_job(target: Target) -> Json:
    if job := await target.client.get(RAY_JOB, target.namespace, target.name):
        return job
    raise Failure(f"there is no RayJob {target.name} in namespace {target.namespace}: see `rayctl list -A`")


async def _pod_with_output(target: Target, job: Json) -> Pod | None:
    """The newest started pod of the Job that has the RayJob's name."""
    child = await target.client.get(JOB, target.namespace, target.name)
    if not child or job["metadata"]["uid"] not in (
        each["uid"] for each in child["metadata"].get("ownerReferences", [])
    ):
        return None
    selector = f"batch.kubernetes.io/controller-uid={child['metadata']['uid']}"
    pods = msgspec.convert(await target.client.list(POD, target.namespace, labelSelector=selector), list[Pod])
    started = [pod for pod in pods if pod.status.phase != "Pending"]
    return max(started, key=lambda pod: str(pod.metadata.creation_timestamp), default=None)


async def _outcome(target: Target) -> int:
    status = (await _ray_job(target))["status"]
    while status["jobDeploymentStatus"] == "Running":
        await asyncio.sleep(POLL_SECONDS)
        status = (await _ray_job(target))["status"]
    if status["jobDeploymentStatus"] != "Complete":
        cause = status.get("message", "").partition("\n")[0]
        raise Failure(f"RayJob {target.name} is {status['jobDeploymentStatus']}: {cause}")
    return 0


async def _of_job(target: Target, selection: Selection) -> int:
    async with head_api(target) as api:
        job = Job(target, api, selection.job or "")
        await job.details()
        if selection.tail is not None or not selection.follow:
            text = await job.log_so_far()
            lines = text.splitlines(keepends=True)
            terminal.relay(text if selection.tail is None else "".join(lines[max(0, len(lines) - selection.tail) :]))
            job.printed = len(text)
        return await job.follow() if selection.follow else 0


async def _of_pods(target: Target, selection: Selection) -> int:
    await target.get()
    pods = await target.pods()
    if selection.all_nodes and pods:
        if selection.follow and len(pods) > kubectl.AT_ONCE:
            raise Failure(f"--follow takes up to {kubectl.AT_ONCE} pods, and there are {len(pods)}: give --pod")
        return await kubectl.side_by_side(target.connection, pods, selection.arguments)
    for pod in pods:
        if pod.name == selection.pod or (not selection.pod and is_head(pod)):
            if not pod.spec.node_name:
                break
            return await kubectl.stream(target.connection, selection.arguments(pod))
    missing = f"no started pod {selection.pod}" if selection.pod else "no started head"
    raise Failure(f"{target.name} has {missing}: see `{target.command('status')}`")
