"""rayctl suspend."""

from __future__ import annotations

from ray_operator.cli.flags import TIMEOUT_SECONDS, NoWait, Timeout
from ray_operator.cli.lazy import lazy_imports
from ray_operator.cli.verb import cluster_verb

with lazy_imports(globals()):
    from ray_operator.cli.cluster import lifecycle
    from ray_operator.cli.cluster.target import Target


@cluster_verb("suspend")
async def command(target: Target, no_wait: NoWait = False, timeout: Timeout = TIMEOUT_SECONDS) -> None:
    """Remove all pods at once, and keep the head's state."""
    await lifecycle.suspend(target, None if no_wait else timeout)
