"""rayctl logs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated

import typer

from ray_operator.cli.errors import Failure
from ray_operator.cli.flags import AnyName, ClusterName
from ray_operator.cli.lazy import lazy_imports
from ray_operator.cli.naming import KINDS
from ray_operator.cli.options import Place, at_most_one
from ray_operator.cli.verb import verb

with lazy_imports(globals()):
    import asyncio

    import msgspec

    from ray_operator.api.model import Json
    from ray_operator.cli import in_pod
    from ray_operator.cli.cluster import kubectl
    from ray_operator.cli.cluster.target import Target, is_head, open_target
    from ray_operator.cli.head.api import head_api
    from ray_operator.cli.head.jobs import POLL_SECONDS, Job
    from ray_operator.cli.in_pod import serve_logs
    from ray_operator.cli.kinds import steps
    from ray_operator.cli.kinds.owner import owner_of
    from ray_operator.cli.output import terminal
    from ray_operator.cli.output.terminal import log
    from ray_operator.kube.kinds import JOB, POD, RAY_CLUSTER, RAY_JOB
    from ray_operator.kube.objects import Pod

_SERVE_LOGS = "/tmp/ray/session_latest/logs/serve"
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
    serve: bool = False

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
    name: AnyName,
    job: Annotated[str | None, typer.Option(metavar="ID", help="The log of this Ray job.")] = None,
    pod: Annotated[str | None, typer.Option(help="The log of this pod, in place of the head's.")] = None,
    all_nodes: Annotated[bool, typer.Option("--all-nodes", help="The logs of the head and every worker.")] = False,
    container: Annotated[
        str | None, typer.Option("--container", "-c", help="A container other than Ray's, such as redis.")
    ] = None,
    previous: Annotated[bool, typer.Option("--previous", help="The container's log before its last restart.")] = False,
    tail: Annotated[int | None, typer.Option(min=0, max=10**9, metavar="N", help="Only the last N lines.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing, and exit with a job's code.")] = False,
    serve: Annotated[
        bool, typer.Option("--serve", help="Those of Serve's controller and replicas, as for a service.")
    ] = False,
    cluster_name: ClusterName = None,
) -> int:
    """Print the log of the head, a worker, a Ray job, a RayJob or a service."""
    at_most_one(job=job, pod=pod, all_nodes=all_nodes)
    at_most_one(job=job, serve=serve, container=container)
    at_most_one(job=job, serve=serve, previous=previous)
    selection = Selection(job, pod, all_nodes, container, previous, tail, follow, serve)
    return await logs(place, name, cluster_name, selection)


async def logs(place: Place, word: str, cluster_name: str | None, selection: Selection) -> int:
    async with open_target(place, word, cluster_name, kinds=KINDS) as target:
        if selection.job or selection.about_pods or selection.serve or target.kind != RAY_JOB:
            if target.kind != RAY_CLUSTER and not (selection.job or selection.container or selection.previous):
                selection = replace(selection, serve=selection.serve or owner_of(target.kind).logs_are_serves)
            cluster = await steps.cluster_of(target)
            of_cluster = _of_job if selection.job else _of_serve if selection.serve else _of_pods
            return await of_cluster(cluster, selection)
        return await _of_ray_job(target, selection)


async def _of_serve(target: Target, selection: Selection) -> int:
    pods = [pod for pod in await target.every_node() if selection.pod in (None, pod.name)]
    if not pods:
        raise Failure(f"{target.name} has no started pod {selection.pod}: see `{target.command('status')}`")
    _refuse_too_many(pods, selection)
    tail, mode = -1 if selection.tail is None else selection.tail, "follow" if selection.follow else "once"
    program = in_pod.command(serve_logs, _SERVE_LOGS, str(tail), mode)
    flags = ["--stdin"] if selection.follow else []
    return await kubectl.side_by_side(target.connection, pods, lambda pod: kubectl.execution(pod, program, *flags))


def _refuse_too_many(pods: list[Pod], selection: Selection) -> None:
    if selection.follow and len(pods) > kubectl.AT_ONCE:
        raise Failure(f"--follow takes up to {kubectl.AT_ONCE} pods, and there are {len(pods)}: give --pod")


async def _of_ray_job(target: Target, selection: Selection) -> int:
    said = ""
    while True:
        job = await target.get()
        status = job.get("status", {})
        phase = status.get("jobDeploymentStatus")
        if pod := await _pod_with_output(target, job):
            code = await kubectl.stream(target.connection, selection.arguments(pod))
            return code or (await _outcome(target) if selection.follow else 0)
        cluster = Target(target.connection, status.get("rayClusterName") or target.name)
        has_pod = job["spec"].get("submissionMode") in ("K8sJobMode", "SidecarMode")
        if status.get("jobStatus") and not (has_pod and phase == "Running") and await cluster.find():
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
    status = (await target.get())["status"]
    while status["jobDeploymentStatus"] == "Running":
        await asyncio.sleep(POLL_SECONDS)
        status = (await target.get())["status"]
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
        _refuse_too_many(pods, selection)
        return await kubectl.side_by_side(target.connection, pods, selection.arguments)
    for pod in pods:
        if pod.name == selection.pod or (not selection.pod and is_head(pod)):
            if not pod.spec.node_name:
                break
            return await kubectl.stream(target.connection, selection.arguments(pod))
    missing = f"no started pod {selection.pod}" if selection.pod else "no started head"
    raise Failure(f"{target.name} has {missing}: see `{target.command('status')}`")
