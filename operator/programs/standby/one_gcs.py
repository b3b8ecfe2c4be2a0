"""Keeps two GCSs from answering at once.

A new GCS tells every worker to subscribe again, and tells it once. A worker that is still connected to the former GCS
would subscribe there, and never again hear of a node's or an actor's death.
"""

from __future__ import annotations

import asyncio
import contextlib

from ray_operator.programs.standby.link import BROKEN, dial
from ray_operator.programs.standby.protocol import Head

PING_SECONDS = 5  # between a worker's pings of its GCS
_DIAL_SECONDS = 0.5  # a dead node never answers


async def await_former_gcs(address: str, port: int) -> None:
    """A frozen one does not end, but its workers give it up at most one ping after the standby has."""
    with contextlib.suppress(*BROKEN):
        gcs = await asyncio.wait_for(dial(address, port), _DIAL_SECONDS)
        with contextlib.closing(gcs.writer):
            await asyncio.wait_for(gcs.reader.read(), PING_SECONDS)


def must_pause_gcs(head: Head) -> bool:
    """Whether the standby may be taking over unseen, and workers may still be connected here.

    The pause ends by itself, since the cause can also be a dead standby while the API server is away.
    """
    return 0 <= head.unheard() - head.timings.release < PING_SECONDS + head.timings.takeover
