"""A node dies with the head on it. No other test may use the nodes meanwhile."""

from tests.support import dev_cluster, eventually, lean, ray_cluster, run
from tests.support.drivers import drive
from tests.support.rayclusters import name_of, uids, wait_cause

OUT_OF_SERVICE = "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"


def test_the_head_returns_once_its_dead_node_is_out_of_service_and_not_before(kube, operator, wait_ready, request):
    (operator_node,) = (pod["spec"]["nodeName"] for pod in operator.pods())
    node = next(
        name_of(each)
        for each in kube.list("nodes")
        if name_of(each) != operator_node and not each["spec"].get("taints")
    )
    volume_can_follow = dev_cluster("route") == "native"
    manifest = ray_cluster(
        "lost", workerGroupSpecs=[], gcsFaultToleranceOptions={"storage": {"enabled": volume_can_follow}}
    )
    run("kubectl", "cordon", operator_node)
    try:
        kube.apply(lean(manifest))
        eventually(lambda: kube.head("lost")["spec"]["nodeName"] == node)
    finally:
        run("kubectl", "uncordon", operator_node)
    wait_ready("lost")
    drive(kube, "lost", 'print(int(ray.experimental.internal_kv._internal_kv_put("key", "7")))')
    head = kube.head("lost")

    dev_cluster("node", "stop", node)
    request.addfinalizer(lambda: dev_cluster("node", "start", node))
    assert f"Head pod lost-head-0 is on node {node}, which has stopped responding" in wait_cause(
        kube, "lost", "NodeLost"
    )
    assert uids(kube.list("pods", "ray.io/cluster=lost")) == uids([head])

    run("kubectl", "taint", "node", node, OUT_OF_SERVICE)
    request.addfinalizer(lambda: run("kubectl", "taint", "node", node, f"{OUT_OF_SERVICE}-"))
    wait_ready("lost")
    assert kube.head("lost")["spec"]["nodeName"] == operator_node
    kept = 'print(json.dumps(ray.experimental.internal_kv._internal_kv_exists("key")))'
    assert drive(kube, "lost", kept) is volume_can_follow
