"""A cluster with a standby head, a client that writes numbered keys through it, and the faults that it must survive."""

import os
import signal
import time
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from tests.support import CommandError, eventually, lean, ray_cluster, run
from tests.support.drivers import BackgroundDriver, count_on, drive, kill_in, start_counter
from tests.support.hazards import nodes
from tests.support.kinds.rayclusters import name_of, restarts, wait_condition
from tests.support.ray import wait_ready

ON = {"activePassiveHead": {"enable": True}}
PATIENCE = 300
_CONFIRMED = "/tmp/confirmed"
# A key counts as confirmed once Ray has said so. After an error, the same one is written again.
WRITER = f"""
    from ray.experimental.internal_kv import _internal_kv_put
    started()
    confirmed = 0
    with open("{_CONFIRMED}", "a", buffering=1) as log:
        while not released():
            try:
                _internal_kv_put(f"key-{{confirmed}}", str(confirmed), namespace="numbered")
            except ray.exceptions.RpcError:
                continue
            confirmed += 1
            print(time.time(), file=log)
            time.sleep(0.02)
    print(confirmed)
"""
STORED = """
    from ray.experimental.internal_kv import _internal_kv_list
    print(json.dumps([int(key[4:]) for key in _internal_kv_list("key-", namespace="numbered")]))
"""
NEW_ACTOR = """
    ray.get(Counter.options(scheduling_strategy=(mine := on(here()))).remote().where.remote())
    started()
    until(released)
    actor = Counter.options(scheduling_strategy=mine).remote()
    ray.get(actor.add.remote())
    print(time.time())
"""
# A driver that has missed the head's death would try its raylet for ever.
TASK_ON_HEAD = """
    head = on("{head}")
    started()
    until(released)
    try:
        print(json.dumps(ray.get(ray.remote(here).options(num_cpus=0, scheduling_strategy=head).remote(), timeout=60)))
    except ray.exceptions.RayError as error:
        print(json.dumps(type(error).__name__))
"""


class HeadPair:
    """The worker and the operator are on the `safe` node, and the faults of nodes strike the other."""

    def __init__(self, kube, operator, name):
        self.kube, self.name, self.count = kube, name, 1
        (self.safe,) = (pod["spec"]["nodeName"] for pod in operator.pods())
        self.doomed = next(node for node in nodes.schedulable(kube) if node != self.safe)

    def manifest(self, options=ON, **spec):
        manifest = lean(ray_cluster(self.name, gcsFaultToleranceOptions=options, **spec))
        manifest["spec"]["workerGroupSpecs"][0]["template"]["spec"]["nodeName"] = self.safe
        return manifest

    def start(self, manifest):
        """The first head starts on the doomed node, and an actor that counts on the worker."""
        with _cordoned(self.safe):
            self.kube.apply(manifest)
            eventually(lambda: self.kube.get("pod", f"{self.name}-head-0")["spec"]["nodeName"] == self.doomed, PATIENCE)
        wait_ready(self.kube, self.name, PATIENCE)
        (self.worker,), self._restarts = map(name_of, self.kube.workers(self.name)), self._worker_restarts()
        start_counter(self.kube, self.name, "kept", self.worker)

    def safe_node_alone(self):
        return _cordoned(self.doomed)

    def _worker_restarts(self):
        return restarts(self.kube.workers(self.name))

    @property
    def lease(self):
        return self.kube.get("lease", f"{self.name}-head")

    @property
    def has_lease(self):
        return self.kube.exists("lease", f"{self.name}-head")

    @property
    def active(self):
        return self.lease["spec"]["holderIdentity"]

    @property
    def term(self):
        return self.lease["spec"]["leaseTransitions"]

    @property
    def standby(self):
        return next(each for each in (f"{self.name}-head-0", f"{self.name}-head-b-0") if each != self.active)

    def settle(self):
        """Waits until the standby is in sync, and the label and the status lead to the active head alone."""

        def is_settled():
            wait_condition(self.kube, self.name, "StandbyReady", "InSync", timeout=0)
            head = wait_ready(self.kube, self.name, timeout=0)["status"]["head"]
            labelled = self.kube.list("pods", f"ray.io/cluster={self.name},ray.io/node-type=head")
            assert [name_of(pod) for pod in labelled] == [self.active] == [head["podName"]]
            assert head["containerID"] in {each["containerID"] for each in labelled[0]["status"]["containerStatuses"]}
            return "ray.io/standby-mark" in self.lease["metadata"]["annotations"]

        eventually(is_settled, PATIENCE)

    def assert_whole(self):
        """The same worker runs, and its actor has kept its count."""
        self.count += 1
        assert count_on(self.kube, self.name, "kept") == self.count
        assert self._worker_restarts() == self._restarts

    @contextmanager
    def writing(self):
        """Every key that is confirmed during the block must be there after it."""
        writer = BackgroundDriver(self.kube, self.name, WRITER, self.worker, timeout=3 * 3600)
        self.await_writes()
        try:
            yield
        finally:
            writer.release()
        self.confirmed = writer.result()
        assert set(range(self.confirmed)) - set(drive(self.kube, self.name, STORED, self.worker)) == set()

    def confirmations(self):
        return [float(line) for line in self.kube.exec(self.worker, "cat", _CONFIRMED).split()]

    def await_writes(self):
        since = time.time()
        eventually(lambda: float(self.kube.exec(self.worker, "tail", "-1", _CONFIRMED) or 0) > since, PATIENCE)

    def longest_stall(self, since):
        times = [since, *(each for each in self.confirmations() if each > since)]
        return max(later - earlier for earlier, later in pairwise(times))

    def actor_maker(self):
        """A driver that has been connected to this head. Once released, it tells when it had made a new actor."""
        return BackgroundDriver(self.kube, self.name, NEW_ACTOR, self.worker)

    @contextmanager
    def switching(self):
        """After the block, waits until the other head is active and takes writes."""
        standby = self.standby
        yield
        eventually(lambda: self.active == standby, PATIENCE)
        self.await_writes()

    @contextmanager
    def telling_drivers(self):
        """If the block switches heads, a driver from before it must learn that the former one is gone."""
        head, term = self.active, self.term
        driver = BackgroundDriver(self.kube, self.name, TASK_ON_HEAD.format(head=head), self.worker)
        try:
            yield
        finally:
            driver.release()
        assert driver.result() == (head if self.term == term else "TaskUnschedulableError")

    def switch(self):
        with self.switching():
            self.kube.run("annotate", "raycluster", self.name, f"ray.io/failover={time.time()}", "--overwrite")

    def kill_gcs(self):
        with self.switching(), suppress(CommandError):  # the container can end before kubectl exec does
            kill_in(self.kube, self.active, ".*/gcs_server\0")

    def kill_redis(self):
        with self.switching(), suppress(CommandError):
            self.kube.exec(self.active, "redis-cli", "-p", "16379", "shutdown", "nosave", "now", container="redis")

    def delete_pod(self):
        with self.switching():
            self.kube.delete("pod", self.active, "--wait=false")

    def refresh_standby(self):
        """Waits for a standby. After two restarts it gets a new pod, to spare the kubelet's growing pause."""
        with suppress(CommandError, KeyError):  # it is being replaced
            if max(restarts([self.kube.get("pod", self.standby)]).values()) > 1:
                self.kube.delete("pod", self.standby)
        self.settle()

    def freeze(self):
        frozen = self.active
        with self.switching():
            self.kube.exec(frozen, "bash", "-c", "kill -STOP -1")
        with suppress(CommandError):  # it ends its container as it thaws
            self.kube.exec(frozen, "bash", "-c", "kill -CONT -1")

    def move_to_doomed_node(self):
        if self.kube.get("pod", self.active)["spec"]["nodeName"] != self.doomed:
            self.switch()
            self.refresh_standby()

    def lose_node(self, how):
        self.move_to_doomed_node()
        standby = self.standby
        with nodes.lost(self.kube, self.doomed, how):
            eventually(lambda: self.active == standby, PATIENCE)
            self.await_writes()

    def cut_briefly(self):
        """The active head's node is back as soon as the standby has taken over."""
        self.move_to_doomed_node()
        standby = self.standby
        with self.switching(), nodes.lost(self.kube, self.doomed, "cut"):
            eventually(lambda: self.active == standby, PATIENCE)

    def stop_api_server(self, seconds=10):
        """Writes go on meanwhile, and no head changes its role."""
        term = self.term
        with _api_server_stopped():
            began = time.time()
            time.sleep(seconds)  # the length of the outage
        self.await_writes()
        assert any(began + seconds / 2 < each < began + seconds for each in self.confirmations())
        assert self.term == term

    def cut_standby_without_api(self, seconds=15):
        """The head can't go on alone until the API server is back, and must outlast the wait."""
        if self.kube.get("pod", self.active)["spec"]["nodeName"] == self.doomed:
            self.switch()
            self.refresh_standby()
        term = self.term
        with ExitStack() as cut:
            with _api_server_stopped():
                cut.enter_context(nodes.lost(self.kube, self.doomed, "cut"))
                time.sleep(seconds)  # the length of the outage
            self.await_writes()
        assert self.term == term


@contextmanager
def _api_server_stopped():
    state = str(Path(os.environ["KUBECONFIG"]).parent)
    (server,) = (pid for pid, line in _command_lines() if line.startswith("kube-apiserver") and f"{state}/" in line)
    os.kill(server, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(server, signal.SIGCONT)


@contextmanager
def _cordoned(node):
    run("kubectl", "cordon", node)
    try:
        yield
    finally:
        run("kubectl", "uncordon", node)


def _command_lines():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            yield int(path.parent.name), path.read_text(errors="replace")
