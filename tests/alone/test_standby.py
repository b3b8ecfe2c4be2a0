"""A standby head through a few faults. tests/long/head/test_standby_head.py has every kind."""

import pytest

from tests.support import dev_cluster
from tests.support.hazards.head_pair import HeadPair
from tests.support.kinds.rayclusters import event_messages

# With these, a machine that stalls causes no switch that the test does not expect.
PATIENT = {"activePassiveHead": {"enable": True, "leaseDurationSeconds": 10, "renewDeadlineSeconds": 8}}


def test_no_confirmed_key_is_lost_and_an_actor_keeps_its_count(kube, operator):
    if dev_cluster("route") != "native":
        pytest.skip("only a native cluster's API server is a process that the test can stop")
    pair = HeadPair(kube, operator, "pair")
    pair.start(pair.manifest(PATIENT))
    pair.settle()
    with pair.writing():
        operator.stop()
        pair.stop_api_server(seconds=12)
        pair.lose_node("cut")
        operator.start()
        pair.settle()
        pair.kill_gcs()
        pair.settle()
        with pair.telling_drivers():
            pair.switch()
    pair.assert_whole()
    assert event_messages(kube, "pair", "HeadSwitched")
