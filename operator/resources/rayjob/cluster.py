"""The RayCluster of a job that has its own."""

from ray_operator.api import labels
from ray_operator.api.model import Json
from ray_operator.resources.rayjob.job import Job


def own_cluster(job: Job, name: str) -> Json:
    spec, options = job.cluster_spec, job.cluster_spec.get("gcsFaultToleranceOptions", {})
    # A retry starts afresh, so a volume would only delay the start.
    if not options.get("storage") and options.get("backend") != "rocksdb":
        spec = spec | {"gcsFaultToleranceOptions": options | {"storage": {"enabled": False}}}
    metadata = job.child_metadata(name, job.metadata.annotations)
    return {"apiVersion": labels.API_VERSION, "kind": "RayCluster", "metadata": metadata, "spec": spec}
