"""Runs the protocol in a head's pod. It prints one line when Ray may start, and its end ends the container."""

from __future__ import annotations

import asyncio
import contextlib
import http.client
import json
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from ray_operator.programs.container import ask_dashboard, gcs_processes, signal_gcs
from ray_operator.programs.standby.api import Api, say
from ray_operator.programs.standby.link import BROKEN, Stream, close, dial, greet, join, shared_key, tls_context
from ray_operator.programs.standby.one_gcs import await_former_gcs, must_pause_gcs
from ray_operator.programs.standby.protocol import BEAT_SECONDS, Head, Timings
from ray_operator.programs.standby.surroundings import GREETING_SECONDS, LOOPBACK, PodSurroundings
from ray_operator.programs.store.session_lookup import hang_up_after_lookup

NAME_VARIABLE, ADDRESS_VARIABLE = "RAY_OPERATOR_POD_NAME", "RAY_OPERATOR_POD_IP"
READY_PATH, LIVE_PATH = "/ready", "/live"
_LABEL_SECONDS = 5
_START_SECONDS = 3600  # for Ray to open its agent's port
_LAST_WORDS_SECONDS = 10


class Supervisor:
    def __init__(self, settings: dict[str, Any]) -> None:
        name, self.address = os.environ[NAME_VARIABLE], os.environ[ADDRESS_VARIABLE]
        self.settings, self.world = settings, PodSurroundings(settings)
        timings = Timings(*settings["timings"])
        self.head = Head(self.world, name, self.address, timings, is_first=name == settings["pods"][0])
        self.starting_until = float("inf")
        self.has_paused_gcs = False

    async def run(self) -> None:
        await asyncio.start_server(self.answer_probe, None, self.settings["probePort"], reuse_address=True)
        say("This head stands by.")
        await self.head.stand_by()
        say(f"This head is active, in term {self.head.term}.")
        self.starting_until = time.monotonic() + _START_SECONDS
        servers = await self.open_ports()
        guard = asyncio.ensure_future(self.keep_one_gcs())
        duties = [asyncio.ensure_future(each) for each in (self.head.lead(), self.watch_gcs(), self.keep_labels())]
        done, going = await asyncio.wait(duties, return_when=asyncio.FIRST_COMPLETED)
        signal_gcs(signal.SIGKILL)
        self.head.alone = False
        for each in (guard, *going):
            each.cancel()
        for server in servers:
            server.close()
        self.world.drop_link()
        ended = done.pop()
        if error := ended.exception():
            say(f"This head stops, as it has lost its Redis: {error!r}" if isinstance(error, BROKEN) else repr(error))
        elif ended is duties[0]:
            say("The other head has taken over.")
        else:
            await asyncio.sleep(_LAST_WORDS_SECONDS)  # `ray start` says why its GCS ended, and ends the container

    async def open_ports(self) -> list[asyncio.Server]:
        await self.world.redis("CONFIG SET repl-diskless-sync-delay 0")
        threading.Thread(target=hang_up_after_lookup, args=[self.settings["redisPort"]], daemon=True).start()
        relay = await asyncio.start_server(self.relay, LOOPBACK, self.settings["relayPort"])
        context = tls_context(server=True)
        return [relay, await asyncio.start_server(self.admit, self.address, self.settings["linkPort"], ssl=context)]

    async def keep_one_gcs(self) -> None:
        """Lets Ray start after the former GCS, and pauses ours while there may be a later one."""
        if self.head.former_address:
            await await_former_gcs(self.head.former_address, self.settings["gcsPort"])
        print(flush=True)
        while True:
            if must_pause_gcs(self.head) != self.has_paused_gcs:
                self.has_paused_gcs = not self.has_paused_gcs
                signal_gcs(signal.SIGSTOP if self.has_paused_gcs else signal.SIGCONT)
            await asyncio.sleep(BEAT_SECONDS)

    async def relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Ray's way to Redis. A reply passes only once it is confirmed."""
        with contextlib.suppress(*BROKEN), contextlib.closing(writer):
            await join(Stream(reader, writer), await self.world.dial_redis(), self.head.confirm)

    async def admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        standby = Stream(reader, writer)
        with contextlib.suppress(*BROKEN):
            greeting = greet(standby, shared_key(), self.world.subject(self.head.term), leads=True)
            await asyncio.wait_for(greeting, GREETING_SECONDS)
            redis = await self.world.dial_redis()
            if self.head.alone:
                return self.world.open_link(redis, standby)
            close(redis)
        return close(standby)

    async def watch_gcs(self) -> None:
        """Beats until the GCS has ended, or has been stopped for too long while a standby could take over."""
        found: list[int] = []
        running_at = time.monotonic()
        while True:
            await asyncio.gather(self.head.beat(), asyncio.sleep(BEAT_SECONDS))
            found = found or gcs_processes()
            state = _state(found[0]) if found else "R"
            if state != "T" or self.head.alone or self.has_paused_gcs:
                running_at = time.monotonic()
            if state == "Z" or time.monotonic() - running_at > self.head.timings.takeover:
                return say("This head stops, as its GCS no longer runs.")

    async def keep_labels(self) -> None:
        """They are checked again and again, since a write of the last holder can arrive late."""
        api = Api(self.settings)

        def label() -> bool:
            record = api.read()
            return bool(record and record.holder == self.head.name and api.label_pods(self.head.name))

        while True:
            is_done = await asyncio.get_running_loop().run_in_executor(None, label)
            await asyncio.sleep(_LABEL_SECONDS if is_done else self.head.timings.retry)

    async def answer_probe(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(*BROKEN, asyncio.LimitOverrunError), contextlib.closing(writer):
            request = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), GREETING_SECONDS)
            passes = await (self.is_ready() if request.startswith(f"GET {READY_PATH}".encode()) else self.is_live())
            writer.write(b"HTTP/1.0 200 OK\r\n\r\n" if passes else b"HTTP/1.0 503 Service Unavailable\r\n\r\n")

    async def is_ready(self) -> bool:
        """A standby is ready while it could take over, and the active head while Ray is."""
        if not self.head.term:
            return self.head.in_sync and self.world.is_linked()
        port, path = self.settings["readiness"]
        try:
            loop = asyncio.get_running_loop()
            return (await loop.run_in_executor(None, ask_dashboard, self.address, port, path, 10))[0] == 200
        except (OSError, http.client.HTTPException):
            return False

    async def is_live(self) -> bool:
        """The agent's port closes when the raylet exits."""
        try:
            close(await dial(self.address, self.settings["agentPort"]))
        except OSError:
            return time.monotonic() < self.starting_until
        if self.head.term:
            self.starting_until = 0
        return True


def _state(pid: int) -> str:
    """The kernel's letter: T for a stopped process, and Z for one that has ended."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (OSError, IndexError):
        return "Z"


async def supervise(settings: dict[str, Any]) -> None:
    await Supervisor(settings).run()
    os._exit(0)  # without waiting for a thread that calls the API server


if __name__ == "__main__":
    asyncio.run(supervise(json.loads(sys.argv[1])))
