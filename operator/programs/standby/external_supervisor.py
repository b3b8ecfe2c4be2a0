"""The supervisor of a head whose Redis is external. Its arguments are its settings, and `ray start` with its flags."""

from __future__ import annotations

import asyncio
import json
import os
import sys
import time
from functools import partial
from typing import Any

from ray_operator.programs.standby.external_head import ExternalHead
from ray_operator.programs.standby.fenced_relay import relay_through
from ray_operator.programs.standby.supervisor import Supervisor
from ray_operator.programs.standby.surroundings import LOOPBACK
from ray_operator.programs.store.connection import StateError, is_in_the_pod
from ray_operator.programs.store.fence import UnfitRedis
from ray_operator.programs.store.lock_key import adopt_login

_IMPORT_SECONDS = 600  # for warm_ray.py to come to its reading


class ExternalSupervisor(Supervisor):
    head: ExternalHead

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(settings)
        usual = self.head
        self.head = ExternalHead(self.world, usual.name, usual.address, usual.timings, is_first=usual.is_first)

    async def open_ports(self) -> list[asyncio.Server]:
        fence = partial(self.head.in_turn, self.head.fence.run)
        return [await asyncio.start_server(partial(relay_through, fence), LOOPBACK, self.settings["relayPort"])]

    async def watch_gcs(self) -> None:
        await super().watch_gcs()
        await self.head.resign()

    async def is_ready(self) -> bool:
        return await super().is_ready() if self.head.term else self.head.in_sync and self.head.hears_the_other()


async def supervise_externally(settings: dict[str, Any]) -> None:
    try:
        supervisor = ExternalSupervisor(settings)
        if is_in_the_pod(os.environ["RAY_REDIS_ADDRESS"], supervisor.address):
            raise UnfitRedis("a standby head can't be used with a Redis in the head's own pod: both need the same one")
        await supervisor.run()
    except (UnfitRedis, OSError, StateError, ValueError) as error:
        # warm_ray.py fails with this line, which makes it the container's last words.
        print(f"Error: this head can't use its Redis: {error}", flush=True)
        time.sleep(_IMPORT_SECONDS)  # noqa: ASYNC251
    os._exit(0)  # without waiting for a thread that calls the API server or Redis


if __name__ == "__main__":
    adopt_login(sys.argv[2:])
    asyncio.run(supervise_externally(json.loads(sys.argv[1])))
