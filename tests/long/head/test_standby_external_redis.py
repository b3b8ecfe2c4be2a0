"""A standby head over an external Redis: `make check-standby-external-redis`."""

import time
from functools import partial

import pytest

from tests.support import eventually, run
from tests.support.drivers import drive
from tests.support.hazards.head_pair import PATIENCE, HeadPair
from tests.support.kinds.rayclusters import set_field, wait_cause
from tests.support.ray import wait_ready

SWITCH = "gcsFaultToleranceOptions/activePassiveHead/enable"
pytestmark = pytest.mark.timeout(1800)


@pytest.fixture
def pair(kube, operator, request):
    yield HeadPair(kube, operator, request.node.name.split("_")[1])
    kube.run("delete", "rayclusters", "--all")
    eventually(lambda: not kube.list("pods", "ray.io/cluster"), PATIENCE)


def start_redis(pair, *flags):
    """On the node that no fault strikes. Returns the options that name it."""
    name, placed = f"{pair.name}-store", f'--overrides={{"spec": {{"nodeName": "{pair.safe}"}}}}'
    command = "redis-server", "--requirepass", "word", "--save", "", *flags
    pair.kube.run("run", name, "--image=redis:7", placed, "--command", "--", *command)
    pair.kube.run("expose", "pod", name, "--port=6379")
    return {"redisAddress": f"{name}:6379", "redisPassword": {"value": "word"}, "activePassiveHead": {"enable": True}}


def ask_redis(pair, *words):
    return pair.kube.exec(f"{pair.name}-store", "redis-cli", "--no-auth-warning", "-a", "word", *words).split()


def stall_redis(pair):
    """Neither head takes that for the other's silence."""
    term = pair.term
    ask_redis(pair, "client", "pause", "8000")
    ask_redis(pair, "ping")  # until the pause has ended
    pair.await_writes()
    pair.settle()
    assert pair.term == term


def test_faults_lose_no_confirmed_key(pair):
    pair.start(pair.manifest(start_redis(pair)))
    faults = {name: getattr(pair, name) for name in ("kill_gcs", "freeze", "stop_api_server", "switch", "delete_pod")}
    faults |= {"stall_redis": partial(stall_redis, pair), "cut_node": partial(pair.lose_node, "cut")}
    with pair.writing():
        for name, fault in faults.items():
            pair.refresh_standby()
            with pair.telling_drivers():
                began = time.time()
                fault()
            print(f"{name}: writes waited for {pair.longest_stall(began):.1f} s", flush=True)
        pair.settle()
    print(f"{pair.confirmed} keys were confirmed")
    pair.assert_whole()


def test_planned_changes_keep_the_state_until_the_cluster_is_deleted(pair, kube):
    pair.start(pair.manifest(start_redis(pair) | {"activePassiveHead": {"enable": False}}))
    with pair.writing():
        set_field(kube, pair.name, SWITCH, True)
        pair.settle()
        pair.switch()
        set_field(kube, pair.name, SWITCH, False)
        eventually(lambda: not kube.list("pods", "ray.io/head-seat") and not pair.has_lease, PATIENCE)
        wait_ready(kube, pair.name, PATIENCE)
        pair.await_writes()
    pair.assert_whole()

    set_field(kube, pair.name, SWITCH, True)
    pair.settle()
    kube.patch("raycluster", pair.name, {"spec": {"suspend": True}})
    wait_cause(kube, pair.name, "Suspended")
    kube.patch("raycluster", pair.name, {"spec": {"suspend": False}})
    pair.settle()
    first_key = 'print(int(ray.experimental.internal_kv._internal_kv_get("key-0", namespace="numbered")))'
    assert drive(kube, pair.name, first_key) == 0

    kube.run("delete", "raycluster", pair.name)
    assert ask_redis(pair, "keys", "*") == []


def test_uploads_and_a_backup_work_beside_the_relay(pair, kube, tmp_path):
    def rayctl(*arguments):
        return run("rayctl", *arguments, "--namespace", kube.namespace, timeout=2 * PATIENCE)

    upload = """
        import os, subprocess
        os.makedirs("/tmp/large")
        open("/tmp/large/data", "wb").write(os.urandom(50 * 2**20))
        subprocess.run("ray job submit --working-dir /tmp/large -- ls data".split(), check=True, stdout=2)
        ray.experimental.internal_kv._internal_kv_put("word", "kept")
        print(0)
    """
    get = 'print(json.dumps(ray.experimental.internal_kv._internal_kv_get("word").decode()))'
    kube.apply(pair.manifest(start_redis(pair), workers=0))
    pair.settle()
    term = pair.term
    drive(kube, pair.name, upload)
    assert pair.term == term
    rayctl("failover", pair.name)
    rayctl("backup", pair.name, tmp_path / "backup")
    rayctl("down", pair.name, "--yes")
    rayctl("restore", tmp_path / "backup")
    pair.settle()
    assert drive(kube, pair.name, get) == "kept"


def test_redirects_stop_the_head_and_the_status_says_why(pair, kube):
    kube.apply(pair.manifest(start_redis(pair, "--cluster-enabled", "yes"), workers=0))
    eventually(lambda: "can't be used with Redis Cluster" in str(kube.get("raycluster", pair.name)["status"]), PATIENCE)
