"""Lists the children that a cluster should have now."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from ray_operator.api import labels
from ray_operator.api.meta import find_condition
from ray_operator.api.model import Json
from ray_operator.kube import kinds
from ray_operator.kube.events import Event
from ray_operator.kube.kinds import Kind
from ray_operator.kube.objects import Child
from ray_operator.reconcile.raycluster.groups.deployment import GroupScaling
from ray_operator.reconcile.raycluster.observe import Observed, revision
from ray_operator.reconcile.raycluster.rollout import Rollout
from ray_operator.resources.raycluster import auth, autoscaler, names, service, state
from ray_operator.resources.raycluster.budget import budget
from ray_operator.resources.raycluster.cluster import Cluster
from ray_operator.resources.raycluster.deployment import deployment
from ray_operator.resources.raycluster.ingress import ingress
from ray_operator.resources.raycluster.network_policy import network_policies
from ray_operator.resources.raycluster.pod import drain
from ray_operator.resources.raycluster.statefulset import statefulset

_USED_BY_RUNNING_PODS = (kinds.SECRET, kinds.CLAIM, kinds.SERVICE_ACCOUNT, kinds.ROLE, kinds.ROLE_BINDING)
_QUOTA_RETRY_SECONDS = (10, 20, 40, 80, 160, 320, 640)
_SHORTEST_BUDGET_WAIT = 10  # with no drain at all, a starting worker would relax its budget at once


@dataclass
class Children:
    manifests: list[Json] = field(default_factory=list)
    upcoming: list[Json] = field(default_factory=list)  # checked now, so that no pod goes for an edit that will fail
    obsolete: list[tuple[Kind, Child]] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # to record once the manifests are written
    review_at: list[datetime] = field(default_factory=list)


def desired(
    cluster: Cluster,
    observed: Observed,
    rollout: Rollout,
    groups: list[GroupScaling],
    token: bytes | None,
    is_taken: Callable[[Kind, str], bool],
    now: datetime,
    *,
    swapping: bool = False,
) -> Children:
    """`is_taken` tells whether another cluster has a child of that name. For `swapping`, see pacing.py."""
    optional = [
        token and auth.secret(cluster, token),
        state.claim(cluster),
        service.serve_service(cluster),
        ingress(cluster),
    ]
    children = Children([manifest for manifest in optional if manifest])
    rights = autoscaler.rights(cluster, may_scale=not swapping)
    children.manifests += [service.head_service(cluster), *rights, *network_policies(cluster)]
    if (alias := service.job_service(cluster)) and not is_taken(kinds.SERVICE, alias["metadata"]["name"]):
        children.manifests.append(alias)
    has_run = any(pod.status.phase == "Running" for pod in observed.workers)
    # A restart waits for the drains, which would wait for a head that only the restart can mend.
    ends_drains = cluster.spec.suspended or (rollout.restart_cause and observed.head and observed.head.crash)
    if not ends_drains and (has_run or observed.child(kinds.SERVICE, names.nodes_service(cluster.name))):
        children.manifests.append(service.nodes_service(cluster))

    _add_head(children, cluster, observed, rollout)
    for scaling in groups:
        name = _deployment_name(scaling, is_taken)
        _add_deployment(children, scaling, name, rollout, now)
        _add_budget(children, scaling, name, observed.of_group(kinds.BUDGET, scaling.group.name), now)
    children.obsolete = _obsolete(children.manifests, cluster, observed, rollout)
    return children


def _add_head(children: Children, cluster: Cluster, observed: Observed, rollout: Rollout) -> None:
    live = observed.workload(labels.HEAD_GROUP)
    now, final = rollout.now[labels.HEAD_GROUP], rollout.final[labels.HEAD_GROUP]
    replicas, service_name = int(not cluster.spec.suspended), live.spec.service_name if live else ""
    children.manifests.append(statefulset(cluster, now, replicas, service_name))
    if final != now:
        children.upcoming.append(statefulset(cluster, final, replicas, service_name))


def _deployment_name(scaling: GroupScaling, is_taken: Callable[[Kind, str], bool]) -> str:
    if scaling.deployment:
        return scaling.deployment.name
    cluster, group = scaling.cluster.name, scaling.group.name
    return names.group(cluster, group, plain_is_taken=is_taken(kinds.DEPLOYMENT, names.group(cluster, group)))


def _retry_quota(children: Children, manifest: Json, live: Child | None, now: datetime) -> None:
    """A ReplicaSet that a quota refused backs off for up to 17 minutes, but tries at once if its annotations change."""
    failure = live.replica_failure if live else None
    if not failure or not failure.last_transition_time or "exceeded quota" not in failure.message:
        return
    moments = [failure.last_transition_time + timedelta(seconds=seconds) for seconds in _QUOTA_RETRY_SECONDS]
    children.review_at += [moment for moment in moments if moment > now][:1]
    if passed := [moment for moment in moments if moment <= now]:
        manifest["metadata"]["annotations"][labels.QUOTA_RETRY] = passed[-1].isoformat()  # the Deployment hands it on


def _add_deployment(children: Children, scaling: GroupScaling, name: str, rollout: Rollout, now: datetime) -> None:
    cluster, group, no_room = scaling.cluster, scaling.group, scaling.no_room_to_surge
    manifest = deployment(
        cluster, group, name, scaling.record, scaling.replicas, scaling.pace, no_room_to_surge=no_room
    )
    _retry_quota(children, manifest, scaling.deployment, now)
    children.manifests.append(manifest)
    if (final := rollout.final[group.name]) != scaling.record:
        children.upcoming.append(deployment(cluster, group, name, final, scaling.replicas, scaling.pace))
    if no_room:
        message = f"Group {group.name} has no room for an extra pod, so old workers now leave before new ones start."
        children.events.append(Event("NoRoomToSurge", message, occasion=scaling.record.revision))


def _add_budget(children: Children, scaling: GroupScaling, name: str, live: Child | None, now: datetime) -> None:
    if live is None and not any(pod.status.phase == "Running" for pod in scaling.pods):
        return  # there is nothing to protect yet
    patience = timedelta(seconds=max(drain.timeout(scaling.group), _SHORTEST_BUDGET_WAIT))
    deadlines = {}
    for pod in scaling.active:
        ready = find_condition(pod.status.conditions, "Ready")
        if not pod.ready and (since := (ready and ready.last_transition_time) or pod.metadata.creation_timestamp):
            deadlines[pod.name] = since + patience
    overdue = next((pod for pod, deadline in deadlines.items() if deadline <= now), None)
    children.manifests.append(budget(scaling.cluster, scaling.group, name, relaxed=overdue is not None))
    if overdue is None:
        children.review_at += deadlines.values()
    elif live is None or labels.BUDGET_RELAXED not in live.metadata.annotations:
        message = (
            f"Pod {overdue} of group {scaling.group.name} has been unready for {patience.total_seconds():.0f} s, "
            "so the group's disruption budget no longer holds up node drains."
        )
        children.events.append(Event("BudgetRelaxed", message, warning=True))


def _obsolete(
    manifests: list[Json], cluster: Cluster, observed: Observed, rollout: Rollout
) -> list[tuple[Kind, Child]]:
    wanted = {(manifest["kind"], manifest["metadata"]["name"]) for manifest in manifests}
    # A spec can name as its own what we once made for it.
    wanted |= {(kinds.CLAIM.name, state.claim_name(cluster)), (kinds.SECRET.name, auth.source(cluster).secret_name)}
    final = rollout.final[labels.HEAD_GROUP]
    old_head = rollout.now[labels.HEAD_GROUP] != final or (observed.head and revision(observed.head) != final.revision)

    def still_used(kind: Kind, child: Child) -> bool:
        is_head_service = kind == kinds.SERVICE and child.metadata.labels.get(labels.NODE_TYPE) == labels.HEAD
        return bool(old_head) and (kind in _USED_BY_RUNNING_PODS or is_head_service)

    return [
        (kind, child)
        for kind, live in observed.children.items()
        for child in live
        if (kind.name, child.name) not in wanted
        and child.metadata.controller  # a retained volume has none
        and not child.terminating
        and not still_used(kind, child)
    ]
