"""A RayService's writes, as the real API server takes them. Serve is a stand-in; tests/e2e has the real one."""

import json
import re
from collections import Counter

import pytest

from tests.support import ray_cluster, worker_group
from tests.support.faults import wait_quiet
from tests.support.proxy import lose_reply, refuse
from tests.support.serve_stand_in import StandIn, ray_service
from tests.support.service_model import config

CLEAN = "clean"
CUT = {f"cut{k:02}": k for k in range(1, 15)}


@pytest.fixture
def serve(kube, proxied):
    stand_in = StandIn(kube)
    proxied.proxy.rule = stand_in.rule
    yield stand_in
    kube.run("delete", "rayservices", "--all")
    assert kube.list("rayclusters") == []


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
    assert serve.until(lambda: kube.get("raycluster", cluster)["status"]["state"] == "ready")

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


def is_the_services_own(call):
    """Its clusters' reconciles have a test of their own."""
    path = call.url.path
    return (
        "/rayservices/" in path
        or call.method == "PUT"
        or call.mentions('"RayService"')
        or ("/rayclusters/" in path and call.method == "DELETE")
    )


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
    counts = Counter()

    def rule(call):
        name = next((name for name in CUT if call.is_write and call.mentions(name)), None)
        if not name or not is_the_services_own(call):
            return serve.rule(call)
        counts[name] += 1
        if counts[name] != CUT[name]:
            return refuse(503) if counts[name] > CUT[name] else serve.rule(call)
        return lambda request, forward: lose(call, request, forward)

    async def lose(call, request, forward):
        if stand_in := serve.rule(call):
            await stand_in(request, forward)
            return await refuse(503)(request, forward)
        return await lose_reply(request, forward)

    def are_alike(clusters_made, *, unless_cut=False):
        states = end_states(kube)
        assert states[CLEAN]["status"] == ["ready", clusters_made]
        for name, k in CUT.items():
            assert (unless_cut and counts[name] >= k) or states[name] == states[CLEAN], name
        return True

    for number, version in enumerate(("1", "2"), start=1):
        counts.clear()
        proxied.proxy.rule = rule
        services = [ray_service(name) for name in (CLEAN, *CUT)]
        for service in services:
            service["spec"]["rayClusterConfig"]["rayVersion"] = version
        kube.run("apply", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": services}))
        serve.until(lambda number=number: are_alike(number, unless_cut=True), 240)
        proxied.kill()
        states = end_states(kube)
        assert states[max(CUT)].get("Service") == states[CLEAN]["Service"], "there are more writes than services to cut"
        print(counts)
        proxied.proxy.rule = serve.rule
        proxied.start()
        serve.until(lambda number=number: are_alike(number), 240)
    assert "Traceback" not in proxied.log()
