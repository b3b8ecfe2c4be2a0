"""rayctl list."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated

import typer

from ray_operator.cli.errors import Failure
from ray_operator.cli.flags import Output, Watch
from ray_operator.cli.lazy import lazy_imports
from ray_operator.cli.options import Format, Place, at_most_one
from ray_operator.cli.verb import verb

with lazy_imports(globals()):
    from rich.console import Group, RenderableType

    from ray_operator.api.model import Json
    from ray_operator.cli.cluster.connection import INSTALL, Connection, connect
    from ray_operator.cli.cluster.target import status_of
    from ray_operator.cli.output.terminal import age, plain, state, table
    from ray_operator.cli.output.watching import present
    from ray_operator.kube.kinds import RAY_CLUSTER, RAY_JOB, Kind


@verb("list")
async def command(
    place: Place,
    all_namespaces: Annotated[bool, typer.Option("--all-namespaces", "-A", help="In every namespace.")] = False,
    watch: Watch = False,
    output: Output = None,
) -> None:
    """List RayClusters and RayJobs."""
    at_most_one(all_namespaces=all_namespaces, namespace=place.namespace)
    await list_all(place, output, all_namespaces=all_namespaces, watch=watch)


async def served_kinds(connection: Connection) -> list[Kind]:
    """Those with a CRD, be it ours or KubeRay's."""
    return [kind for kind in (RAY_CLUSTER, RAY_JOB) if await connection.client.crd_is_ours(kind) is not None]


async def list_all(place: Place, output: Format | None, *, all_namespaces: bool, watch: bool) -> None:
    async with connect(place) as connection:
        namespace = None if all_namespaces else connection.namespace
        kinds = await served_kinds(connection)
        if not kinds:
            raise Failure(f"this Kubernetes cluster has no RayCluster CRD: {INSTALL}")

        async def look() -> Json:
            items = [item for kind in kinds for item in await connection.client.list(kind, namespace)]
            for item in items:
                item["metadata"].pop("managedFields", None)
            return {"apiVersion": "v1", "kind": "List", "items": items}

        await present(look, lambda listing: _screen(listing["items"], namespace), output, watch=watch)


def _screen(items: list[Json], namespace: str | None) -> RenderableType:
    parts: list[RenderableType] = []
    for kind, headings, columns in (
        (RAY_CLUSTER, ("CLUSTER", "STATE", "WORKERS", "CPUS", "MEMORY", "GPUS", "AGE", "REASON"), _cluster),
        (RAY_JOB, ("RAYJOB", "STATE", "JOB", "CLUSTER", "AGE", "REASON"), _job),
    ):
        skipped = 1 if namespace else 0
        rows = [
            (each["metadata"]["namespace"], *columns(each))[skipped:] for each in items if each["kind"] == kind.name
        ]
        if rows:
            parts += ["", table(("NAMESPACE", *headings)[skipped:], rows)]
    where = f"namespace {namespace}" if namespace else "any namespace"
    return Group(*parts[1:]) if parts else plain(f"There is no Ray cluster or job in {where}. `rayctl up` starts one.")


def _age(item: Json) -> str:
    return age(datetime.fromisoformat(item["metadata"]["creationTimestamp"]))


def _cluster(item: Json) -> tuple[object, ...]:
    status = status_of(item)
    workers = f"{status.ready_worker_replicas or 0}/{status.desired_worker_replicas or 0}"
    totals = (amount or 0 for amount in (status.desired_cpu, status.desired_memory, status.desired_gpu))
    reason = status.reason if "status" in item else "No operator has reported on it."
    return item["metadata"]["name"], state(status.state or "unknown"), workers, *totals, _age(item), reason


def _job(item: Json) -> tuple[object, ...]:
    status = item.get("status", {})
    phase = status.get("jobDeploymentStatus") or "unknown"
    reason = "" if phase in ("Running", "Complete") else status.get("message", "").partition("\n")[0]
    job = state(status["jobStatus"]) if status.get("jobStatus") else "-"
    return item["metadata"]["name"], state(phase), job, status.get("rayClusterName") or "-", _age(item), reason
