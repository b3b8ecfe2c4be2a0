"""The hang-up after Ray's lookup, on a real Redis. tests/e2e/test_cluster.py has it with Ray itself."""

import threading

import pytest

from ray_operator.programs.store import session_lookup
from ray_operator.programs.store.connection import Redis, StateError
from tests.support import eventually
from tests.support.local_redis import LocalRedis

FIELD = b"@namespace_session:session_name"


@pytest.fixture
def gcs(monkeypatch):
    """The IDs of the GCS's processes."""
    found = []
    monkeypatch.setattr(session_lookup, "gcs_processes", lambda: found)
    return found


@pytest.fixture(params=["", "a password"])
def watcher(request, tmp_path, monkeypatch, gcs):
    with LocalRedis(tmp_path) as servers:
        address = servers.start(f'requirepass "{request.param}"')
        for name, value in {
            "RAY_REDIS_ADDRESS": address,
            "REDIS_USERNAME": "",
            "REDIS_PASSWORD": request.param,
        }.items():
            monkeypatch.setenv(name, value)
        Redis().call(b"HSET", b"RAYdefault@KV", FIELD, b"session_1")
        thread = threading.Thread(target=session_lookup.hang_up_after_lookup, args=[int(address.partition(":")[2])])
        thread.start()
        eventually(is_watched)
        yield thread


def is_watched():
    return b"cmd=monitor" in Redis().call(b"CLIENT", b"LIST")


def test_the_lookup_gets_its_answer_and_only_its_connection_is_closed(watcher):
    other, ray = Redis(), Redis(timeout=30)
    other.run(
        [b"HGET", b"RAYdefault@KV", b"package"], [b"HSET", b"RAYdefault@KV", b"note", b'x] "HGET" "" "session_name']
    )
    assert ray.call(b"HGET", b"RAYdefault@KV", FIELD) == b"session_1"
    with pytest.raises(StateError, match="closed the connection"):
        ray.reply()
    watcher.join()
    assert other.call(b"PING") == b"PONG"
    eventually(lambda: not is_watched())


def test_the_gcs_keeps_its_connection_when_it_asks_the_same(watcher, gcs):
    gcs.append(1)
    connection = Redis()
    connection.call(b"HGET", b"RAYdefault@KV", FIELD)
    watcher.join()
    assert connection.call(b"PING") == b"PONG"
    eventually(lambda: not is_watched())
