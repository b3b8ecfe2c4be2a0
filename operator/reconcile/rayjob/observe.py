"""What the caches have of one attempt: its cluster, that cluster's pods, and its Job."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from ray_operator.api import labels
from ray_operator.api.meta import Condition, Metadata, is_true
from ray_operator.api.raycluster.status import HEAD_POD_READY, PROVISIONED, RayClusterStatus
from ray_operator.api.rayjob.status import RayJobStatus
from ray_operator.kube.objects import Cached, Child, CustomResource, Pod
from ray_operator.reconcile.core import load
from ray_operator.reconcile.core.context import Context

NOT_YET_DUE = datetime.max.replace(tzinfo=UTC)


def is_owned_by(owner: Metadata, child: Cached | None) -> bool:
    controller = child.metadata.controller if child else None
    return controller is not None and controller.uid == owner.uid


@dataclass
class Seen:
    cluster: CustomResource | None = None
    cluster_status: RayClusterStatus = field(default_factory=RayClusterStatus)
    head: Pod | None = None
    address: str = ""  # of the dashboard, for pods
    submitter: Child | None = None
    leaving_until: datetime | None = None  # when the last pod of a deleted cluster is due to be gone

    @property
    def head_container(self) -> str:
        """The ID of the head's Ray container, if it is ready."""
        container = self.head.ray_container if self.head and self.head.active else None
        return container.container_id if container and container.ready else ""

    @property
    def takes_jobs(self) -> bool:
        """A cluster that was once ready need not be so now: an autoscaled one often has a worker on its way."""
        status = self.cluster_status
        head_known = bool(status.head.cluster_id) and status.head.container_id == self.head_container
        return (
            head_known
            and is_true(status.conditions, PROVISIONED)
            and is_true(status.conditions, HEAD_POD_READY)
            and bool(self.address)
            and status.state != "suspending"
        )

    @property
    def submitter_end(self) -> Condition | None:
        conditions = self.submitter.status.conditions if self.submitter else None
        ends = (each for each in conditions or [] if each.type in ("Complete", "Failed") and each.status == "True")
        return next(ends, None)


def observe(context: Context, job: Metadata, status: RayJobStatus, *, own_cluster: bool) -> Seen:
    key = job.namespace, status.ray_cluster_name
    submitter = context.submitters.get(job.namespace, job.name)
    seen = Seen(submitter=submitter if is_owned_by(job, submitter) else None)
    cluster = context.clusters.get(*key)
    replaced = cluster and status.attempt.cluster_uid not in ("", cluster.metadata.uid)
    if cluster and not cluster.terminating and not replaced and (is_owned_by(job, cluster) or not own_cluster):
        seen.cluster, seen.cluster_status = cluster, load.status_of(cluster)
        head = seen.cluster_status.head
        pod = context.pods.get(job.namespace, head.pod_name)
        if pod and pod.metadata.annotations.get(labels.CLUSTER_UID) == cluster.metadata.uid:
            seen.head = pod
        if head.service_name and head.dashboard_port:
            domain = context.settings.site.cluster_domain
            seen.address = f"{head.service_name}.{job.namespace}.svc.{domain}:{head.dashboard_port}"
    elif own_cluster:
        # A pod on a lost node stays for ever, so none counts beyond its grace period.
        pods = (pod.metadata for pod in context.pods.labelled_for(*key) if not pod.finished)
        seen.leaving_until = max((pod.deletion_timestamp or NOT_YET_DUE for pod in pods), default=None)
    return seen
