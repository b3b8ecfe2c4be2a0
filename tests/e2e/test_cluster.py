"""One cluster's life, with the operator installed by Helm. The tests share it, and the last deletes it."""

import pytest

from tests.support import eventually, lean, ray_cluster
from tests.support.drivers import drive, live_workers, start_counter
from tests.support.kinds.rayclusters import CHILD_KINDS, name_of, scale

NAME = "life"
AWKWARD_NAME = "a 'b' \"c\" $(touch /tmp/ran) $(RAY_PORT) `id` $UNDEFINED "


@pytest.fixture(scope="module", autouse=True)
def cluster(kube, wait_ready):
    config = '{"max_pending_lease_requests_per_scheduling_category": 1, "support_fork": true}'
    manifest = ray_cluster(NAME, workers=2, cpus=2, head_params={"system-config": config})
    head, group = manifest["spec"]["headGroupSpec"], manifest["spec"]["workerGroupSpecs"][0]
    head["rayStartParams"]["node-name"] = AWKWARD_NAME + "$RAY_CLUSTER_NAME"
    head["rayStartParams"]["resources"] = '{"plain": 1}'
    head["template"]["spec"]["containers"][0] |= {"command": ["echo first"], "args": ["> /tmp/before"]}
    group["rayStartParams"]["resources"] = r'"{\"twice quoted\": 2}"'
    group["labels"] = {"tier": "cheap"}
    kube.apply(lean(manifest))
    wait_ready(NAME)


def workers(kube):
    return {name_of(pod) for pod in kube.workers(NAME)}


def test_tasks_run_on_both_workers(kube):
    source = """
        task = ray.remote(num_cpus=2)(lambda: time.sleep(0.2) or here())
        seen = set()
        while len(seen) < 2:
            seen.update(ray.get([task.remote() for _ in range(8)]))
        print(json.dumps(list(seen)))
    """
    assert set(drive(kube, NAME, source)) == workers(kube)


def test_ray_gets_what_the_manifest_says(kube):
    source = """
        import resource, shutil
        limits = ray.remote(lambda: [resource.getrlimit(resource.RLIMIT_NOFILE), shutil.disk_usage("/dev/shm").total])
        print(json.dumps([ray.nodes(), ray.get(limits.remote()), pathlib.Path("/tmp/before").read_text()]))
    """
    nodes, ((soft, hard), shared_memory), before = drive(kube, NAME, source)
    by_name = {node["NodeName"]: node for node in nodes}
    assert by_name[AWKWARD_NAME + NAME]["Resources"]["plain"] == 1
    worker = by_name[min(workers(kube))]
    expected = {"CPU": 2, "memory": 2 * 2**30, "object_store_memory": 100_000_000, "twice quoted": 2}
    assert {name: amount for name, amount in worker["Resources"].items() if ":" not in name} == expected
    assert worker["Labels"]["tier"] == "cheap"
    assert soft >= min(65536, hard)
    assert shared_memory >= 100_000_000
    assert before == "first\n"


def test_the_job_api_needs_the_token_and_redis_is_out_of_reach(kube):
    source = f"""
        import socket, requests
        head = os.environ["FQ_RAY_IP"]
        token = {{"Authorization": "Bearer " + os.environ["RAY_AUTH_TOKEN"]}}
        codes = [requests.get(f"http://{{head}}:8265/api/jobs/", headers=each).status_code for each in ({{}}, token)]
        print(json.dumps([codes, socket.socket().connect_ex((head, {redis_port(kube)})) == 0]))
    """
    assert drive(kube, NAME, source, pod=min(workers(kube))) == [[401, 200], False]


def test_redis_has_hung_up_on_rays_session_lookup_and_is_no_longer_watched(kube):
    def ask(*words):
        return kube.exec(f"{NAME}-head-0", "redis-cli", "-p", redis_port(kube), *words, container="redis")

    assert "cmdstat_client|kill:calls=1," in ask("info", "commandstats")
    assert "cmd=monitor" not in ask("client", "list")


def redis_port(kube):
    head = kube.head(NAME)
    command = head["spec"]["initContainers"][0]["command"]
    port = command[command.index("--port") + 1]
    assert kube.exec(name_of(head), "redis-cli", "-p", port, "ping", container="redis") == "PONG\n"
    return port


def test_a_call_to_an_actor_that_has_exited_raises(kube):
    source = """
        @ray.remote
        class Leaver:
            def leave(self): ray.actor.exit_actor()
            def ping(self): return 1
        actor = Leaver.remote()
        ray.wait([actor.leave.remote()])
        try:
            print(ray.get(actor.ping.remote()))
        except ray.exceptions.RayActorError:
            print('"actor error"')
    """
    assert drive(kube, NAME, source) == "actor error"


def test_a_job_has_one_id_in_its_tasks_actors_and_threads(kube):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        def ids():
            job = lambda: ray.get_runtime_context().get_job_id()
            return [job(), ThreadPoolExecutor().submit(job).result()]
        @ray.remote
        class Actor:
            def ids(self): return ids()
        actor = Actor.remote()
        print(json.dumps(ids() + ray.get(ray.remote(ids).remote()) + ray.get(actor.ids.remote())))
    """
    ids = drive(kube, NAME, source)
    assert ids == [ids[0]] * 6


def test_a_task_can_fork_a_process_pool_and_be_cancelled(kube):
    source = """
        import multiprocessing
        @ray.remote
        def pooled():
            with multiprocessing.get_context("fork").Pool(2) as pool:
                result = pool.map(abs, [-1, -2, -3])
                pool.close()  # else it sends SIGTERM, and a child can hang in the handler that it inherits from Ray
                pool.join()
            return result
        result = ray.get(pooled.remote())
        endless = ray.remote(lambda: until(lambda: False)).remote()
        until(lambda: ray.available_resources().get("CPU") == 3)
        ray.cancel(endless)
        print(json.dumps([result, len(ray.wait([endless], timeout=60)[0])]))
    """
    assert drive(kube, NAME, source) == [[1, 2, 3], 1]


def test_blocking_quarter_cpu_tasks_settle_at_sixteen_processes(kube):
    source = """
        from ray.util.state import list_workers
        task = ray.remote(num_cpus=0.25)(lambda: time.sleep(3600))
        pending = [task.remote() for _ in range(10_000)]
        def count():
            alive = [("is_alive", "=", True), ("worker_type", "=", "WORKER")]
            return len(list_workers(filters=alive, raise_on_missing_output=False))
        # Ray takes a task's CPUs before it starts the process, which can take many seconds.
        until(lambda: "CPU" not in ray.available_resources() and count() >= 16)
        counts = [count()]
        while len(counts) < 5 or len(set(counts[-5:])) > 1:
            time.sleep(0.5)
            counts.append(count())
        print(counts[-1])
    """
    assert drive(kube, NAME, source) == 16


@pytest.mark.parametrize("replicas", [3, 0, 1])
def test_ray_follows_kubectl_scale(kube, wait_ready, replicas):
    scale(kube, NAME, replicas)
    assert wait_ready(NAME)["status"]["readyWorkerReplicas"] == len(workers(kube)) == replicas
    eventually(lambda: live_workers(kube, NAME) == workers(kube))
    indexes = {pod["metadata"]["labels"]["ray.io/worker-group-replica-index"] for pod in kube.workers(NAME)}
    assert len(indexes) == replicas


def test_chains_of_nested_tasks_finish_on_one_cpu(kube, wait_ready):
    group = "/spec/workerGroupSpecs/0"
    kube.patch(
        "raycluster",
        NAME,
        [
            {"op": "add", "path": f"{group}/replicas", "value": 1},
            {"op": "add", "path": f"{group}/rayStartParams/num-cpus", "value": 1},
        ],
    )
    wait_ready(NAME)
    source = """
        until(lambda: ray.cluster_resources().get("CPU") == 1)
        inner = ray.remote(lambda: 1)
        middle = ray.remote(lambda: ray.get(inner.remote()))
        outer = ray.remote(lambda: ray.get(middle.remote()))
        print(sum(ray.get([outer.remote() for _ in range(1000)])))
    """
    assert drive(kube, NAME, source) == 1000


def test_deleting_a_busy_cluster_leaves_nothing_even_with_the_operator_gone(kube, operator):
    start_counter(kube, NAME, "busy", min(workers(kube)))
    operator.stop()
    kube.delete("raycluster", NAME)
    # Its drain would last 300 s.
    eventually(lambda: not kube.list(f"pods,{CHILD_KINDS}", f"ray.io/cluster={NAME}"), timeout=120)
