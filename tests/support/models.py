"""The operator's own view of a manifest, for tests that need no cluster."""

import msgspec

from ray_operator.api.meta import Metadata
from ray_operator.api.model import parse
from ray_operator.api.raycluster.spec import RayClusterSpec
from ray_operator.kube import kinds
from ray_operator.kube.objects import Child, Pod
from ray_operator.reconcile.raycluster import children, rollout
from ray_operator.reconcile.raycluster.groups.deployment import GroupScaling
from ray_operator.reconcile.raycluster.observe import Observed
from ray_operator.resources.raycluster import auth
from ray_operator.resources.raycluster.cluster import BUILT_IN_DEFAULTS, Cluster, Site

UID = "0f0f0f0f-0000-4000-8000-000000000001"
TOKEN = b"not-a-real-token"


def as_cluster(manifest, **fields):
    metadata = msgspec.convert({"namespace": "team", "uid": UID} | manifest["metadata"], Metadata)
    fields = {"defaults": BUILT_IN_DEFAULTS, "site": Site(operator_namespace="ray-system")} | fields
    return Cluster(metadata, parse(manifest["spec"], RayClusterSpec, "spec"), **fields)


def plan(cluster, observed=None, strategy="RollingUpdate", token="", head_known=True):
    return rollout.plan(cluster, observed or Observed(), strategy, token, head_known=head_known)


def scalings(cluster, observed, planned):
    return [
        GroupScaling(
            cluster,
            group,
            observed.workload(group.name),
            observed.pods_of(group.name),
            planned.now[group.name],
            planned.workers_stopped,
        )
        for group in cluster.spec.worker_group_specs
    ]


def manifests(cluster):
    """The children of a new cluster."""
    observed, planned = Observed(), plan(cluster)
    token = TOKEN if auth.needs_our_secret(cluster) else None
    groups = scalings(cluster, observed, planned)
    return children.desired(cluster, observed, planned, groups, token, lambda *_: False, None).manifests


def pod_of(workload, name, *, ready=True, **status):
    template = workload["spec"]["template"]
    labels = template["metadata"]["labels"] | {
        "pod-template-hash": template["metadata"]["annotations"]["ray.io/revision"]
    }
    conditions = [{"type": "Ready", "status": str(ready)}]
    body = {
        "metadata": template["metadata"] | {"name": name, "labels": labels},
        "spec": template["spec"] | {"nodeName": "node"},
        "status": {"phase": "Running", "conditions": conditions} | status,
    }
    return msgspec.convert(body, Pod)


def running(cluster, *, workers=True):
    """What the caches hold once the cluster is up."""
    observed = Observed()
    for manifest in manifests(cluster):
        is_deployment = manifest["kind"] == "Deployment"
        if is_deployment and not workers:
            manifest["spec"]["replicas"] = 0
        observed.children.setdefault(kinds.BY_NAME[manifest["kind"]], []).append(msgspec.convert(manifest, Child))
        for index in range(manifest.get("spec", {}).get("replicas", 0)):
            observed.pods.append(pod_of(manifest, f"{manifest['metadata']['name']}-{index}"))
    return observed
