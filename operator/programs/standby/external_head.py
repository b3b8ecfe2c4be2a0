"""The protocol over an external Redis. Both heads have the same state, so either may take over at any time."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ray_operator.programs.container import UID_VARIABLE
from ray_operator.programs.standby.beats import ACTIVE_ROLE, STANDBY_ROLE, Beats
from ray_operator.programs.standby.protocol import BEAT_SECONDS, Head, Record, Timings
from ray_operator.programs.standby.surroundings import PodSurroundings
from ray_operator.programs.store.connection import StateError
from ray_operator.programs.store.fence import Fence, term_in
from ray_operator.programs.store.lock_key import STILL_LOCKED, WAIT_SECONDS

_STANDBY_IS_THERE = "external"  # as the Lease's mark


class ExternalHead(Head):
    world: PodSurroundings
    fence: Fence  # once it holds the Lease

    def __init__(self, world: PodSurroundings, name: str, address: str, timings: Timings, *, is_first: bool) -> None:
        super().__init__(world, name, address, timings, is_first=is_first)
        self.beats = Beats("{namespace}/{lease}".format(**world.settings))
        self.beat_thread, self.fence_thread = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.seen_term = 0

    async def stand_by(self) -> None:
        """Returns once this head has both the Lease and the lock."""
        await _until_one_ends(self._keep_beating(), self._take_over())

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.gather(self.beat(), asyncio.sleep(BEAT_SECONDS))

    async def _take_over(self) -> None:
        while True:
            record = await self.world.read()
            if record and self._may_take(record) and await self.world.swap(self._as_holder(record, record.term + 1)):
                break
            await self.world.wait(self.timings.retry)
        self.term, self.alone, self.former_address = record.term + 1, True, record.address
        give_up = time.monotonic() + WAIT_SECONDS
        self.fence = await self.in_turn(Fence, os.environ[UID_VARIABLE].encode(), self._pair(), self.term)
        while not await self.in_turn(self.fence.take):
            if time.monotonic() > give_up:
                raise StateError(STILL_LOCKED)
            await asyncio.sleep(BEAT_SECONDS)

    def _may_take(self, record: Record) -> bool:
        beats, self.in_sync = self.beats, bool(record.mark)
        if record.term != self.seen_term:  # a new holder gets its full time
            self.seen_term, beats.silence = record.term, 0.0
        if not beats.role:
            return False
        if not record.holder:  # a head with the lock has had a Lease before, and may be about to write it again
            return self.is_first and (not beats.lock or self._is_silent())
        has_left = term_in(beats.released, self._pair()) == record.term
        return record.holder == self.name or record.switch or has_left or self._is_silent()

    def _pair(self) -> bytes:
        """Terms can be compared only within one Lease."""
        return self.world.api.lease_uid.encode()

    def _is_silent(self) -> bool:
        return self.beats.silence >= self.timings.takeover

    def hears_the_other(self) -> bool:
        return self.beats.has_heard and self.beats.silence < self.timings.release

    def unheard(self) -> float:
        """Without its Redis, a head can't tell whether it is alone."""
        return self.world.now() - self.acknowledged_at

    async def beat(self) -> None:
        def news() -> object:
            return self.beats.role, self.beats.lock, self.hears_the_other(), self._is_silent()

        before, role = news(), ACTIVE_ROLE if self.term else STANDBY_ROLE
        await asyncio.get_running_loop().run_in_executor(self.beat_thread, self.beats.beat, role)
        if self.beats.role:  # Redis has answered, so the standby can hear us
            self.acknowledged_at = self.world.now()
        if news() != before:
            self.world.link_changed.set()

    async def lead(self) -> None:
        """Returns once another head holds the Lease, and raises if the lock is lost."""
        await _until_one_ends(self._keep_lease(), self._keep_lock())

    async def _keep_lease(self) -> None:
        while True:
            record = await self.world.read()
            if record and record.holder and (record.holder, record.term) != (self.name, self.term):
                return
            self.alone = not self.hears_the_other()
            mark = "" if self.alone else _STANDBY_IS_THERE
            if record and (not record.holder or record.mark != mark):
                await self.world.swap(self._as_holder(record, self.term)._replace(mark=mark))
            await self.world.wait(self.timings.retry)

    async def _keep_lock(self) -> None:
        while True:
            await self.in_turn(self.fence.renew)
            await asyncio.sleep(2)

    async def resign(self) -> None:
        """Spares the standby its wait."""
        with contextlib.suppress(OSError, StateError, asyncio.TimeoutError):
            await asyncio.wait_for(self.in_turn(self.fence.release), 1)

    async def in_turn(self, call: Callable[..., Any], *arguments: object) -> Any:
        """For all calls of the fence."""
        return await asyncio.get_running_loop().run_in_executor(self.fence_thread, call, *arguments)


async def _until_one_ends(*duties: Any) -> None:
    tasks = [asyncio.ensure_future(each) for each in duties]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
