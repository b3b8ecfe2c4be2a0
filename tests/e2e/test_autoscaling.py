"""Ray's own autoscaler over Deployments. The tests share one cluster, and all but the last leave it empty."""

from contextlib import suppress

import pytest

from tests.support import CommandError, eventually, lean, ray_cluster, worker_group
from tests.support.drivers import BackgroundDriver, count_on, drive, kill_in, stop_counter
from tests.support.kinds.rayclusters import (
    event_messages,
    name_of,
    restarts,
    scale,
    set_field,
    touch_template,
    wait_condition,
)
from tests.support.policies.autoscaler_policy import autoscaler_policy
from tests.support.watching import watching

NAME = "auto"


@pytest.fixture(scope="module", autouse=True)
def cluster(kube, wait_ready):
    groups = [worker_group("plain", 0), worker_group("special", 0, resources={"CPU": 0, "special": 1})]
    options = {"idleTimeoutSeconds": 5, "env": [{"name": "AUTOSCALER_UPDATE_INTERVAL_S", "value": "1"}]}
    manifest = ray_cluster(NAME, workerGroupSpecs=groups, enableInTreeAutoscaling=True, autoscalerOptions=options)
    with autoscaler_policy(kube):
        kube.apply(lean(manifest))
        wait_ready(NAME)
        yield


def counts(cluster):
    return tuple(group["replicas"] for group in cluster["spec"]["workerGroupSpecs"])


def wait_workers(kube, plain):
    def settled():
        pods = kube.list("pods", f"ray.io/cluster={NAME},ray.io/node-type=worker")
        assert (counts(kube.get("raycluster", NAME)), len(pods)) == ((plain, 0), plain)
        return True

    eventually(settled, 180)


def hold_cpus(kube, count):
    """Asks for this many CPUs, and returns once the cluster has them."""
    source = f"""
        from ray.autoscaler.sdk import request_resources
        request_resources(num_cpus={count})
        until(lambda: ray.cluster_resources().get("CPU", 0) >= {count})
        print(0)
    """
    drive(kube, NAME, source)


DEMANDS = {
    "tasks": ("ray.get(ray.remote(num_cpus=1)(here).remote())", (1, 0)),
    "a placement group": ('group = ray.util.placement_group([{"CPU": 1}]); assert group.wait(180)', (1, 0)),
    "request_resources": (
        "from ray.autoscaler.sdk import request_resources; request_resources(num_cpus=1); "
        'until(lambda: ray.cluster_resources().get("CPU")); request_resources(num_cpus=0)',
        (1, 0),
    ),
    "an actor with a custom resource": (
        'actor = Counter.options(resources={"special": 1}).remote(); ray.get(actor.add.remote())',
        (0, 1),
    ),
}


@pytest.mark.parametrize("demand", DEMANDS)
def test_demand_grows_only_its_group_from_zero_and_it_returns(kube, tmp_path, demand):
    source, grown = DEMANDS[demand]
    with watching(kube, tmp_path, "raycluster", NAME) as states:
        drive(kube, NAME, f"{source}; print(0)")
        wait_workers(kube, 0)
    assert set(map(counts, states)) == {(0, 0), grown}


def test_a_failed_worker_is_deleted_and_the_autoscaler_goes_on(kube):
    hold_cpus(kube, 1)
    (failed,) = map(name_of, kube.workers(NAME))
    # Otherwise the autoscaler can have the pod removed while the kubelet is still stopping it.
    kube.patch("raycluster", NAME, {"metadata": {"annotations": {"ray.io/paused": "true"}}})
    kube.patch("pod", failed, {"spec": {"activeDeadlineSeconds": 1}})  # the kubelet leaves it Failed, as if evicted
    eventually(lambda: kube.get("pod", failed)["status"]["phase"] == "Failed")
    kube.patch("raycluster", NAME, {"metadata": {"annotations": {"ray.io/paused": None}}})
    assert failed in eventually(lambda: event_messages(kube, NAME, "WorkerFailed"), 120)[0]
    hold_cpus(kube, 0)
    wait_workers(kube, 0)
    wait_condition(kube, NAME, "AutoscalerReady", "Running")


def test_demand_that_no_group_can_meet_shows_in_the_status(kube):
    source = "task = ray.remote(num_gpus=1)(here).remote(); started(); until(released); print(0)"
    driver = BackgroundDriver(kube, NAME, source)
    assert "GPU: 1" in wait_condition(kube, NAME, "DemandUnmet", "NoGroupFits")["message"]
    driver.release()
    driver.result()


def test_no_cycle_or_kubectl_scale_removes_a_stateful_actor_or_makes_an_extra_pod(
    kube, wait_ready, tmp_path, pytestconfig
):
    cycles = pytestconfig.getoption("autoscaler_cycles")
    source = 'print(ray.get(Counter.options(name="state", lifetime="detached", num_cpus=1).remote().add.remote()))'
    assert drive(kube, NAME, source) == 1
    (busy,) = map(name_of, kube.workers(NAME))
    with watching(kube, tmp_path, "pods", "--selector=ray.io/group=plain") as states:
        for _ in range(cycles):
            hold_cpus(kube, 3)
            hold_cpus(kube, 0)
            wait_workers(kube, 1)
    assert list(map(name_of, kube.workers(NAME))) == [busy]
    assert len(set(map(name_of, states))) == 1 + 2 * cycles
    assert count_on(kube, NAME, "state") == 2

    scale(kube, NAME, 0)
    assert wait_ready(NAME)["status"]["readyWorkerReplicas"] == 1
    assert count_on(kube, NAME, "state") == 3
    stop_counter(kube, NAME, "state")
    wait_workers(kube, 0)


def test_it_scales_after_a_head_restart_a_restart_in_place_and_during_a_rollout(kube, wait_ready, tmp_path):
    # Unlike a request for resources, an actor keeps its worker busy through the head's restart.
    drive(
        kube,
        NAME,
        'print(ray.get(Counter.options(name="busy", lifetime="detached", num_cpus=1).remote().add.remote()))',
    )
    with watching(kube, tmp_path, "raycluster", NAME) as states:
        kube.delete("pod", name_of(kube.head(NAME)))
        eventually(lambda: kube.get("raycluster", NAME)["status"]["phase"] != "ready")
        wait_ready(NAME)
        hold_cpus(kube, 2)
        wait_ready(NAME)
        stop_counter(kube, NAME, "busy")

        victim, before = restarts(kube.workers(NAME)).popitem()
        with suppress(CommandError):  # the container can end before kubectl exec does
            kill_in(kube, victim, r"\S*/raylet\0")
        eventually(lambda: restarts(kube.workers(NAME)).get(victim) != before)
        hold_cpus(kube, 2)
        wait_ready(NAME)
        wait_workers(kube, 2)
    assert max(map(counts, states)) == (2, 0)

    with watching(kube, tmp_path, "raycluster", NAME) as states:
        touch_template(kube, NAME, "workerGroupSpecs/0", "rolled")
        hold_cpus(kube, 3)
        wait_ready(NAME)
        wait_workers(kube, 3)
        touch_template(kube, NAME, "workerGroupSpecs/0", "rolled again")
        hold_cpus(kube, 0)
        wait_workers(kube, 0)
    assert max(map(counts, states)) == (3, 0)


def test_a_running_job_keeps_the_cluster_awake_and_an_idle_one_suspends_itself(kube, wait_ready):
    job = "python -c 'import os, time, ray; ray.init()\nwhile not os.path.exists(\"/tmp/end\"): time.sleep(0.2)'"
    source = f"""
        from ray.job_submission import JobSubmissionClient
        client = JobSubmissionClient()
        client.submit_job(entrypoint={job!r}, submission_id="awake")
        until(lambda: client.get_job_info("awake").driver_info)
        print(0)
    """
    drive(kube, NAME, source)
    head = name_of(kube.head(NAME))
    set_field(kube, NAME, "idleTerminationOptions", {"timeoutSeconds": 3})

    def rounds():
        return kube.logs(head, container="autoscaler").count("Fetched pod data")

    start = rounds()
    eventually(lambda: rounds() > start + 10)  # each takes over a second
    assert "idleSuspend" not in kube.get("raycluster", NAME)["spec"]

    kube.exec(head, "touch", "/tmp/end")
    assert "because it was idle" in wait_condition(kube, NAME, "Ready", "Suspended")["message"]
    kube.patch("raycluster", NAME, {"spec": {"idleSuspend": False, "idleTerminationOptions": None}})
    wait_ready(NAME)
    history = "from ray.job_submission import *; print(json.dumps(JobSubmissionClient().get_job_status('awake')))"
    assert drive(kube, NAME, history) == "SUCCEEDED"


def test_an_idle_cluster_can_delete_itself(kube):
    set_field(kube, NAME, "idleTerminationOptions", {"timeoutSeconds": 1, "policy": "Delete"})
    eventually(lambda: not kube.exists("raycluster", NAME), 120)
    eventually(lambda: "IdleDeleted" in {event["reason"] for event in kube.events(NAME)})  # it follows the deletion
