"""Decides how many workers a group's Deployment runs, and which pods go.

A ReplicaSet picks its own victims: unscheduled, Pending and unready pods first, then the lowest deletion cost.
"""

from dataclasses import dataclass
from functools import cached_property

from ray_operator.api import labels
from ray_operator.api.raycluster.groups import WorkerGroup
from ray_operator.kube.objects import Child, Pod
from ray_operator.reconcile.raycluster.groups.rollout_speed import GroupPacing
from ray_operator.reconcile.raycluster.observe import mixed
from ray_operator.resources.raycluster import deployment
from ray_operator.resources.raycluster.cluster import Cluster
from ray_operator.resources.raycluster.deployment import Pace
from ray_operator.resources.raycluster.template_record import TemplateRecord
from ray_operator.runtime.head import Load

NAMED_COST = -1000


@dataclass
class GroupScaling:
    cluster: Cluster
    group: WorkerGroup
    deployment: Child | None
    pods: list[Pod]
    record: TemplateRecord
    stopped: bool

    @cached_property
    def active(self) -> list[Pod]:
        return [pod for pod in self.pods if pod.active]

    @cached_property
    def named(self) -> list[Pod]:
        """Only this group's own pods can match, so stale and foreign names come to nothing."""
        return [pod for pod in self.active if pod.name in self.group.scale_strategy.workers_to_delete]

    @cached_property
    def others(self) -> list[Pod]:
        return [pod for pod in self.active if pod.name not in self.group.scale_strategy.workers_to_delete]

    @property
    def current(self) -> int:
        return self.deployment.spec.replicas if self.deployment else 0

    @cached_property
    def desired(self) -> int:
        if self.cluster.spec.suspended or self.group.suspend:
            return 0
        if not self.cluster.spec.enable_in_tree_autoscaling:
            return self.group.clamped_replicas
        # The autoscaler has the last word: a worker that has joined stays until it is named.
        joined = sum(1 for pod in self.others if _has_joined(pod))
        return max(self.group.clamped_replicas, min(joined, self.current, self.group.max_replicas))

    @property
    def replicas(self) -> int:
        return 0 if self.stopped else self.desired

    @property
    def lowering(self) -> bool:
        return self.replicas < self.current

    @property
    def needs_ranking(self) -> bool:
        """Whether the ReplicaSet will have to choose among ready workers."""
        choice = sum(pod.ready for pod in self.others) > self.replicas or (mixed(self.active) and not self.named)
        return self.lowering and self.replicas > 0 and choice

    def costs(self, loads: dict[str, Load] | None) -> list[tuple[Pod, int]]:
        """The deletion costs to write before the count drops."""
        wanted = [(pod, NAMED_COST) for pod in self.named if self.lowering]
        if loads is not None and self.needs_ranking:
            wanted += [(pod, int(loads.get(pod.name, loads.get(pod.status.pod_ip, Load.IDLE)))) for pod in self.others]
        return [
            (pod, cost) for pod, cost in wanted if pod.metadata.annotations.get(labels.DELETION_COST, "0") != str(cost)
        ]

    @property
    def to_delete(self) -> list[Pod]:
        """The named pods that the ReplicaSet won't remove itself. It replaces each, unless the count drops too."""
        settled = not mixed(self.active) and all(pod.ready for pod in self.others)
        replica_set_will_choose = len(self.active) > self.replicas
        return [] if settled and replica_set_will_choose else self.named

    @cached_property
    def _pacing(self) -> GroupPacing | None:
        if not self.deployment:
            return None
        return GroupPacing(self.cluster, self.group, self.deployment, self.active, self.record.revision, self.replicas)

    @property
    def no_room_to_surge(self) -> bool:
        return self._pacing is not None and self._pacing.no_room_to_surge

    @property
    def swap_is_due(self) -> bool:
        return self._pacing is not None and self._pacing.swap_is_due

    @property
    def pace(self) -> Pace:
        return self._pacing.pace if self._pacing else deployment.pace(self.cluster, self.group)


def _has_joined(pod: Pod) -> bool:
    return pod.ready or bool(pod.ray_container and pod.ray_container.started)
