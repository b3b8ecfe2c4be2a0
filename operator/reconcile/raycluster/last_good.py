"""Scales, suspends and resumes a cluster whose spec is refused.

The counts come from the spec, as the CRD vouches for them. All else comes from the records of what runs.
"""

from datetime import datetime

import msgspec

from ray_operator.api import labels
from ray_operator.api.fields import UNBOUNDED
from ray_operator.api.model import Record, without_nulls
from ray_operator.api.raycluster.groups import HeadGroup, ScaleStrategy, WorkerGroup
from ray_operator.api.raycluster.options import AuthOptions
from ray_operator.api.raycluster.spec import RayClusterSpec
from ray_operator.kube import kinds
from ray_operator.kube.children import Workload
from ray_operator.model import names
from ray_operator.model.cluster import Cluster
from ray_operator.model.records.running import Running
from ray_operator.reconcile.core.plan import Deletion, Patch, Plan
from ray_operator.reconcile.raycluster.groups import choice, failed, indexes, scale_subresource
from ray_operator.reconcile.raycluster.groups.choice import Shape, Shapes
from ray_operator.reconcile.raycluster.groups.multi_host import MultiHostGroup
from ray_operator.reconcile.raycluster.head import nodes_service
from ray_operator.reconcile.raycluster.manifests import Children
from ray_operator.reconcile.raycluster.part import Part
from ray_operator.reconcile.raycluster.scheduling import gang, quota
from ray_operator.reconcile.raycluster.world import LoadedCluster, Observed, World, group_name


class _GroupCounts(Record):
    group_name: str
    replicas: int = 0
    min_replicas: int = 0
    max_replicas: int = UNBOUNDED
    suspend: bool = False
    scale_strategy: ScaleStrategy = msgspec.field(default_factory=ScaleStrategy)


class _Counts(Record):
    worker_group_specs: list[_GroupCounts] = []
    replicas: int | None = None
    suspend: bool = False
    idle_suspend: bool = False
    ray_version: str = ""


def scale(loaded: LoadedCluster, world: World, now: datetime) -> tuple[Cluster | None, list[Shape], Part]:
    """Returns the cluster that runs, its groups, and the writes that give them the spec's counts."""
    observed, cluster = world.observed, _cluster(loaded, world)
    if cluster is None or cluster.metadata.switched_on(labels.PAUSED):
        return cluster, _groups(cluster, observed) if cluster else [], Part()
    cluster, agreement = scale_subresource.agree(cluster, world.recall.history)
    groups = _groups(cluster, observed)
    writes = Part.combine(
        agreement,
        gang.follow_counts(cluster, loaded.status, observed),
        choice.ask_about(groups, loaded.status, world, now),
        failed.remove(observed),
        Plan(pod_labels=indexes.patches(groups)),
        _scale_workloads(cluster, world, groups, now),
    )
    return cluster, groups, writes


def _cluster(loaded: LoadedCluster, world: World) -> Cluster | None:
    """The cluster as it was before the refused edit, without pod templates. None if nothing was ever made."""
    if (head := world.observed.records.get(labels.HEAD_GROUP)) is None:
        return None
    running, counts = Running.of(head, loaded.metadata.name), msgspec.convert(without_nulls(loaded.written), _Counts)
    groups = [WorkerGroup(template={}, **msgspec.structs.asdict(each)) for each in counts.worker_group_specs]
    wanted = loaded.spec.auth_options.mode if loaded.spec else None
    spec = RayClusterSpec(
        head_group_spec=HeadGroup(template=head.template()),
        worker_group_specs=groups,
        replicas=counts.replicas,
        suspend=counts.suspend or quota.would_resume_outside_quota(loaded, world.observed),
        idle_suspend=counts.idle_suspend,
        ray_version=counts.ray_version,
        enable_in_tree_autoscaling=running.autoscaled,
        auth_options=AuthOptions(mode=wanted or ("token" if running.auth.mode == "token" else "disabled")),
    )
    return Cluster(loaded.metadata, spec, head.defaults, world.site, limits=world.limits)


def _groups(cluster: Cluster, observed: Observed) -> list[Shape]:
    """The groups that exist. One that the refused edit removes keeps its size."""
    listed = {group.name: group for group in cluster.spec.worker_group_specs}
    shapes = Shapes(cluster, observed)
    for each in observed.deployments:
        name = group_name(each)
        listed.setdefault(name, WorkerGroup(group_name=name, template={}, replicas=shapes.size(each)))
    head_epoch = observed.head.metadata.annotations.get(labels.EPOCH) if observed.head else None
    return [
        shapes.of(group, record, stopped=head_epoch not in (None, str(record.epoch)))
        for name, group in listed.items()
        if observed.workload(name) and (record := observed.records.get(name))
    ]


def _scale_workloads(cluster: Cluster, world: World, shapes: list[Shape], now: datetime) -> Plan:
    observed, children = world.observed, Children(cluster, world)
    plan = children.plan
    plan.edits += _scaled(kinds.STATEFUL_SET, observed.workload(labels.HEAD_GROUP), int(not cluster.spec.suspended))
    plan.edits += _scaled(
        kinds.STATEFUL_SET, observed.second_head_workload(cluster.name), int(not cluster.spec.suspended)
    )
    for each in shapes:
        plan.edits += each.removals()
        if isinstance(each, MultiHostGroup):
            each.add_replicas(children, now)
        elif not each.awaits_loads:
            plan.edits += _scaled(kinds.DEPLOYMENT, each.deployment, each.replicas)
    live = observed.service(names.nodes_service(cluster.name))
    if cluster.spec.suspended:  # without that Service, drains end
        plan.deletions += [Deletion.of(kinds.SERVICE, live)] if live else []
    elif any(pod.status.phase == "Running" for pod in observed.workers):
        nodes_service.add(children, cluster, observed, shapes)
    return plan


def _scaled(kind: kinds.Kind, workload: Workload | None, replicas: int) -> list[Patch]:
    if workload is None or workload.spec.replicas == replicas:
        return []
    return [Patch(kind, workload.name, {"metadata": {"uid": workload.metadata.uid}, "spec": {"replicas": replicas}})]
