"""Where the time goes for a job of one task on two workers of its own, from apply to Complete."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator

from dev.bench.rig import NAMESPACE, Figures, Rig, over_rounds, until
from ray_operator.api.meta import is_true
from ray_operator.api.raycluster.status import PROVISIONED, RayClusterStatus
from ray_operator.api.rayjob.status import COMPLETE, RayJobStatus
from ray_operator.kube.objects import Pod
from ray_operator.reconcile.core.load import read_status
from tests.support.kinds.rayjobs import ray_job

Moments = dict[str, float]  # by the machine's clock, which the pods share
_DRIVER = """
import json, time
at = {"driver: first line": time.time()}
import ray
ray.init()
at["driver: connected"] = time.time()
ray.get(ray.remote(lambda: 1).remote())
at["driver: task done"] = time.time()
json.dump(at, open("/tmp/moments", "w"))
"""
_PROCESSES = """
import json, os, time, ray, psutil  # Ray brings its own psutil
boot = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
print(json.dumps([
    [" ".join(each.cmdline()), boot + each.create_time() - psutil.boot_time(), sum(each.cpu_times()[:4])]
    for each in psutil.process_iter() if each.pid != os.getpid() and each.status() != "zombie"
]))
"""
# A process is known by the first of these that its command line has.
_NAMES = {
    "ray-launcher": "container",
    "ray start": "`ray start`",
    "gcs/gcs_server": "GCS",
    "raylet/raylet": "raylet",
    "dashboard/dashboard.py": "dashboard",
    "dashboard/agent.py": "agent",
    "ray::DashboardAgent": "agent",
}


def _role(pod: Pod) -> str:
    return "head" if pod.name.endswith("-head-0") else f"worker {pod.name[-5:]}"


def _reached(rig: Rig, name: str) -> Iterator[tuple[str, object]]:
    """Each step, and whether it has happened."""
    if not (stored := rig.jobs.get(NAMESPACE, name)):
        return
    job = read_status(stored, RayJobStatus)
    yield "job: may be submitted", job.attempt.live
    yield "job: known to Ray", job.job_status
    yield "job: Complete", job.job_deployment_status == COMPLETE
    if cluster := rig.clusters.get(NAMESPACE, job.ray_cluster_name):
        status = read_status(cluster, RayClusterStatus)
        yield "cluster: created", True
        yield "cluster: knows its head", status.head.cluster_id
        yield "cluster: provisioned", is_true(status.conditions, PROVISIONED)
    for pod in rig.pods.labelled_for(NAMESPACE, job.ray_cluster_name):
        yield f"{_role(pod)}: pod created", True
        yield f"{_role(pod)}: pod ready", pod.ready


def _recorder(rig: Rig, name: str, moments: Moments) -> Callable[[], bool]:
    def has_finished() -> bool:
        for step, happened in _reached(rig, name):
            if happened:
                moments.setdefault(step, time.time())
        job = rig.jobs.get(NAMESPACE, name)
        return job is not None and read_status(job, RayJobStatus).finished

    return has_finished


def _inside(rig: Rig, pod: Pod) -> tuple[Moments, Figures]:
    """When its processes began, and the CPU seconds that they have used."""
    moments: Moments = {}
    cpu = {"all": 0.0}
    for line, began, seconds in json.loads(rig.kube.exec(pod.name, "python", "-c", _PROCESSES)):
        cpu["all"] += seconds
        if name := next((name for word, name in _NAMES.items() if word in line), None):
            moments.setdefault(f"{_role(pod)}: {name} began", began)
            cpu[name] = cpu.get(name, 0) + seconds
    return moments, cpu


async def _one_job(rig: Rig, name: str) -> Figures:
    moments: Moments = {}
    began = time.time()
    applying = asyncio.to_thread(rig.kube.apply, ray_job(name, f"python -c '{_DRIVER}'", workers=2))
    await asyncio.gather(applying, until(_recorder(rig, name, moments), timeout=300, step=0.02))
    job = rig.jobs.get(NAMESPACE, name)
    assert job
    status = read_status(job, RayJobStatus)
    assert status.job_deployment_status == COMPLETE, status.message

    moments |= json.loads(rig.kube.exec(f"{status.ray_cluster_name}-head-0", "cat", "/tmp/moments"))
    launchers = 0.0
    for pod in rig.pods.labelled_for(NAMESPACE, status.ray_cluster_name):
        more, cpu = _inside(rig, pod)
        moments |= more
        launchers += cpu["`ray start`"]
        print(f"CPU seconds, {_role(pod)}:", ", ".join(f"{key} {seconds:.2f}" for key, seconds in cpu.items()))
    for step, moment in sorted(moments.items(), key=lambda each: each[1]):
        print(f"{moment - began:6.2f}  {step}")
    rig.kube.delete("rayjob", name)
    await rig.remove(status.ray_cluster_name)
    return {"cold_job": moments["job: Complete"] - began, "cold_job_ray_start_cpu": launchers}


async def measure(rig: Rig) -> Figures:
    for store in rig.jobs, rig.clusters:
        await rig.follow(store)
    rig.start_operator()
    return await over_rounds(lambda number: _one_job(rig, f"cold{number}"), count=7)
