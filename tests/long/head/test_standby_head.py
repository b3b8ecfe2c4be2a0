"""A standby head through faults of every kind, planned restarts, and a busy machine: `make check-standby-head`.

STANDBY_FAULTS and STANDBY_BUSY_SECONDS set the sizes.
"""

import os
import random
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial

import pytest

from tests.support import eventually, run
from tests.support.drivers import BackgroundDriver, drive
from tests.support.hazards import nodes
from tests.support.hazards.head_pair import ON, PATIENCE, HeadPair
from tests.support.hazards.load import Load, start_client
from tests.support.kinds import serving
from tests.support.kinds.rayclusters import name_of, set_field, touch_template, uids, wait_condition
from tests.support.ray import wait_ready

FAULTS = int(os.environ.get("STANDBY_FAULTS", "30"))
BUSY_SECONDS = int(os.environ.get("STANDBY_BUSY_SECONDS", "1800"))
SWITCH = "gcsFaultToleranceOptions/activePassiveHead/enable"
# It tells when Serve's controller first answers from another process.
CONTROLLER_BACK = """
    def answer():
        try:
            return ray.get(ray.get_actor("SERVE_CONTROLLER_ACTOR", "serve").get_pid.remote(), timeout=1)
        except ray.exceptions.RayError:
            return None
    assert answer()
    started()
    until(released)
    until(answer)
    print(time.time())
"""
pytestmark = pytest.mark.timeout(3600 + BUSY_SECONDS)


@pytest.fixture
def pair(kube, operator, request):
    yield HeadPair(kube, operator, request.node.name.split("_")[1])
    kube.run("delete", "rayservices,rayjobs,rayclusters", "--all")
    eventually(lambda: not kube.list("pods", "ray.io/cluster"), PATIENCE)


def rayctl(pair, verb, *arguments):
    return run("rayctl", verb, *arguments, "--namespace", pair.kube.namespace, timeout=2 * PATIENCE)


def test_faults_of_mixed_kinds_lose_no_confirmed_key(pair):
    pair.start(pair.manifest())
    names = "kill_gcs", "kill_redis", "delete_pod", "freeze", "stop_api_server", "switch", "cut_briefly"
    kinds = {name: getattr(pair, name) for name in (*names, "cut_standby_without_api")}
    kinds |= {f"{how}_node": partial(pair.lose_node, how) for how in ("stop", "cut")}
    order = random.Random(0)
    faults = [name for _ in range(FAULTS) for name in order.sample(sorted(kinds), len(kinds))][:FAULTS]
    with pair.writing():
        for name in faults:
            pair.refresh_standby()
            with pair.telling_drivers():
                began = time.time()
                kinds[name]()
            print(f"{name}: writes waited for {pair.longest_stall(began):.1f} s", flush=True)
    print(f"{pair.confirmed} keys were confirmed")
    pair.assert_whole()


def test_planned_changes_keep_the_state_and_the_workers(pair, kube):
    pair.start(pair.manifest({"activePassiveHead": {"enable": False}}))
    with pair.writing():
        rayctl(pair, "up", pair.name, "--standby", "--yes")
        pair.settle()
        old = uids(kube.list("pods", "ray.io/head-seat"))
        with pair.switching():
            touch_template(kube, pair.name, "headGroupSpec", "edited")
        pair.settle()
        assert pair.active == f"{pair.name}-head-b-0"
        assert not old & uids(kube.list("pods", "ray.io/head-seat"))
        set_field(kube, pair.name, SWITCH, False)
        eventually(lambda: not kube.list("pods", "ray.io/head-seat") and not pair.has_lease, PATIENCE)
        wait_ready(kube, pair.name, PATIENCE)
        pair.await_writes()
    pair.assert_whole()


def test_drain_of_the_active_heads_node_is_a_switch(pair, kube):
    pair.start(pair.manifest())
    pair.settle()
    with pair.writing():
        began = time.time()
        try:
            with pair.switching():
                ours = f"--pod-selector=ray.io/cluster={pair.name}"
                run("kubectl", "drain", pair.doomed, ours, "--delete-emptydir-data", timeout=PATIENCE)
            print(f"writes waited for {pair.longest_stall(began):.1f} s")
            wait_condition(kube, pair.name, "StandbyReady", "StandbyUnavailable")
        finally:
            run("kubectl", "uncordon", pair.doomed)
        pair.settle()
    pair.assert_whole()


def test_suspension_and_a_backup_keep_what_the_second_head_wrote(pair, kube, tmp_path):
    put = 'ray.experimental.internal_kv._internal_kv_put("word", "kept"); print(0)'
    get = 'print(json.dumps(ray.experimental.internal_kv._internal_kv_get("word").decode()))'
    kube.apply(pair.manifest(workers=0, tlsOptions={"enabled": True}))
    rayctl(pair, "failover", pair.name)
    drive(kube, pair.name, put)
    rayctl(pair, "suspend", pair.name, "--yes")
    rayctl(pair, "resume", pair.name)
    pair.settle()
    assert drive(kube, pair.name, get) == "kept"
    rayctl(pair, "backup", pair.name, tmp_path / "backup")
    rayctl(pair, "down", pair.name, "--yes")
    rayctl(pair, "restore", tmp_path / "backup")
    pair.settle()
    assert drive(kube, pair.name, get) == "kept"


def test_autoscaling_goes_on_under_the_other_head(pair, kube):
    kube.apply(pair.manifest(workers=0, enableInTreeAutoscaling=True))
    rayctl(pair, "failover", pair.name)
    assert drive(kube, pair.name, "print(ray.get(ray.remote(num_cpus=1)(lambda: 7).remote()))") == 7
    assert len(kube.workers(pair.name)) == 1
    pair.settle()


def test_job_with_its_driver_on_a_worker_goes_on(pair, kube):
    script = (
        "import os, ray, time; ray.init(); open('/tmp/began', 'w')\nwhile not os.path.exists('/tmp/go'): time.sleep(1)"
    )
    script += "\nprint(ray.get(ray.remote(num_cpus=0)(lambda: 7).remote()))"
    spec = {"entrypoint": f'python -c "{script}"', "entrypointNumCpus": 0.5, "rayClusterSpec": pair.manifest()["spec"]}
    kube.apply({"apiVersion": "ray.io/v1", "kind": "RayJob", "metadata": {"name": "job"}, "spec": spec})
    pair.name = eventually(lambda: kube.get("rayjob", "job")["status"]["rayClusterName"])
    worker = name_of(eventually(lambda: kube.workers(pair.name))[0])
    eventually(lambda: kube.exec(worker, "ls", "/tmp/began"), PATIENCE)
    pair.settle()
    rayctl(pair, "failover", pair.name)
    kube.exec(worker, "touch", "/tmp/go")
    status = eventually(lambda: (found := kube.get("rayjob", "job")["status"]).get("endTime") and found, PATIENCE)
    assert (status["jobStatus"], status["rayClusterName"]) == ("SUCCEEDED", pair.name)


def test_service_under_load_fails_no_request_when_its_heads_node_dies(pair, kube):
    kube.apply(serving.CODE)
    with pair.safe_node_alone():
        start_client(kube)
    kube.apply(serving.ray_service("echo", serving.with_code(pair.manifest()), serving.serve_config(1)))
    eventually(lambda: kube.get("rayservice", "echo")["status"]["state"] == "ready", serving.PATIENCE)
    pair.name = kube.get("rayservice", "echo")["status"]["activeServiceStatus"]["rayClusterName"]
    pair.settle()
    if kube.get("pod", pair.active)["spec"]["nodeName"] != pair.doomed:
        rayctl(pair, "failover", pair.name)
        pair.settle()
    eventually(lambda: kube.get("rayservice", "echo")["status"]["state"] == "ready", serving.PATIENCE)
    watcher = BackgroundDriver(kube, pair.name, CONTROLLER_BACK, name_of(kube.workers(pair.name)[0]))
    with Load(kube, "http://echo-serve-svc:8000/", rate=10) as load:
        began = time.time()
        with nodes.lost(kube, pair.doomed, "stop"):
            watcher.release()
            seconds = watcher.result() - began
            load.wait_for_more()
    failed = load.finish()
    print(f"{load.counts()}; the controller was back after {seconds:.1f} s")
    assert failed == []
    assert seconds <= 15


def test_busy_cores_cause_no_failover(pair, kube):
    pair.start(pair.manifest(ON))
    pair.settle()
    term = pair.term
    with pair.writing(), ExitStack() as spinners:
        for _ in range(2 * os.cpu_count()):
            spinner = spinners.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            spinners.callback(spinner.kill)
        time.sleep(BUSY_SECONDS)  # the length of the load
    assert pair.term == term
    wait_condition(kube, pair.name, "StandbyReady", "InSync")
    pair.assert_whole()
