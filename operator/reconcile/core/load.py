"""Reads a cached RayCluster into the models."""

import msgspec

from ray_operator.api import labels
from ray_operator.api.model import Json, parse
from ray_operator.api.raycluster.spec import RayClusterSpec
from ray_operator.api.raycluster.status import Defaults, RayClusterStatus
from ray_operator.kube.objects import CustomResource
from ray_operator.resources.raycluster.cluster import Cluster, Site


def is_ours_to_run(resource: CustomResource) -> bool:
    managed_by = msgspec.json.decode(resource.spec, type=Json).get("managedBy")
    return managed_by in (None, labels.OUR_CONTROLLER)


def status_of(resource: CustomResource) -> RayClusterStatus:
    try:
        return msgspec.json.decode(resource.status, type=RayClusterStatus)
    except msgspec.ValidationError:  # another program wrote it
        return RayClusterStatus()


def cluster_of(resource: CustomResource, defaults: Defaults, site: Site) -> Cluster:
    """Raises SpecError."""
    return Cluster(resource.metadata, parse(msgspec.json.decode(resource.spec), RayClusterSpec, "spec"), defaults, site)
