"""Pools on the real API server, with no containers: pods are declared ready, and the proxy plays their heads."""

import asyncio
import json
import re

import pytest
from aiohttp import web

from ray_operator import sdk
from ray_operator.api import labels
from tests.support import CommandError, eventually
from tests.support.hazards.faults import wait_quiet
from tests.support.kinds.pools import job_naming, ray_pool
from tests.support.kinds.rayjobs import ray_job
from tests.support.rayctl import call
from tests.support.servers.proxy import lose_reply, refuse
from tests.support.servers.serve_stand_in import StandIn
from tests.support.servers.unused_heads import as_unused_head


@pytest.fixture
def until(kube, proxied):
    proxied.proxy.rule = as_unused_head
    yield StandIn(kube).until
    kube.run("delete", "rayjobs,rayclusterpools,rayclusters", "--all")


@pytest.fixture
def rayctl(kube):
    return lambda *words: call("--namespace", kube.namespace, *words)


def filled(kube, until, name, count):
    until(lambda: kube.get("rayclusterpool", name)["status"]["readyReplicas"] == count)
    return [each["name"] for each in kube.get("rayclusterpool", name)["status"].get("clusters", [])]


def templates(kube, cluster):
    workloads = kube.list("statefulsets,deployments", f"{labels.CLUSTER}={cluster}")
    return {each["metadata"]["uid"]: each["spec"]["template"] for each in workloads}


def test_a_claim_hands_over_a_cluster_and_changes_no_template(kube, proxied, until):
    kube.apply(ray_pool("small", workers=1))
    (cluster,) = filled(kube, until, "small", 1)
    before = templates(kube, cluster)
    job = ray_job("work", workers=2, submissionMode="InteractiveMode")
    job["metadata"] |= {"labels": {"team": "vision"}, "annotations": {"example.com/run": "7"}}
    kube.apply(job)

    until(lambda: kube.get("rayjob", "work")["status"]["jobDeploymentStatus"] == "Waiting")
    status = kube.get("rayjob", "work")["status"]
    assert (status["rayClusterName"], status["pool"]["start"]) == (cluster, "Warm")
    assert (len(kube.workers(cluster)), templates(kube, cluster)) == (2, before)
    eventually(lambda: len(kube.list("statefulsets,deployments", "team=vision")) == 2)
    eventually(lambda: kube.exists("service", "work-head-svc"))
    eventually(lambda: kube.get("rayclusterpool", "small")["status"]["hits"] == 1)
    assert filled(kube, until, "small", 1) != [cluster]
    counted = f'ray_operator_pool_hits_total{{namespace="{kube.namespace}",ray_cluster_pool="small"}} 1.0'
    eventually(lambda: counted in proxied.http("/metrics"))

    kube.delete("rayclusterpool", "small", "--cascade=foreground")
    assert [each["metadata"]["name"] for each in kube.list("rayclusters")] == [cluster]


class CutClaims:
    """A rule under which pool k and its job hear nothing from their k-th write on. The refill is the last to count."""

    def __init__(self, count):
        self.steps = {f"cut{k:02}": [] for k in range(1, count + 1)}

    def is_cut(self, pool):
        return len(self.steps[pool]) >= int(pool.removeprefix("cut"))

    def __call__(self, call):
        pool = next((name for name in self.steps if call.is_write and call.mentions(name)), None)
        if pool and self.is_cut(pool):
            return refuse(503)
        if pool and "refill" not in self.steps[pool] and (step := step_of(call)):
            self.steps[pool].append(step)
            return lose_reply if self.is_cut(pool) else None
        return as_unused_head(call)


def step_of(call):
    if "/rayjobs/" in call.url.path:
        return "job"
    if call.url.path.endswith("/rayclusters"):
        return "refill"
    return "claim" if "/rayclusters/" in call.url.path and call.mentions("/metadata/ownerReferences") else None


def with_slow_claims(call):
    """A rival's claim is then sent before the first has taken effect."""

    async def late(request, forward):
        await asyncio.sleep(2)
        async with forward() as reply:
            return web.json_response(await reply.json(), status=reply.status)

    return late if call.is_write and step_of(call) == "claim" else as_unused_head(call)


def statuses(kube, kind):
    return {each["metadata"]["name"]: each.get("status", {}) for each in kube.list(kind)}


def settled_pools(kube):
    """Those that are full, and whose jobs all have their cluster."""
    jobs, pools = statuses(kube, "rayjobs").items(), statuses(kube, "rayclusterpools").items()
    busy = {name.partition("-")[0] for name, status in jobs if status.get("jobDeploymentStatus") != "Waiting"}
    return {name for name, status in pools if status.get("readyReplicas") == 1} - busy


def claims_since(kube, path, version):
    """Each cluster with each job that owned it at any time, from the API server's own history."""
    history = kube.run("get", "--raw", f"{path}?watch=1&timeoutSeconds=1&resourceVersion={version}")
    clusters = (json.loads(line)["object"]["metadata"] for line in history.splitlines())
    owners = ((each["name"], owner) for each in clusters for owner in each["ownerReferences"])
    return {(cluster, owner["name"]) for cluster, owner in owners if owner["kind"] == "RayJob"}


def test_a_crash_after_each_write_of_a_claim(kube, proxied, until):
    """Each job gets a rival for its cluster while the operator is dead."""
    rule, path = CutClaims(9), f"/apis/ray.io/v1/namespaces/{kube.namespace}/rayclusters"
    pools = set(rule.steps)

    def jobs(role):
        return [job_naming(pool, f"{pool}-{role}", submissionMode="InteractiveMode") for pool in pools]

    kube.apply_all([ray_pool(name) for name in pools])
    until(lambda: settled_pools(kube) == pools)
    before = json.loads(kube.run("get", "--raw", path))
    proxied.proxy.rule = rule
    kube.apply_all(jobs("first"))
    until(lambda: all(rule.is_cut(pool) or "refill" in steps for pool, steps in rule.steps.items()))
    proxied.kill()
    assert not rule.is_cut(max(pools)), "there are more writes than pools to cut"
    assert "claim" in (steps[-1] for steps in rule.steps.values())

    kube.apply_all(jobs("rival"))
    proxied.proxy.rule = with_slow_claims
    proxied.start()
    until(lambda: settled_pools(kube) == pools)
    wait_quiet(proxied)
    used = {status["rayClusterName"]: job for job, status in statuses(kube, "rayjobs").items()}
    waiting = [each["name"] for status in statuses(kube, "rayclusterpools").values() for each in status["clusters"]]
    assert (len(used), len(waiting)) == (2 * len(pools), len(pools))
    assert claims_since(kube, path, before["metadata"]["resourceVersion"]) == set(used.items())
    assert {each["metadata"]["name"] for each in before["items"]} <= used.keys()
    assert sorted(statuses(kube, "rayclusters")) == sorted([*used, *waiting])


def test_a_job_names_a_pool_and_keeps_its_shape(kube, until):
    kube.apply(ray_pool("shape", 0, cpus=3))
    kube.apply(job_naming("shape", "named", suspend=True))
    copied = eventually(lambda: kube.get("rayjob", "named")["spec"]["rayClusterSpec"])
    assert copied == kube.get("rayclusterpool", "shape")["spec"]["rayClusterSpec"]
    assert kube.apply(job_naming("shape", "named", suspend=True))["spec"]["rayClusterSpec"] == copied
    with pytest.raises(CommandError, match="the shape of the earlier clusterPool"):
        kube.apply(job_naming("other", "named", suspend=True))
    with pytest.raises(CommandError, match="both choose the cluster"):
        kube.apply(ray_job("both", on="standing", clusterPool="shape"))


def test_rayctl_and_python_steer_a_pool(kube, until, rayctl, tmp_path):
    file = tmp_path / "pool.json"
    file.write_text(json.dumps(ray_pool("steered", 0)))
    assert "pool/steered has 0 clusters ready" in rayctl("up", file).succeeded()
    rayctl("scale", "steered", 2, "--no-wait").succeeded()
    clusters = filled(kube, until, "steered", 2)
    assert re.search(r"steered +ready +2/2 +0 ", rayctl("list").succeeded())
    assert clusters[0] in rayctl("status", "pool/steered").succeeded()
    assert "scaled to 0" in rayctl("suspend", "steered").failed()

    kube.run("scale", "rayclusterpool/steered", "--replicas=1")
    filled(kube, until, "steered", 1)
    client = sdk.Client(kube.namespace)
    assert client.pool("steered").wait().ready_replicas == 1
    assert [each.name for each in client.list("RayClusterPool")] == ["steered"]
    rayctl("up", file).succeeded()
    assert kube.get("rayclusterpool", "steered")["spec"]["replicas"] == 0
    rayctl("down", "pool/steered", "--yes").succeeded()
    assert "there is no RayClusterPool steered" in rayctl("up", "mine", "--pool=steered").failed()


def test_each_verb_takes_a_pools_shape(kube, until, rayctl, tmp_path, monkeypatch):
    shape = kube.apply(ray_pool("wide", cpus=5))["spec"]["rayClusterSpec"]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.py").write_text("app = None\n")
    (tmp_path / ".env").write_text("PASSWORD=hunter22\n")

    def planned(*words):
        outcome = rayctl(*words, "--pool=wide", "--dry-run", "--output=json")
        assert "hunter22" not in outcome.succeeded()
        return json.loads(outcome.out)

    job = planned("run", "app.py", "--env-file=.env")["spec"]
    assert (job["clusterPool"], job["rayClusterSpec"]) == ("wide", shape)
    assert planned("up", "mine", "--workers=3")["spec"]["workerGroupSpecs"] == [
        shape["workerGroupSpecs"][0] | {"replicas": 3}
    ]
    served = planned("serve", "deploy", "app:app", "--name=web")["items"][-1]["spec"]["rayClusterConfig"]
    assert served["workerGroupSpecs"][0]["template"]["spec"]["containers"][0]["resources"]["limits"]["cpu"] == "5"


def without_the_crd(request):
    async def discovery(_, forward):
        found = await (await forward()).json()
        kept = [each for each in found["resources"] if not each["name"].startswith("rayclusterpools")]
        return web.json_response(found | {"resources": kept})

    if request.url.path.endswith("/apis/ray.io/v1"):
        return discovery
    return refuse(404) if "/rayclusterpools" in request.url.path else None


def without_the_rights(request):
    return refuse(403) if "/rayclusterpools" in request.url.path else None


@pytest.mark.parametrize(
    ("rule", "words"), [(without_the_crd, "CRD is not installed"), (without_the_rights, "no right to list")]
)
def test_an_install_without_pools_is_ready_and_serves_them_once_it_can(kube, proxied, until, rule, words):
    proxied.proxy.rule = rule
    proxied.restart()
    assert words in proxied.http("/readyz") + proxied.log()
    kube.apply(ray_job("plain"))
    eventually(lambda: kube.exists("raycluster", kube.get("rayjob", "plain")["status"]["rayClusterName"]))

    proxied.proxy.rule = as_unused_head
    kube.apply(ray_pool("late", 0))
    eventually(lambda: kube.get("rayclusterpool", "late")["status"]["state"] == "ready")
    proxied.http("/readyz")
