"""However many jobs a head has, it is asked once a round."""

import asyncio
from collections import Counter

import pytest

from ray_operator.runtime.dashboard import DashboardError
from ray_operator.runtime.job_watch import JobWatch, RoundsByHead
from tests.support.pretend.virtual_time import elapsed, simulate


class Head:
    def __init__(self, count, list_seconds=0.01, listing=None):
        self.jobs = {f"job-{number}": "RUNNING" for number in range(count)}
        self.list_seconds, self.listing, self.calls = list_seconds, listing, Counter()

    async def rows(self, resource, *filters):
        self.calls["list"] += 1
        await asyncio.sleep(self.list_seconds)
        if isinstance(self.listing, Exception):
            raise self.listing
        unwanted = [value for _, _, value in filters]
        rows = [{"submission_id": name, "status": now} for name, now in self.jobs.items() if now not in unwanted]
        return self.listing or rows

    async def get(self, path):
        self.calls["look"] += 1
        await asyncio.sleep(0.001)
        if (name := path.rpartition("/")[2]) not in self.jobs:
            raise DashboardError("it does not exist", 404)
        return {"status": self.jobs[name]}

    def redact(self, text):
        return text


def watch(head, change, pause=1):
    """Changes the head after 10 s, and returns when each watch noticed, over 20 s."""
    noticed, rounds = {}, RoundsByHead()

    async def follow(name):
        look = JobWatch("head", name, "", lambda _: pause)
        while (record := await look(head, rounds)) and record.status == "RUNNING":
            pass
        noticed[name] = elapsed()

    async def run():
        tasks = []
        for name in list(head.jobs):
            tasks.append(asyncio.create_task(follow(name)))
            await asyncio.sleep(0.007)
        await asyncio.sleep(10 - elapsed())
        change(head.jobs)
        await asyncio.sleep(10)
        for task in tasks:
            task.cancel()

    simulate(run())
    return noticed


def end_first(jobs):
    jobs["job-0"] = "SUCCEEDED"


@pytest.mark.parametrize("change", [end_first, lambda jobs: jobs.pop("job-0")])
def test_a_hundred_jobs_cost_one_request_a_second(change):
    noticed = watch(head := Head(100), change)
    assert noticed.keys() == {"job-0"} and noticed["job-0"] < 11.1
    assert head.calls["list"] <= 20 and head.calls["look"] == 101


def test_a_lone_job_needs_no_list():
    assert watch(head := Head(1), end_first, pause=0.2)["job-0"] < 10.3
    assert head.calls["list"] == 0


def test_a_head_with_a_long_history_is_spared_the_list():
    assert watch(head := Head(3, list_seconds=3), end_first)["job-0"] < 11.1
    assert head.calls["list"] == 1


@pytest.mark.parametrize("listing", [DashboardError("no such route", 404), [{"odd": 1}], [None]])
def test_a_list_that_fails_hides_no_end(listing):
    noticed = watch(Head(3, listing=listing), end_first)
    assert noticed.keys() == {"job-0"} and noticed["job-0"] < 11.1
