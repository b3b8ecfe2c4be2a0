"""Follows all the jobs of one head with one request a round. A job is asked about alone only when it has changed."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakValueDictionary

from ray_operator.api.rayjob.status import ENDED_IN_RAY
from ray_operator.runtime import jobs
from ray_operator.runtime.dashboard import Dashboard, DashboardError
from ray_operator.runtime.jobs import JobRecord

# Ray reads every job that it ever had for a list. Where that costs it more than a look at each of ours, we take those.
_ONE_LOOK_SECONDS = 0.02
_SHORT_LIST_SECONDS = 0.5
_LIST_AGAIN_SECONDS = 60

Statuses = dict[str, str]  # of the jobs that have not ended, by ID


class _Rounds:
    def __init__(self) -> None:
        self._waiting: list[asyncio.Future[Statuses]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._calling: asyncio.Task[None] | None = None
        self._list_from = 0.0

    async def next(self, dashboard: Dashboard, within: float) -> Statuses:
        """Empty if each job is to be looked at alone."""
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Statuses] = loop.create_future()
        self._waiting.append(answer)
        if self._timer is None or loop.time() + within < self._timer.when():
            if self._timer:
                self._timer.cancel()
            self._timer = loop.call_later(within, self._begin, dashboard)
        return await answer

    def _begin(self, dashboard: Dashboard) -> None:
        if self._calling and not self._calling.done():  # a newcomer joins the round that is under way
            self._timer = None
        else:
            self._timer, self._calling = None, asyncio.create_task(self._call(dashboard))

    async def _call(self, dashboard: Dashboard) -> None:
        statuses: Statuses = {}
        try:
            count = sum(not answer.done() for answer in self._waiting)
            if count > 1 and time.monotonic() >= self._list_from:
                statuses = await self._list(dashboard, max(count * _ONE_LOOK_SECONDS, _SHORT_LIST_SECONDS))
        finally:
            waiting, self._waiting = self._waiting, []
            for answer in waiting:
                if not answer.done():
                    answer.set_result(statuses)

    async def _list(self, dashboard: Dashboard, worth: float) -> Statuses:
        began, statuses = time.monotonic(), {}
        with suppress(DashboardError, KeyError, TypeError):  # each job's own look then finds what is wrong
            rows = await dashboard.rows("jobs", *(("status", "!=", status) for status in ENDED_IN_RAY))
            statuses = {row["submission_id"]: row["status"] for row in rows}
        if (took := time.monotonic() - began) > worth:
            self._list_from = time.monotonic() + min(took * 10, _LIST_AGAIN_SECONDS)
        return statuses


class RoundsByHead(WeakValueDictionary[str, _Rounds]):
    """What all watches share. A head's rounds last as long as a watch uses them."""


@dataclass
class JobWatch:
    """Called again and again, it gives the job's record: at once the first time, and then after each round."""

    head: str  # the ID of its container
    job_id: str
    ray_version: str
    pause: Callable[[float], float]  # the longest wait for a round, from the seconds that it has watched
    _began: float = 0
    _rounds: _Rounds | None = None
    _last: JobRecord | None = None

    async def __call__(self, dashboard: Dashboard, shared: RoundsByHead) -> JobRecord | None:
        last, self._last = self._last, None
        if self._rounds is None:
            self._rounds = shared.setdefault(self.head, _Rounds())
            self._began = time.monotonic()
        else:
            statuses = await self._rounds.next(dashboard, self.pause(time.monotonic() - self._began))
            if last and (last.ended or statuses.get(self.job_id) == last.status):
                self._last = last
                return last
        record = await jobs.look_up(dashboard, self.job_id)
        self._last = record and await jobs.completed(dashboard, self.job_id, self.ray_version, record)
        return self._last
