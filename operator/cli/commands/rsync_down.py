"""rayctl rsync-down."""

from __future__ import annotations

from typing import IO

from ray_operator.cli.flags import Destination, Source
from ray_operator.cli.lazy import lazy_imports
from ray_operator.cli.verb import cluster_verb

with lazy_imports(globals()):
    from ray_operator.cli.cluster.target import Target
    from ray_operator.cli.head import copying
    from ray_operator.cli.in_pod import transfer
    from ray_operator.cli.in_pod.transfer import Tally


@cluster_verb("rsync-down", "rsync_down")
async def command(target: Target, source: Source, destination: Destination) -> None:
    """Copy a file or folder from the head."""
    await download(target, source, destination)


async def download(target: Target, source: str, destination: str) -> None:
    def receive(_: IO[bytes], from_pod: IO[bytes], tally: Tally) -> None:
        transfer.receive(from_pod, destination, transfer.top_name(source), tally, outward_links=False)

    copying.require_paths(source, destination, local=False)
    await copying.copy(target, [await target.head()], ["send", source], receive, "from")
