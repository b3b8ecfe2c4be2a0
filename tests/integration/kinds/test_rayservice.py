"""A RayService's writes, as the real API server takes them. Serve is a stand-in; tests/e2e has the real one."""

import json
import re
from collections import defaultdict
from functools import partial

import pytest

from tests.support import ray_cluster, worker_group
from tests.support.hazards.faults import wait_quiet
from tests.support.pretend.service_manifests import config
from tests.support.servers.proxy import lose_reply, refuse
from tests.support.servers.serve_stand_in import ray_service

CLEAN = "clean"
CUT = {f"cut{k:02}": k for k in range(1, 17)}


def settled(kube, name, state="ready"):
    service = kube.get("rayservice", name)
    status = service["status"]
    assert (status["observedGeneration"], status["state"]) == (service["metadata"]["generation"], state), status
    assert "retiringClusters" not in status
    return status


def selected(kube, service):
    return kube.get("service", service)["spec"]["selector"]["ray.io/cluster"]


def test_edits_in_place_a_restarted_container_and_rest(kube, proxied, serve):
    manifest = ray_service("s", serveService={"spec": {"type": "NodePort", "ports": [{"name": "serve", "port": 80}]}})
    kube.apply(manifest)
    cluster = serve.until(lambda: settled(kube, "s"))["activeServiceStatus"]["rayClusterName"]
    assert selected(kube, "s-serve-svc") == selected(kube, "s-head-svc") == cluster
    (port,) = kube.get("service", "s-serve-svc")["spec"]["ports"]
    assert (port["port"], port["targetPort"]) == (80, 8000)

    for replicas in 0, 1:
        manifest["spec"]["rayClusterConfig"]["workerGroupSpecs"] = [worker_group("added", replicas)]
        kube.apply(manifest)
        serve.until(lambda: settled(kube, "s"))
    serve.until(lambda: [pod["metadata"]["labels"]["ray.io/serve"] for pod in kube.workers(cluster)] == ["false"])
    assert serve.until(lambda: kube.get("raycluster", cluster)["status"]["phase"] == "ready")

    head = kube.head(cluster)
    del serve.rays[head["metadata"]["name"]]
    serve.start(head, "second")
    serve.until(lambda: kube.head(cluster)["metadata"]["annotations"]["ray.io/serve-container"] == "second")
    serve.until(lambda: settled(kube, "s"))
    assert "ConfigLost" in {event["reason"] for event in kube.events("s")}

    wait_quiet(proxied)
    proxied.stop()
    proxied.proxy.calls.clear()
    proxied.start()
    serve.until(lambda: sum(call.mentions("/api/serve/") for call in proxied.proxy.calls) >= 2)
    assert [call for call in proxied.proxy.calls if call.is_write] == []


def test_it_takes_over_kuberays_services_in_place(kube, proxied, serve):
    def owned_by(owner):
        reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
        return {"ownerReferences": [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]}

    proxied.stop()
    owner = owned_by(kube.apply(ray_service("k", serveConfigV2=config("slow:app"))))
    marks = {"labels": {"ray.io/originated-from-cr-name": "k", "ray.io/originated-from-crd": "RayService"}, **owner}
    theirs = ray_cluster("k-abcde")
    theirs = kube.create(theirs | {"metadata": {"name": "k-abcde", **marks}})
    selector = {"ray.io/cluster": "k-abcde", "ray.io/serve": "true"}
    pod = {"metadata": {"name": "theirs", "labels": selector, **owned_by(theirs)}, "apiVersion": "v1", "kind": "Pod"}
    kube.create(pod | {"spec": theirs["spec"]["headGroupSpec"]["template"]["spec"]})
    spec = {"selector": selector, "ports": [{"name": "serve", "port": 8000}]}
    old = kube.create(
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "k-serve-svc", **marks}, "spec": spec}
    )
    kube.patch(
        "rayservice", "k", {"status": {"activeServiceStatus": {"rayClusterName": "k-abcde"}}}, "--subresource=status"
    )
    serve.start_pods()
    proxied.start()

    serve.until(lambda: settled(kube, "k", "upgrading")["pendingServiceStatus"]["applicationStatuses"])
    assert kube.get("service", "k-serve-svc") == old
    assert settled(kube, "k", "upgrading")["serviceStatus"] == "Running"
    kube.apply(ray_service("k"))
    ours = serve.until(lambda: settled(kube, "k"))["activeServiceStatus"]["rayClusterName"]
    assert selected(kube, "k-serve-svc") == ours != "k-abcde"
    assert kube.get("service", "k-serve-svc")["spec"]["clusterIP"] == old["spec"]["clusterIP"]


def test_a_plain_clusters_serve_service_follows_its_proxies(kube, proxied, serve):
    def marks():
        return [pod["metadata"]["labels"].get("ray.io/serve") for pod in (kube.head("plain"), *kube.workers("plain"))]

    cluster = ray_cluster("plain")
    cluster["metadata"]["annotations"] = {"ray.io/enable-serve-service": "true"}
    kube.apply(cluster)
    serve.until(lambda: marks() == ["false", "false"] and kube.get("raycluster", "plain")["status"]["phase"] == "ready")
    worker = serve.rays[kube.workers("plain")[0]["metadata"]["name"]]
    worker.config = {"applications": []}
    serve.until(lambda: marks() == ["false", "true"])
    worker.config = None
    serve.until(lambda: marks() == ["false", "false"])
    assert kube.get("service", "plain-serve-svc")["spec"]["selector"] == {
        "ray.io/cluster": "plain",
        "ray.io/serve": "true",
    }
    kube.delete("raycluster", "plain")


def step_of(call):
    """What a service's own write does, less the progress that it reports. None for any other request."""
    path = call.url.path
    if not call.is_write or "/events" in path:
        return None
    if "/rayservices/" in path and path.endswith("/status"):
        status = json.loads(call.body)[-1]["value"]
        sides = [status.get(side, {}) for side in ("activeServiceStatus", "pendingServiceStatus")]
        remembered = [[side.get(key) for key in ("rayClusterName", "acceptedConfig")] for side in sides]
        return str([remembered, "retiringClusters" in status])
    ends_cluster = "/rayclusters/" in path and call.method == "DELETE"
    is_own = "/rayservices/" in path or call.method == "PUT" or ends_cluster or call.mentions('"RayService"')
    return str(call) if is_own and not path.endswith("/status") else None


def end_states(kube):
    states = {name: {} for name in (CLEAN, *CUT)}
    for item in kube.list("rayservices,rayclusters,services"):
        metadata, spec = item["metadata"], item["spec"]
        if item["kind"] == "RayService":
            status = item.get("status", {})
            current = status.get("observedGeneration") == metadata["generation"] and "retiringClusters" not in status
            states[metadata["name"]]["status"] = [current and status["state"], status.get("clustersMade")]
        elif name := metadata.get("labels", {}).get("ray.io/originated-from-cr-name"):
            found = {"name": metadata["name"], "spec": spec.get("selector", spec)}
            text = re.sub(rf"{name}(-[0-9a-f]{{5}}\b)?", "NAME", json.dumps(found))
            states[name][item["kind"]] = sorted([*states[name].get(item["kind"], []), text])
    assert all(len(state.get("RayCluster", [])) <= 2 for state in states.values()) or pytest.fail("three clusters")
    return states


def test_a_crash_after_each_write(kube, proxied, serve):
    """As in test_faults_crashes.py: service k hears nothing from its k-th write on, and then the operator dies."""
    steps = defaultdict(set)

    def rule(call):
        name = next((name for name in CUT if call.is_write and call.mentions(name)), None)
        if not name or not (step := step_of(call)):
            return serve.rule(call)
        if is_cut(name):
            return refuse(503)
        steps[name].add(step)
        return partial(lose, call) if is_cut(name) else serve.rule(call)

    def is_cut(name):
        return len(steps[name]) >= CUT[name]

    async def lose(call, request, forward):
        if stand_in := serve.rule(call):
            await stand_in(request, forward)
            return await refuse(503)(request, forward)
        return await lose_reply(request, forward)

    def are_alike(clusters_made, *, unless_cut=False):
        states = end_states(kube)
        assert states[CLEAN]["status"] == ["ready", clusters_made]
        for name in CUT:
            assert (unless_cut and is_cut(name)) or states[name] == states[CLEAN], name
        return True

    for number, version in enumerate(("1", "2"), start=1):
        steps.clear()
        proxied.proxy.rule = rule
        services = [ray_service(name) for name in (CLEAN, *CUT)]
        for service in services:
            service["spec"]["rayClusterConfig"]["rayVersion"] = version
        kube.apply_all(services)
        serve.until(lambda number=number: are_alike(number, unless_cut=True), 240)
        proxied.kill()
        assert not is_cut(max(CUT)), "there are more writes than services to cut"
        proxied.proxy.rule = serve.rule
        proxied.start()
        serve.until(lambda number=number: are_alike(number), 240)
    assert "Traceback" not in proxied.log()
