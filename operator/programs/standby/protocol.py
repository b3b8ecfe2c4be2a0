"""Decides which of two heads runs Ray. It does no input or output of its own, so a simulation can drive it too."""

from __future__ import annotations

from typing import NamedTuple, Protocol

BEAT_SECONDS = 0.25


class Timings(NamedTuple):
    takeover: float  # of silence, until the standby takes over
    release: float  # of silence, until the active head goes on alone
    retry: float  # between reads of the Lease


class Record(NamedTuple):
    """What the Lease says."""

    version: str = ""
    holder: str = ""
    term: int = 0
    address: str = ""  # the holder's
    mark: str = ""  # a store that has this has every confirmed write; empty while the holder is alone
    switch: bool = False  # the standby is asked to take over


class Surroundings(Protocol):
    """A head's clock, Lease and store, and its link to the other head."""

    def now(self) -> float: ...

    async def wait(self, seconds: float) -> None:
        """It ends early if the link opens or closes."""

    async def read(self) -> Record | None:
        """None if the API server does not tell."""

    async def swap(self, record: Record) -> bool:
        """Writes the Lease if it still has the record's version. After a False, the write may yet arrive."""

    async def stored_mark(self) -> str | None:
        """None while the store does not answer."""

    async def store_new_mark(self) -> str: ...

    async def follow(self, record: Record) -> None:
        """Makes the store a copy of the holder's, over a new link unless one of that term is open."""

    async def stop_following(self) -> bool:
        """Once it has returned True, the store acknowledges nothing more, and has saved all that it did acknowledge."""

    def silence(self) -> float:
        """For how long the holder has sent nothing. It is endless once the holder has closed the link."""

    def is_linked(self) -> bool: ...

    def drop_link(self) -> None: ...

    async def replicated(self, seconds: float) -> bool:
        """Whether the linked store acknowledges, in this time, all that was written before the call."""


class Head:
    def __init__(self, world: Surroundings, name: str, address: str, timings: Timings, *, is_first: bool) -> None:
        self.world, self.name, self.address, self.timings, self.is_first = world, name, address, timings, is_first
        self.term = 0  # until it holds the Lease
        self.alone = False  # no standby can take over. Only then may writes pass unreplicated, or a new link open.
        self.in_sync = False  # as a standby
        self.acknowledged_at = 0.0
        self.former_address = ""  # of the head that it took the Lease from

    async def stand_by(self) -> None:
        """Returns once this head holds the Lease."""
        while True:
            record = await self.world.read()
            mark = await self.world.stored_mark()
            if record and mark is not None and await self._consider(record, mark):
                self.term, self.alone, self.former_address = record.term + 1, True, record.address
                return
            left = self.timings.takeover - self.world.silence()
            await self.world.wait(min(left, self.timings.retry) if left > 0 else self.timings.retry)

    async def _consider(self, record: Record, mark: str) -> bool:
        is_complete = self.in_sync = bool(mark) and mark == record.mark
        is_silent = self.world.silence() >= self.timings.takeover
        if not record.holder:  # a store with a mark has had a Lease before, whose holder may be about to write it again
            return self.is_first and (not mark or is_silent) and await self._take(record)
        if record.holder == self.name:
            if is_complete or not record.mark:
                return await self._take(record)
            if not record.switch:  # our store is lost, and the standby's is not
                await self.world.swap(record._replace(switch=True))
        elif is_complete:
            return (is_silent or record.switch) and await self._take(record)
        elif not record.mark:
            await self.world.follow(record)
        elif record.switch:  # ours is lost too, so the holder need not wait for us
            await self.world.swap(record._replace(mark="", switch=False))
        return False

    async def _take(self, record: Record) -> bool:
        return await self.world.stop_following() and await self.world.swap(self._as_holder(record, record.term + 1))

    def _as_holder(self, record: Record, term: int) -> Record:
        return Record(record.version, self.name, term, self.address)

    async def lead(self) -> None:
        """Keeps the Lease true to the standby's state. Returns once another head holds it."""
        mark = ""
        while True:
            record = await self.world.read()
            if record and record.holder and (record.holder, record.term) != (self.name, self.term):
                self.alone = False
                return
            is_silent = self.world.now() - self.acknowledged_at >= self.timings.release
            if record and (not record.holder or (not self.alone and (is_silent or record.mark != mark))):
                await self._go_on_alone(record)
            elif record and self.alone and self.world.is_linked() and await self._replicated(self.timings.release):
                mark = await self._take_on_standby(record)
            await self.world.wait(self._pause() if record else self.timings.retry)

    async def _go_on_alone(self, record: Record) -> None:
        if await self.world.swap(self._as_holder(record, self.term)):
            self.world.drop_link()
            self.alone = True

    async def _take_on_standby(self, record: Record) -> str:
        self.alone = False
        mark = await self.world.store_new_mark()
        if await self._replicated(self.timings.release):
            await self.world.swap(record._replace(mark=mark, switch=False))
        return mark

    def _pause(self) -> float:
        """Short if the standby may be taking over, since Ray's clients stay with this head until it ends."""
        if self.alone:
            return self.timings.retry
        left = self.acknowledged_at + self.timings.release - self.world.now() if self.world.is_linked() else 0
        return min(max(left, BEAT_SECONDS / 2), self.timings.retry)

    async def confirm(self) -> None:
        """Returns once no head can take over without what the store has now. A head that has lost never returns."""
        while not self.alone and not await self._replicated(BEAT_SECONDS):
            pass

    def unheard(self) -> float:
        """For how long a standby that could take over may have heard nothing from this head."""
        return 0 if self.alone else self.world.now() - self.acknowledged_at

    async def beat(self) -> None:
        """Lets each head hear the other."""
        await self._replicated(BEAT_SECONDS)

    async def _replicated(self, seconds: float) -> bool:
        if has_arrived := await self.world.replicated(seconds):
            self.acknowledged_at = self.world.now()
        return has_arrived
