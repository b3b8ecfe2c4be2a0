"""rayctl's functions whose `options` were called `manner` or `visit`."""

from contextlib import AbstractAsyncContextManager

from ray_operator.api.model import Json
from ray_operator.cli.cluster import planning
from ray_operator.cli.cluster.planning import Plan, UpOptions
from ray_operator.cli.cluster.target import Target
from ray_operator.cli.commands.attach import attach as _attach
from ray_operator.cli.commands.exec import execute as _execute
from ray_operator.cli.commands.submit import submit as _submit
from ray_operator.cli.commands.up import up as _up
from ray_operator.cli.head.job_package import Package
from ray_operator.cli.head.start_stop import prepared_head
from ray_operator.cli.options import Multiplexer, Place, RunOptions, Sizing
from ray_operator.kube.objects import Pod


async def up(place: Place, word: str | None, cluster_name: str | None, flags: Sizing, manner: UpOptions) -> None:
    await _up(place, word, cluster_name, flags, manner)


async def plan(target: Target, written: Json | None, flags: Sizing, manner: UpOptions) -> Plan:
    return await planning.plan(target, written, flags, manner)


def visiting(target: Target, visit: RunOptions) -> AbstractAsyncContextManager[Pod]:
    return prepared_head(target, visit)


async def submit(
    target: Target,
    package: Package,
    arguments: list[str],
    visit: RunOptions,
    multiplexer: Multiplexer | None,
    *,
    wait: bool,
) -> int:
    return await _submit(target, package, arguments, visit, multiplexer, wait=wait)


async def execute(
    target: Target, command: list[str], visit: RunOptions, multiplexer: Multiplexer | None, *, all_nodes: bool
) -> int:
    return await _execute(target, command, visit, multiplexer, all_nodes=all_nodes)


async def attach(
    target: Target, visit: RunOptions, multiplexer: Multiplexer | None, session: str | None, *, new: bool
) -> int:
    return await _attach(target, visit, multiplexer, session, new=new)
