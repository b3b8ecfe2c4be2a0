"""The rows of docs/reference/ray-versions.md, on each older Ray. A version's tests share one cluster, in order.

Each manifest tells of its version in another way, as real ones do. `-k 2.40` runs one version.
"""

import pytest

from tests.support import dev_cluster, eventually, lean, lean_group, ray_cluster, rayctl, worker_group
from tests.support.drivers import BackgroundDriver, count_on, drive, start_counter
from tests.support.kinds.rayclusters import event_messages, name_of, restarts, scale, set_field, uids, wait_condition
from tests.support.kinds.rayjobs import job_output, ray_job, wait_job
from tests.support.kinds.serving import CODE, ray_service, serve_config, with_code

NAME = "old"
# The image's name, and rayVersion.
TOLD = {
    "2.9.3": ("rayproject/ray:2.9.3", "2.9.3"),
    "2.40.0": ("rayproject/ray:2.40.0", ""),
    "2.46.0": ("team/trainer:v1", "2.60.0"),
}
WHERE = "import ray; ray.init(); print('ran on', ray.get(ray.remote(lambda: ray.__version__).remote()))"


def older_than(version, minor):
    return int(version.split(".")[1]) < minor


def remove_everything(kube):
    kube.run("delete", "rayjobs,rayservices,rayclusters", "--all")
    eventually(lambda: not kube.list("pods,pvc", "ray.io/cluster"), 120)


@pytest.fixture(scope="module", params=TOLD)
def version(request, kube, operator):
    public = dev_cluster("load", f"ray:{request.param}")
    if (image := TOLD[request.param][0]) != public:
        dev_cluster("tag", public, image)
    yield request.param
    remove_everything(kube)


@pytest.fixture(scope="module")
def cluster(version, kube, wait_ready):
    image, declared = TOLD[version]
    # The autoscaler has to learn of this port, and of a group with neither flags nor limits.
    manifest = lean(ray_cluster(NAME, image=image, head_params={"port": "6380"}, rayVersion=declared))
    manifest["spec"]["workerGroupSpecs"][0]["labels"] = {"zone": "north"}
    special = lean_group(worker_group("special", 0, image=image, resources={"special": 1}))
    del special["rayStartParams"]
    special["template"]["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "50m", "memory": "400Mi"}}
    manifest["spec"]["workerGroupSpecs"].append(special)
    kube.apply(manifest)
    return wait_ready(NAME)


def ctl(kube, verb, *arguments, through=rayctl.call):
    return through(verb, "--namespace", kube.namespace, NAME, *map(str, arguments))


def test_it_starts_with_its_labels_and_says_what_its_version_costs(version, cluster, kube):
    assert cluster["status"]["head"]["rayVersion"] == version
    source = "print(json.dumps([node['Labels'].get('zone') for node in ray.nodes() if 'CPU' in node['Resources']]))"
    assert drive(kube, NAME, source) == ["north"]
    conditions = {each["type"]: each for each in cluster["status"]["conditions"]}
    assert conditions["Authenticated"]["reason"] == "RayTooOld"
    assert cluster["status"]["auth"]["mode"] == "disabled" and kube.exists("networkpolicy", f"{NAME}-no-token")
    assert f"Ray {version} is an older release: tokens need Ray 2.52" in conditions["RayCurrent"]["message"]


def test_a_rayjob_runs_from_the_head_or_from_a_worker(version, cluster, kube):
    kube.apply(ray_job("moved", "hostname", on=NAME, driverPlacement="Worker"))
    kube.apply(ray_job("job", f'python -c "{WHERE}"', on=NAME))
    wait_job(kube, "job", "Complete", timeout=90)
    assert f"ran on {version}" in job_output(kube, "job")
    wait_job(kube, "moved", "Complete", timeout=30)
    assert name_of(kube.workers(NAME)[0]) in job_output(kube, "moved")


def test_rayctl_submits_and_shows_the_status_and_logs(version, cluster, kube, tmp_path):
    (tmp_path / "where.py").write_text(WHERE)
    assert f"ran on {version}" in ctl(kube, "submit", tmp_path / "where.py").succeeded()
    screen = ctl(kube, "status").succeeded()
    assert f"Ray {version}" in screen
    assert "SUCCEEDED" in screen
    assert "/1" in screen.partition(name_of(kube.workers(NAME)[0]))[2].splitlines()[0]
    job = next(word for word in screen.split() if word.startswith("rayctl-"))
    assert f"ran on {version}" in ctl(kube, "logs", "--job", job).succeeded()
    assert "Ray runtime started" in ctl(kube, "logs", through=rayctl.run_program).succeeded()


def test_rayctl_backs_up_the_state_or_says_that_it_cannot(version, cluster, kube, tmp_path):
    outcome = ctl(kube, "backup", tmp_path / "saved")
    if older_than(version, 38):
        assert f"the state of Ray {version} can't be read" in outcome.failed()
        # This is how the clean-up of an external Redis knows that state.
        ask = "redis-cli", "-p", "16379", "hexists", "default", "default@KV:@namespace_session:session_name"
        assert kube.run("exec", name_of(kube.head(NAME)), "--container=redis", "--", *ask).strip() == "1"
    else:
        assert f"the state of Ray {version}" in outcome.succeeded()


def test_it_scales_the_idle_worker_goes_first_and_a_busy_one_drains(cluster, kube, wait_ready):
    scale(kube, NAME, 2)
    wait_ready(NAME)
    # Kubernetes by itself would remove the younger.
    idle, busy = map(name_of, sorted(kube.workers(NAME), key=lambda pod: pod["metadata"]["creationTimestamp"]))
    source = f"""
        @ray.remote(max_retries=0, scheduling_strategy=on("{busy}"))
        def work():
            pathlib.Path("/tmp/begun").touch()
            until(lambda: os.path.exists("/tmp/go"))
            return bytes(5_000_000)

        result = work.remote()
        from ray.util.state import list_tasks
        until(lambda: list_tasks(filters=[("state", "=", "RUNNING")]))
        started()
        ray.wait([result], fetch_local=False)
        time.sleep(3)  # a raylet that would not wait for its result has gone by now
        print(len(ray.get(result)))
    """
    driver = BackgroundDriver(kube, NAME, source)
    scale(kube, NAME, 1)
    eventually(lambda: not kube.exists("pod", idle))
    scale(kube, NAME, 0)
    draining = """
        from ray.core.generated import autoscaler_pb2 as pb
        gcs = ray._raylet.GcsClient(address=os.environ["RAY_ADDRESS"])
        states = lambda: pb.GetClusterStatusReply.FromString(gcs.get_cluster_status(10)).cluster_resource_state
        deadline = time.time() + 45
        until(lambda: time.time() > deadline or any(node.status == pb.DRAINING for node in states().node_states))
        print(json.dumps(time.time() < deadline))
    """
    assert drive(kube, NAME, draining)
    kube.exec(busy, "touch", "/tmp/go")
    assert driver.result() == 5_000_000
    eventually(lambda: not kube.exists("pod", busy))
    assert not event_messages(kube, NAME, "DrainDeadlineExceeded")


def restart_head(kube, wait_ready, cause):
    old = uids([kube.head(NAME)])
    cause()
    eventually(lambda: uids([kube.head(NAME)]) != old, 120)

    def heard_from():
        statuses = {each["name"]: each for each in kube.head(NAME)["status"]["containerStatuses"]}
        return wait_ready(NAME)["status"]["head"]["containerID"] == statuses["ray"]["containerID"]

    eventually(heard_from, 120)


def test_actors_outlive_the_head_and_the_autoscaler_works_after_that(version, cluster, kube, wait_ready):
    scale(kube, NAME, 1)
    wait_ready(NAME)
    (worker,) = kube.workers(NAME)
    start_counter(kube, NAME, "kept", name_of(worker))
    options = {"idleTimeoutSeconds": 5, "env": [{"name": "AUTOSCALER_UPDATE_INTERVAL_S", "value": "1"}]}
    set_field(kube, NAME, "workerGroupSpecs/0/minReplicas", 1)
    set_field(kube, NAME, "autoscalerOptions", options)
    restart_head(kube, wait_ready, lambda: set_field(kube, NAME, "enableInTreeAutoscaling", True))
    wait_condition(kube, NAME, "AutoscalerReady", "Running")
    assert count_on(kube, NAME, "kept") == 2
    assert restarts(kube.workers(NAME)) == restarts([worker])
    assert wait_ready(NAME)["status"]["head"]["clusterID"] == cluster["status"]["head"]["clusterID"]
    assert not event_messages(kube, NAME, "StateLost")

    source = """
        from ray.autoscaler.v2.utils import is_autoscaler_v2
        pod = ray.get(ray.remote(resources={"special": 1})(here).remote(), timeout=75)
        print(json.dumps([pod, is_autoscaler_v2()]))
    """
    pod, v2 = drive(kube, NAME, source)
    assert "special" in pod
    assert not v2
    eventually(lambda: not kube.exists("pod", pod), 75)
    assert set(restarts([kube.head(NAME)]).values()) == {0}


def test_a_jobs_log_has_outlived_the_head(version, cluster, kube):
    job = kube.get("rayjob", "job")["status"]["jobId"]
    assert f"ran on {version}" in ctl(kube, "logs", "--job", job).succeeded()


def test_a_rayservice_serves(version, kube):
    remove_everything(kube)
    image, declared = TOLD[version]
    config = serve_config(replicas=1)
    config["applications"][0]["deployments"] = []
    alone = with_code(lean(ray_cluster("echo", 0, image=image, head_params={"num-cpus": "1"}, rayVersion=declared)))
    kube.apply(CODE)
    kube.apply(ray_service("echo", alone, config))

    def serving():
        status = kube.get("rayservice", "echo")["status"]
        assert status["state"] == "ready", status["reason"]
        return status["activeServiceStatus"]["rayClusterName"]

    head = name_of(kube.head(eventually(serving, 120)))
    assert eventually(lambda: kube.exec(head, "curl", "-sf", "http://echo-serve-svc:8000/")) == "version 1 edit 1\n"
