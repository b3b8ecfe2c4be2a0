"""Makes and removes a RayJob's cluster and Job. Each is written once, and an attempt never edits them."""

from dataclasses import dataclass
from typing import Any

import msgspec

from ray_operator.api import labels
from ray_operator.api.model import Json, without_nulls
from ray_operator.api.rayjob.status import RayJobStatus
from ray_operator.kube import kinds
from ray_operator.kube.client import ApiError
from ray_operator.kube.kinds import Kind
from ray_operator.kube.objects import Cached, CustomResource
from ray_operator.kube.store import Store
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.raycluster.causes import Cause, quote
from ray_operator.reconcile.rayjob.observe import Seen, is_owned_by
from ray_operator.resources.rayjob.cluster import own_cluster
from ray_operator.resources.rayjob.job import Job
from ray_operator.resources.rayjob.submitter import Target, submitter


@dataclass
class Children:
    context: Context
    job: Job
    status: RayJobStatus
    seen: Seen

    async def make(self) -> Cause | None:
        """Returns what is in the way."""
        job, status, seen = self.job, self.status, self.seen
        if seen.cluster is None:
            if job.spec.selected_cluster or status.attempt.live:
                return None
            return await self._create(kinds.RAY_CLUSTER, own_cluster(job, status.ray_cluster_name))
        auth = seen.cluster_status.auth
        if not job.spec.has_pod or seen.submitter or not seen.address or not auth:
            return None
        # A follower starts beside the head, but not before the head's name resolves: DNS caches a miss.
        is_due = status.attempt.live and not status.job_status if job.pod_submits else seen.cluster_status.head.pod_ip
        if not is_due:
            return None
        head_pod = _spec_of(seen.cluster)["headGroupSpec"]["template"]["spec"]
        target = Target(status.attempt.number, status.job_id, seen.cluster.name, seen.address, auth, head_pod)
        return await self._create(kinds.JOB, submitter(job, target))

    async def _create(self, kind: Kind, manifest: Json) -> Cause | None:
        store: Store[Any] = self.context.submitters if kind == kinds.JOB else self.context.clusters
        client, name = self.context.client, manifest["metadata"]["name"]
        try:
            path = kind.path(self.job.namespace)
            body: bytes | None = await client.request("POST", path, query={"fieldValidation": "Strict"}, body=manifest)
        except ApiError as error:
            if error.status in (400, 403, 413, 422):
                return Cause(
                    f"{kind.name}Refused", f"The API server refuses {kind.name} {name}: {quote(error.message)}."
                )
            if error.status != 409:
                raise
            body = await client.read(kind, self.job.namespace, name)
        found = store.decode(body) if body else None
        if found is None or found.terminating or not is_owned_by(self.job.metadata, found):
            return self._in_the_way(kind, name, found)
        store.changed(found)
        return Cause("Creating", f"{kind.name} {name} was created.", problem=False)

    def _in_the_way(self, kind: Kind, name: str, found: Cached | None) -> Cause:
        owner = found.metadata.controller if found else None
        if found is None or found.terminating or (owner and (owner.kind, owner.name) == ("RayJob", self.job.name)):
            return Cause("PreviousJobRemains", f"Waiting for an earlier {kind.name} {name} to go.", problem=False)
        return Cause(
            "NameTaken", f"{kind.name} {name} exists and is not this RayJob's: delete it, or rename the RayJob."
        )

    async def delete_cluster(self) -> bool:
        cluster = self.seen.cluster
        if cluster is None or not is_owned_by(self.job.metadata, cluster):
            return False
        await self.context.client.delete(kinds.RAY_CLUSTER, self.job.namespace, cluster.name, cluster.metadata.uid)
        return True

    async def delete_workers(self) -> bool:
        """By suspending the groups, which neither minReplicas nor Ray's autoscaler can undo."""
        cluster = self.seen.cluster
        if cluster is None or not is_owned_by(self.job.metadata, cluster):
            return False
        operations = [
            {"op": "add", "path": f"/spec/workerGroupSpecs/{index}/suspend", "value": True}
            for index, group in enumerate(_spec_of(cluster).get("workerGroupSpecs", []))
            if not group.get("suspend")
        ]
        if operations:
            await self.context.client.patch(kinds.RAY_CLUSTER, self.job.namespace, cluster.name, operations)
        return bool(operations)

    async def delete_submitter(self) -> None:
        if (found := self.seen.submitter) and not found.terminating:
            await self.context.client.delete(kinds.JOB, self.job.namespace, found.name, found.metadata.uid)

    async def end_submitter(self) -> None:
        """A follower whose job is gone would wait for ever, and deleting its pod would lose the output."""
        if (found := self.seen.submitter) is None or self.seen.submitter_end or self.status.attempt.live:
            return
        if self.job.pod_submits:
            # Its log is of use unless it is still to submit the job.
            if not self.status.job_status:
                await self.delete_submitter()
            return
        client, outcome = self.context.client, {labels.OUTCOME: self.status.job_deployment_status}
        selector = f"batch.kubernetes.io/controller-uid={found.metadata.uid}"
        for pod in await client.list(kinds.POD, self.job.namespace, labelSelector=selector):
            if labels.OUTCOME not in pod["metadata"].get("annotations", {}):
                patch = {"metadata": {"annotations": outcome}}
                await client.patch(kinds.POD, self.job.namespace, pod["metadata"]["name"], patch)


def _spec_of(cluster: CustomResource) -> Json:
    spec: Json = without_nulls(msgspec.json.decode(cluster.spec))
    return spec
