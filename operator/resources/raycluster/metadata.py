"""The labels, annotations and owner that each of a cluster's children carries."""

from ray_operator.api import labels
from ray_operator.api.model import Json
from ray_operator.api.raycluster.groups import Group, WorkerGroup
from ray_operator.resources.metadata import owner_reference, without_tracking_marks
from ray_operator.resources.raycluster.cluster import Cluster


def node_type(group: Group) -> str:
    return labels.WORKER if isinstance(group, WorkerGroup) else labels.HEAD


def head_selector(cluster: str) -> dict[str, str]:
    return {labels.CLUSTER: cluster, labels.NODE_TYPE: labels.HEAD}


def group_selector(cluster: str, group: Group) -> dict[str, str]:
    return {labels.CLUSTER: cluster, labels.NODE_TYPE: node_type(group), labels.GROUP: group.name}


def child(
    cluster: Cluster,
    api_version: str,
    kind: str,
    name: str,
    *,
    extra_labels: dict[str, str] | None = None,
    annotations: dict[str, str] | None = None,
) -> Json:
    own_labels = {labels.CLUSTER: cluster.name, labels.MANAGED_BY: labels.OPERATOR}
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {
            "name": name,
            "namespace": cluster.namespace,
            "labels": without_tracking_marks(extra_labels or {}) | own_labels,
            "annotations": without_tracking_marks(annotations or {}) | {labels.CLUSTER_UID: cluster.metadata.uid},
            "ownerReferences": [owner_reference("RayCluster", cluster.metadata)],
        },
    }
