"""The wait for the former GCS, which a socket plays. tests/alone/test_standby.py has it with Ray."""

import asyncio
import socket

import pytest

from ray_operator.programs.standby import former_gcs


@pytest.fixture
def gcs():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def test_the_wait_lasts_until_it_has_ended(gcs, monkeypatch):
    monkeypatch.setattr(former_gcs, "PING_SECONDS", 3600)

    async def scenario():
        waiting = asyncio.ensure_future(former_gcs.await_its_end(*gcs.getsockname()))
        connection, _ = await asyncio.to_thread(gcs.accept)
        with connection:
            connection.sendall(b"gRPC's greeting")
            assert not (await asyncio.wait([waiting], timeout=0.2))[0]
        assert (await asyncio.wait([waiting], timeout=30))[0]

    asyncio.run(scenario())


@pytest.mark.parametrize("is_frozen", [False, True])
def test_one_that_is_gone_or_frozen_does_not_hold_up_the_takeover(gcs, is_frozen, monkeypatch):
    monkeypatch.setattr(former_gcs, "PING_SECONDS", 0.1 if is_frozen else 3600)
    address = gcs.getsockname()
    if not is_frozen:
        gcs.close()
    assert asyncio.run(asyncio.wait_for(former_gcs.await_its_end(*address), 30)) is None
