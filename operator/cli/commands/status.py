"""rayctl status."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ray_operator.cli.flags import Output, Watch
from ray_operator.cli.lazy import lazy_imports
from ray_operator.cli.options import Format
from ray_operator.cli.verb import cluster_verb

with lazy_imports(globals()):
    from rich.console import Group, RenderableType
    from rich.text import Text

    from ray_operator.cli.cluster.target import Target
    from ray_operator.cli.head import overview
    from ray_operator.cli.head.overview import Node, Overview
    from ray_operator.cli.output.terminal import age, count, plain, size, state, table
    from ray_operator.cli.output.watching import present

_MOST_ROWS = 20
_LONGEST_ENTRYPOINT = 60


@cluster_verb("status")
async def command(target: Target, watch: Watch = False, output: Output = None) -> None:
    """Show a cluster on one screen: head, Redis, workers, demand, jobs and problems."""
    await status(target, output, watch=watch)


async def status(target: Target, output: Format | None, *, watch: bool) -> None:
    await present(lambda: overview.gather(target), screen, output, watch=watch)


def screen(view: Overview) -> RenderableType:
    parts: list[RenderableType] = [*_summary(view)]
    for section in _groups, _workers, _jobs, _problems:
        if content := [*section(view)]:
            parts += ["", *content]
    return Group(*parts)


def _line(label: str, *parts: str | Text) -> Text:
    return Text.assemble((f"{label:8}", "bold"), *(part if isinstance(part, Text) else plain(part) for part in parts))


def _summary(view: Overview) -> Iterator[Text]:
    traits = [
        *([f"Ray {view.ray_version}"] if view.ray_version else []),
        *(["token required" if view.auth == "token" else "no token required"] if view.auth else []),
        *(["autoscaling"] if view.autoscaling else []),
    ]
    yield _line(
        "Cluster", f"{view.name} in namespace {view.namespace}: ", state(view.state), *(f", {t}" for t in traits)
    )
    if view.reason:
        yield _line("", view.reason)
    if head := view.head:
        facts = [head.ip, f"up {age(head.created)}", count(head.restarts, "restart") if head.restarts else ""]
        yield _line("Head", f"{head.pod}: ", state(head.state), *(f", {fact}" for fact in facts if fact))
    if redis := view.redis:
        written = f"last write to disk {age(redis.last_write)} ago" if redis.last_write else "writes to disk succeed"
        outcome = written if redis.writes_succeed else plain("its last write to disk failed", "red")
        yield _line(
            "Redis", f"{size(redis.memory_bytes)} in memory, ", outcome, "" if redis.on_volume else ", no volume"
        )
    if view.demand is not None:
        for index, demand in enumerate(view.demand[:_MOST_ROWS] or ["none is waiting"]):
            yield _line("" if index else "Demand", demand)


def _limited(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[RenderableType]:
    if rows:
        yield table(headings, rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        yield plain(f"and {len(rows) - _MOST_ROWS} more: -o yaml has them all")


def _groups(view: Overview) -> Iterator[RenderableType]:
    rows = [
        (
            each.group_name,
            f"{each.ready_replicas}/{each.desired_replicas}",
            each.updated_replicas,
            each.draining_replicas,
        )
        for each in view.groups
    ]
    yield from _limited(("GROUP", "READY", "UPDATED", "DRAINING"), rows)
    yield from (plain(each.message, "yellow") for each in view.groups if each.message not in ("", view.reason))


def _workers(view: Overview) -> Iterator[RenderableType]:
    gpus = any(node.use and node.use.gpus for node in view.workers)
    headings = ("WORKER", "STATE", "CPUS", *(["GPUS"] if gpus else []), "TASKS", "ACTORS", "MEMORY", "OBJECTS")

    def row(node: Node) -> Sequence[object]:
        if (use := node.use) is None:
            return node.pod, state(node.state), *"-" * (len(headings) - 2)
        shares = use.cpus or "-", *([use.gpus or "-"] if gpus else [])
        memory = size(use.memory_bytes) if use.memory_bytes else "-"
        return node.pod, state(node.state), *shares, use.tasks, use.actors, memory, size(use.object_store_bytes)

    unready_first = sorted(view.workers, key=lambda node: node.state == "ready")
    yield from _limited(headings, [row(node) for node in unready_first])


def _jobs(view: Overview) -> Iterator[RenderableType]:
    def short(text: str) -> str:
        words = " ".join(text.split())
        return words if len(words) <= _LONGEST_ENTRYPOINT else f"{words[: _LONGEST_ENTRYPOINT - 3]}..."

    rows = [(job.id, state(job.status), age(job.started), short(job.entrypoint)) for job in view.jobs or []]
    yield from _limited(("JOB", "STATUS", "AGE", "ENTRYPOINT"), rows)


def _problems(view: Overview) -> Iterator[RenderableType]:
    yield from _limited(
        ("AGE", "OF", "PROBLEM"), [(age(each.time), each.subject, each.message) for each in view.problems]
    )
    yield from (plain(note, "yellow") for note in view.notes)
