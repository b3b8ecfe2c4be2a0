"""Conditions beside Ready: what a user should know about a cluster, even one that works."""

from ray_operator.api import labels
from ray_operator.api.meta import Condition
from ray_operator.api.raycluster import status
from ray_operator.api.raycluster.groups import Group, WorkerGroup
from ray_operator.api.raycluster.status import HeadStatus
from ray_operator.kube.objects import Pod
from ray_operator.reconcile.core.cause import quote
from ray_operator.reconcile.core.conditions import condition
from ray_operator.reconcile.core.questions import Answer
from ray_operator.reconcile.raycluster import causes
from ray_operator.reconcile.raycluster.rollout import Rollout
from ray_operator.resources.raycluster import auth, autoscaler, ray_releases
from ray_operator.resources.raycluster.cluster import Cluster
from ray_operator.resources.raycluster.pod import capacity, start_params
from ray_operator.runtime.redis_store import NotChecked, RedisProblem

# With these values a condition is worth a warning, and a mention beside Ready.
WORRYING = {
    (status.AUTHENTICATED, "RayTooOld"),
    (status.DASHBOARD_AVAILABLE, "DashboardOff"),
    (status.REPLICAS_CLAMPED, "OutOfBounds"),
    (status.UPDATE_PENDING, "UpdateHeld"),
    (status.PAUSED, "Paused"),
    (status.DEMAND_UNMET, "NoGroupFits"),
}


def about_spec(cluster: Cluster, rollout: Rollout, head: HeadStatus) -> list[Condition]:
    found = [_authentication(cluster, head.ray_version or cluster.spec.ray_version)]
    if start_params.dashboard_port(start_params.read(cluster.spec.head_group_spec)) is None:
        message = (
            "The dashboard is off or on loopback, so there is no job API, RayJob or `rayctl submit`, scaling down "
            "can't prefer idle workers, and a new Ray version or lost state goes unnoticed."
        )
        found.append(condition(status.DASHBOARD_AVAILABLE, False, "DashboardOff", message))
    clamped = [
        f"Group {group.name} asks for {group.replicas} replicas and is clamped to its "
        f"{'minReplicas' if group.replicas < group.min_replicas else 'maxReplicas'} of {group.clamped_replicas}."
        for group in cluster.spec.worker_group_specs
        if group.replicas != group.clamped_replicas
    ]
    if clamped:
        found.append(condition(status.REPLICAS_CLAMPED, True, "OutOfBounds", " ".join(clamped[:5])))
    if rollout.held:
        message = (
            f"An update of {', '.join(rollout.held[:5])} is pending, held back by upgradeStrategy None or "
            f"{labels.HOLD_UPDATES}: set a new {labels.RESTARTED_AT} annotation to apply it."
        )
        found.append(condition(status.UPDATE_PENDING, True, "UpdateHeld", message))
    if cluster.metadata.switched_on(labels.PAUSED):
        message = f"Reconciling is paused: remove the annotation {labels.PAUSED} to go on."
        found.append(condition(status.PAUSED, True, "Paused", message))
    return found


def _authentication(cluster: Cluster, ray_version: str) -> Condition:
    if auth.source(cluster).mode == "disabled":
        return condition(status.AUTHENTICATED, False, "Disabled", "Whoever can reach the cluster can run code on it.")
    if ray_releases.predates_tokens(ray_version):
        message = (
            f"Ray {quote(ray_version)} is too old for tokens, so the cluster is open to whoever can reach it: "
            "use Ray 2.52 or later."
        )
        return condition(status.AUTHENTICATED, False, "RayTooOld", message)
    return condition(status.AUTHENTICATED, True, "Token")


def about_redis(answer: Answer[None]) -> Condition:
    if answer.error is None:
        return condition(status.EXTERNAL_REDIS_READY, True, "Reachable", "The external Redis accepts the login.")
    problem = answer.error if isinstance(answer.error, RedisProblem) else NotChecked("its settings can't be read now")
    value = None if isinstance(problem, NotChecked) else False
    return condition(status.EXTERNAL_REDIS_READY, value, problem.reason, f"External Redis: {quote(str(problem))}.")


def about_autoscaler(cluster: Cluster, head: Pod | None, demands: list[dict[str, float]]) -> list[Condition]:
    container = head.container(autoscaler.CONTAINER) if head and head.active else None
    if head and container and container.ready:
        found = [condition(status.AUTOSCALER_READY, True, "Running")]
    else:
        cause = causes.of_container(head, container) if head and container else None
        found = [
            condition(status.AUTOSCALER_READY, False, *((cause.reason, cause.message) if cause else ("Starting",)))
        ]
    unmet = [shape for shape in demands if not any(_fits(shape, group) for group in cluster.spec.groups)]
    if unmet:
        shape = ", ".join(f"{name}: {amount:g}" for name, amount in unmet[0].items())
        message = f"No worker group can meet the demand for {{{quote(shape)}}}: add a group with such pods."
        found.append(condition(status.DEMAND_UNMET, True, "NoGroupFits", message))
    return found


def _fits(shape: dict[str, float], group: Group) -> bool:
    if isinstance(group, WorkerGroup) and (group.max_replicas == 0 or group.suspend):
        return False
    params = start_params.read(group)
    flags = params | capacity.flags(group, params)
    offered = capacity.custom_resources(group, params)
    offered |= {name: float(flags.get(flag, "inf")) for name, flag in capacity.BUILT_IN.items()}
    # Ray makes up some resources as it runs: for nodes, accelerator types and placement groups.
    stated = {name: amount for name, amount in shape.items() if ":" not in name and "_group_" not in name}
    return all(amount <= offered.get(name, 0) for name, amount in stated.items())
