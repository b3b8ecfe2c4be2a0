"""rayctl submit."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from ray_operator.cli.flags import TIMEOUT_SECONDS, InScreen, InTmux, Ports, Start, Stop, Timeout, parse_ports
from ray_operator.cli.lazy import lazy_imports
from ray_operator.cli.options import Multiplexer, RunOptions, at_most_one
from ray_operator.cli.verb import cluster_verb

with lazy_imports(globals()):
    import asyncio

    from ray_operator.cli.cluster.target import Target
    from ray_operator.cli.head import job_package, jobs
    from ray_operator.cli.head.api import head_api
    from ray_operator.cli.head.job_package import Package
    from ray_operator.cli.head.sessions import Sessions
    from ray_operator.cli.head.start_stop import prepared_head
    from ray_operator.cli.output import terminal
    from ray_operator.cli.output.terminal import log


@cluster_verb("submit")
async def command(
    target: Target,
    script: Annotated[Path, typer.Argument(metavar="SCRIPT", help="A Python script, or a .sh one for bash.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- ARGS]", help="The script's arguments.")] = None,
    working_dir: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Upload this folder too, and run the script in it.")
    ] = None,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Print the job's ID, and return.")] = False,
    start: Start = False,
    stop: Stop = False,
    port_forward: Ports = None,
    tmux: InTmux = False,
    screen: InScreen = False,
    timeout: Timeout = TIMEOUT_SECONDS,
) -> int:
    """Run a script as a Ray job, stream its log, and exit with its code."""
    at_most_one(no_wait=no_wait, stop=stop)
    at_most_one(no_wait=no_wait, port_forward=port_forward)
    multiplexer, options = Multiplexer.chosen(tmux, screen), RunOptions(start, stop, parse_ports(port_forward), timeout)
    package = job_package.pack(script, working_dir)
    return await submit(target, package, arguments or [], options, multiplexer, wait=not no_wait)


async def submit(
    target: Target,
    package: Package,
    arguments: list[str],
    options: RunOptions,
    multiplexer: Multiplexer | None,
    *,
    wait: bool,
) -> int:
    async with prepared_head(target, options) as head, head_api(target) as api:
        sessions = await Sessions.on(target, head, multiplexer) if multiplexer else None
        job = jobs.Job(target, api, jobs.new_id())
        try:
            await job.start(package, arguments)
            log.info("Job %s is submitted to %s.", job.id, target.name)
            if sessions:
                name = await sessions.detach(["ray", "job", "logs", "--follow", job.id])
                terminal.show(f"Its log is in {multiplexer}. To rejoin: {sessions.how_to_rejoin(name)}")
                if not options.needs_rayctl_to_stay:
                    return 0
                log.info("Waiting for it to end.")
                return job.exit_code(await job.outcome())
            if wait:
                return await job.follow()
        except asyncio.CancelledError:
            if not options.stop:
                log.warning("job %s goes on running, if Ray had accepted it", job.id)
                for line in job.how_to_go_on():
                    terminal.err.print(terminal.plain(line), soft_wrap=True)
            raise
        terminal.show(job.id)
        for line in job.how_to_go_on():
            log.info(line)
        return 0
