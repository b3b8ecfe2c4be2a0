"""A socket plays the former GCS. tests/long/head/test_standby_head.py has the wait and the pause with Ray."""

import asyncio
import socket
from types import SimpleNamespace

import pytest

from ray_operator.programs.standby import one_gcs
from ray_operator.programs.standby.protocol import Head, Timings


@pytest.fixture
def gcs():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def test_the_wait_lasts_until_it_has_ended(gcs, monkeypatch):
    monkeypatch.setattr(one_gcs, "PING_SECONDS", 3600)

    async def scenario():
        waiting = asyncio.ensure_future(one_gcs.await_former_gcs(*gcs.getsockname()))
        connection, _ = await asyncio.to_thread(gcs.accept)
        with connection:
            connection.sendall(b"gRPC's greeting")
            assert not (await asyncio.wait([waiting], timeout=0.2))[0]
        assert (await asyncio.wait([waiting], timeout=30))[0]

    asyncio.run(scenario())


@pytest.mark.parametrize("is_frozen", [False, True])
def test_one_that_is_gone_or_frozen_does_not_hold_up_the_takeover(gcs, is_frozen, monkeypatch):
    monkeypatch.setattr(one_gcs, "PING_SECONDS", 0.1 if is_frozen else 3600)
    address = gcs.getsockname()
    if not is_frozen:
        gcs.close()
    assert asyncio.run(asyncio.wait_for(one_gcs.await_former_gcs(*address), 30)) is None


@pytest.mark.parametrize(
    ("unheard", "alone", "is_paused"),
    [(1.9, False, False), (2, False, True), (9.9, False, True), (10, False, False), (3, True, False)],
)
def test_the_pause_lasts_from_before_a_takeover_until_the_workers_have_left(unheard, alone, is_paused):
    head = Head(SimpleNamespace(now=lambda: unheard), "first", "first", Timings(3, 2, 1), is_first=True)
    head.alone = alone
    assert one_gcs.must_pause_gcs(head) == is_paused
