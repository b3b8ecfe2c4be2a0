"""Every way to disturb a RayService, under load. `make serve-load` runs it, and prints the counts."""

import os
import time

import pytest

from tests.support import serving

LONG_SECONDS = 40
KEPT_CLIENTS = 4
ROUNDS = range(1, int(os.environ.get("ROUNDS") or 1) + 1)

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def service(kube, operator):
    service = serving.EchoService(kube, operator)
    service.start()
    return service


def measure(service, scenario, title, **flags):
    """Returns the load, and its requests that failed."""
    service.wait_settled()
    began = time.monotonic()
    with service.load(**flags) as load:
        scenario(service, load)
        load.wait_for_more()
    seconds = time.monotonic() - began
    failures = load.finish()
    print(f"\n{title}, {seconds:.0f} s: {load.counts()}", *failures[:10], sep="\n  ", flush=True)
    return load, failures


@pytest.mark.parametrize("scenario", serving.SCENARIOS)
@pytest.mark.parametrize("number", ROUNDS)
def test_no_request_fails(service, scenario, number):
    load, failures = measure(service, scenario, f"{scenario.__name__} {number}", long=LONG_SECONDS)
    assert not failures
    assert {each.kind for each in load.requests} == {"short", "slow", "stream"}


@pytest.mark.parametrize("number", ROUNDS)
def test_an_upgrade_costs_a_kept_connection_at_most_one_request(service, number):
    """Such a client keeps the old cluster busy until its deadline."""
    usual = service.spec
    service.spec = usual | {"rayClusterDeletionTimeoutSeconds": 30}
    try:
        load, failures = measure(service, serving.upgrade, f"kept connections {number}", kept=KEPT_CLIENTS)
    finally:
        service.spec = usual
    switched, moved = (
        min(each.began for each in load.requests if (each.kind, each.outcome) == (kind, service.answer))
        for kind in ("short", "kept")
    )
    print(f"  they reached the new cluster {moved - switched:.0f} s after new connections did")
    assert all(each.kind == "kept" for each in failures)
    assert len(failures) <= KEPT_CLIENTS
