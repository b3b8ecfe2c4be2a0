"""One cluster's objects as the caches have them."""

from dataclasses import dataclass, field
from functools import cached_property

from ray_operator.api import labels
from ray_operator.api.meta import Metadata
from ray_operator.kube import kinds
from ray_operator.kube.kinds import Kind
from ray_operator.kube.objects import Child, Pod
from ray_operator.reconcile.core.context import Context
from ray_operator.resources.raycluster import template_record
from ray_operator.resources.raycluster.template_record import TemplateRecord


def belongs_to(owner: Metadata, child: Metadata) -> bool:
    """The annotation speaks for a child whose owner reference was removed, or that is meant to have none."""
    controller = child.controller
    return (controller.uid if controller else child.annotations.get(labels.CLUSTER_UID)) == owner.uid


def revision(pod: Pod) -> str:
    return pod.metadata.annotations.get(labels.REVISION, "")


def mixed(pods: list[Pod]) -> bool:
    """Whether they come from more than one ReplicaSet."""
    return len({pod.metadata.labels.get("pod-template-hash") for pod in pods}) > 1


def group_name(item: Pod | Child) -> str:
    return item.metadata.labels.get(labels.GROUP, "")


@dataclass
class Observed:
    children: dict[Kind, list[Child]] = field(default_factory=dict)
    pods: list[Pod] = field(default_factory=list)  # oldest first, and without those that have finished
    kuberay_pods: list[Pod] = field(default_factory=list)
    pods_going: bool = False  # some are being removed, whether or not they have finished

    def of_kind(self, kind: Kind) -> list[Child]:
        return self.children.get(kind, [])

    def child(self, kind: Kind, name: str | None) -> Child | None:
        return next((child for child in self.of_kind(kind) if child.name == name), None)

    def of_group(self, kind: Kind, group: str) -> Child | None:
        return next((child for child in self.of_kind(kind) if group_name(child) == group), None)

    def workload(self, group: str) -> Child | None:
        return self.of_group(kinds.STATEFUL_SET if group == labels.HEAD_GROUP else kinds.DEPLOYMENT, group)

    def pods_of(self, group: str) -> list[Pod]:
        return [pod for pod in self.pods if group_name(pod) == group]

    @property
    def head(self) -> Pod | None:
        return next(iter(self.pods_of(labels.HEAD_GROUP)), None)

    @property
    def workers(self) -> list[Pod]:
        return [pod for pod in self.pods if group_name(pod) != labels.HEAD_GROUP]

    @cached_property
    def records(self) -> dict[str, TemplateRecord]:
        """By group."""
        workloads = self.of_kind(kinds.STATEFUL_SET) + self.of_kind(kinds.DEPLOYMENT)
        found = {group_name(child): template_record.read(child.metadata.annotations) for child in workloads}
        return {group: record for group, record in found.items() if record}


def observe(context: Context, owner: Metadata) -> Observed:
    key = owner.namespace, owner.name
    labelled = sorted(context.pods.labelled_for(*key), key=lambda pod: (pod.metadata.creation_timestamp, pod.name))
    ours = [pod for pod in labelled if pod.metadata.annotations.get(labels.CLUSTER_UID) == owner.uid]
    # We never own a pod directly.
    kuberays = [pod for pod in labelled if (boss := pod.metadata.controller) and boss.uid == owner.uid]
    return Observed(
        children={
            kind: [child for child in store.labelled_for(*key) if belongs_to(owner, child.metadata)]
            for kind, store in context.children.items()
        },
        pods=[pod for pod in ours if not pod.finished],
        kuberay_pods=[pod for pod in kuberays if not pod.finished],
        pods_going=any(pod.terminating for pod in ours),
    )
