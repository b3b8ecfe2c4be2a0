"""One reconcile of one RayCluster, as a list of steps. It never waits, and never asks what changed."""

import dataclasses
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from ray_operator.api import labels
from ray_operator.api.digest import digest
from ray_operator.api.meta import find_condition, is_true
from ray_operator.api.model import Json, SpecError
from ray_operator.api.raycluster.status import EXTERNAL_REDIS_READY, READY
from ray_operator.kube import events, kinds
from ray_operator.kube.events import Event
from ray_operator.kube.kinds import Kind
from ray_operator.kube.objects import CustomResource
from ray_operator.kube.questions import Questions
from ray_operator.kube.queue import WorkQueue
from ray_operator.reconcile.core import load
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.core.writer import Refused, Writer
from ray_operator.reconcile.raycluster import (
    children,
    conditions,
    head_identity,
    readiness,
    redis_access,
    rollout,
    scale_subresource,
    status,
    stuck_head,
    tokens,
    versions,
)
from ray_operator.reconcile.raycluster.causes import Cause
from ray_operator.reconcile.raycluster.groups.deployment import GroupScaling
from ray_operator.reconcile.raycluster.groups.rollout_speed import SWAP_SECONDS
from ray_operator.reconcile.raycluster.observe import observe
from ray_operator.reconcile.raycluster.questions import Inquiries
from ray_operator.reconcile.raycluster.rollout import Rollout
from ray_operator.reconcile.raycluster.status import Report
from ray_operator.resources.raycluster import auth, external_redis, validation
from ray_operator.resources.raycluster.cluster import Cluster

RETRY_REFUSED_SECONDS = 5
# Pods come one by one, and each would cost a write.
PROGRESS_DELAY_SECONDS = 1.5
PENDING_DELAY_SECONDS = 5  # while no more or fewer of them are ready


@dataclass(slots=True)
class Memory:
    """What saves work or improves a repair. A reconcile is correct without it."""

    uid: str
    token: bytes | None = None
    valid: str = ""  # hashes of the last spec that passed validation, and the last templates that passed a dry run
    dry_run: str = ""
    status_due: float = 0
    swap_ends: float = 0
    cut_drains: dict[str, str] = field(default_factory=dict)


class Gone(Exception):
    """The cached RayCluster no longer exists."""


class ClusterPass:
    def __init__(
        self, context: Context, queue: WorkQueue, questions: Questions, memory: Memory, resource: CustomResource
    ) -> None:
        self.context = context
        self.queue = queue
        self.memory = memory
        self.resource = resource
        self.key = resource.metadata.namespace, resource.name
        self.now = datetime.now(UTC).replace(microsecond=0)
        self.observed = observe(context, resource.metadata)
        self.previous = load.status_of(resource)
        # A new chart default must change no cluster that exists.
        recorded = (record.defaults for record in self.observed.records.values())
        self.defaults = self.previous.defaults or next(recorded, context.settings.defaults)
        self.status = replace(self.previous, defaults=self.defaults)
        self.ask = Inquiries(context, queue, questions, self.key, self.observed.head, self.previous, self.now)
        self.events: list[Event] = []
        self.head_known = True
        self.handle_patch: list[Json] = []  # sent after the children, so that scaling need not wait for it

    async def run(self) -> None:
        try:
            report = await self._converge()
            await self._settle_handle()
            await self._write_status(report)
        except Gone:
            self.context.clusters.deleted(self.resource)

    async def _converge(self) -> Report:
        try:
            cluster = self._read_spec()
        except Refused as refusal:
            return status.of_refused(self.previous, self.observed, refusal.cause)
        paused = cluster.metadata.switched_on(labels.PAUSED)
        if not paused:
            await self._settle_finalizer(cluster)
            self.handle_patch = scale_subresource.patch(cluster.metadata, cluster.spec)
        if self.handle_patch:
            cluster = dataclasses.replace(cluster, spec=scale_subresource.patched(cluster.metadata, cluster.spec))
        cluster = self._hear_from_head(cluster)
        token = self._choose_token(cluster)
        strategy = cluster.spec.upgrade_strategy.type or self.context.settings.upgrade_strategy
        fingerprint = auth.fingerprint(cluster, token) if token else ""
        plan = rollout.plan(cluster, self.observed, strategy, fingerprint, head_known=self.head_known)
        try:
            if not paused:
                await self._write_children(cluster, plan, token)
        except Refused as refusal:
            if refusal.may_pass:
                self.queue.add_after(self.key, RETRY_REFUSED_SECONDS)
            return dataclasses.replace(self._report(cluster, plan), cause=_redacted(refusal.cause, cluster))
        return self._report(cluster, plan)

    def _read_spec(self) -> Cluster:
        if pods := self.observed.kuberay_pods:
            message = f"Pod {pods[0].name} is KubeRay's, so the cluster is left alone: delete its pods to move it."
            raise Refused(Cause("KubeRayPodsPresent", message), may_pass=False)
        metadata = self.resource.metadata
        checked = digest([self.resource.spec, metadata.labels, metadata.annotations])
        try:
            cluster = load.cluster_of(self.resource, self.defaults, self.context.settings.site)
            problems = [] if checked == self.memory.valid else validation.problems(cluster)
        except SpecError as error:
            problems = [str(error)]
        if problems:
            raise Refused(Cause("InvalidSpec", "; ".join(problems[:5])[:2000] + "."), may_pass=False)
        self.memory.valid = checked
        return cluster

    async def _settle_finalizer(self, cluster: Cluster) -> None:
        present = cluster.metadata.finalizers
        wanted = [name for name in present if name not in (labels.REDIS_CLEANUP, labels.KUBERAY_REDIS_CLEANUP)]
        if redis_access.needs_cleanup(cluster, external_redis.of(cluster)):
            wanted.append(labels.REDIS_CLEANUP)
        if set(wanted) != set(present):
            await self._patch_self([{"op": "add", "path": "/metadata/finalizers", "value": wanted}])

    async def _settle_handle(self) -> None:
        if self.handle_patch:
            await self._patch_self(self.handle_patch)
            self.handle_patch = []

    def _hear_from_head(self, cluster: Cluster) -> Cluster:
        answer = self.ask.identity()
        self.head_known = answer is not None
        identity = (answer.value if answer else None) or head_identity.from_crash(self.observed.head, self.status.head)
        self.status, news = head_identity.absorb(
            self.status, cluster.spec.ray_version, identity, self.ask.head_container
        )
        self.events += news
        known = self.status.versions
        return dataclasses.replace(
            cluster, changed_versions=versions.changed(known), state_suffix=versions.state_suffix(known)
        )

    def _choose_token(self, cluster: Cluster) -> bytes | None:
        secret = self.observed.child(kinds.SECRET, cluster.name)
        token = tokens.choose(cluster, secret, self.memory.token)
        if token == tokens.stored(secret):
            self.memory.token = token
        return token

    def _groups(self, cluster: Cluster, plan: Rollout) -> list[GroupScaling]:
        seen = self.observed
        return [
            GroupScaling(
                cluster,
                group,
                seen.workload(group.name),
                seen.pods_of(group.name),
                plan.now[group.name],
                plan.workers_stopped,
            )
            for group in cluster.spec.worker_group_specs
        ]

    def _is_another_clusters(self, kind: Kind, name: str) -> bool:
        live = self.context.children[kind].get(self.key[0], name)
        owner = live.metadata.controller if live else None
        return owner is not None and owner.kind == kinds.RAY_CLUSTER.name and owner.name != self.resource.name

    def _swapping(self, groups: list[GroupScaling]) -> bool:
        if any(group.swap_is_due for group in groups):
            self.memory.swap_ends = time.monotonic() + SWAP_SECONDS
        if (remaining := self.memory.swap_ends - time.monotonic()) > 0:
            self.queue.add_after(self.key, remaining)
        return remaining > 0

    async def _write_children(self, cluster: Cluster, plan: Rollout, token: bytes | None) -> None:
        groups = self._groups(cluster, plan)
        wanted = children.desired(
            cluster,
            self.observed,
            plan,
            groups,
            token,
            self._is_another_clusters,
            self.now,
            swapping=self._swapping(groups),
        )
        for moment in wanted.review_at:
            self.queue.add_after(self.key, (moment - self.now).total_seconds())
        writer = Writer(self.context, cluster.metadata)
        changes = writer.changes(wanted.manifests)

        # The head has 2 s to answer these, and its answer brings us back.
        old_head = self.observed.records.get(labels.HEAD_GROUP)
        head_restarts = old_head is not None and old_head.revision != plan.now[labels.HEAD_GROUP].revision
        ranking = any(group.needs_ranking for group in groups)
        if head_restarts or ranking:
            await self._settle_handle()  # it raises the generation, which would outdate the answers
        jobs = self.ask.jobs_on_head(self.resource.metadata.generation) if head_restarts else None
        loads = self.ask.loads(self.resource.metadata.generation) if ranking else None
        if (head_restarts and jobs is None) or (ranking and loads is None):
            return

        if any(change.live is None for change in changes):
            await self._confirm_exists()
        upcoming = digest(wanted.upcoming)
        await writer.dry_run(changes + (writer.changes(wanted.upcoming) if upcoming != self.memory.dry_run else []))
        self.memory.dry_run = upcoming
        await stuck_head.before_scaling(self.context, groups, loads.value if loads else None)
        await writer.write(changes)
        for kind, child in wanted.obsolete:
            await writer.delete(kind, child)
        await stuck_head.unstick_head(self.context, cluster, self.observed)
        self.ask.forget_what_ages()
        if changes:
            self.observed = observe(self.context, cluster.metadata)
            self.events += wanted.events
        if head_restarts and self.observed.head:
            self.events.append(_head_restart(plan, (jobs and jobs.value) or []))

    async def _confirm_exists(self) -> None:
        """A child of a cluster that is gone would be collected and made again, without end."""
        body = await self.context.client.read(kinds.RAY_CLUSTER, *self.key)
        live = self.context.clusters.decode(body) if body else None
        if live is None or live.metadata.uid != self.resource.metadata.uid:
            raise Gone

    def _report(self, cluster: Cluster, plan: Rollout) -> Report:
        groups = self._groups(cluster, plan)
        report = status.of_cluster(self.status, cluster, self.observed, plan, groups, self.ask.latest_warning)
        if report.cause is None and not self.head_known and not is_true(self.previous.conditions, READY):
            report.cause = Cause("HeadStarting", "The head is starting.", problem=False)  # it may need a restart yet
        if cluster.spec.enable_in_tree_autoscaling:
            report.conditions += conditions.about_autoscaler(cluster, self.observed.head, self.ask.demands())
        if redis := external_redis.of(cluster):
            answer = self.ask.redis(cluster, redis)
            found = (
                conditions.about_redis(answer)
                if answer
                else find_condition(self.previous.conditions, EXTERNAL_REDIS_READY)
            )
            report.conditions += [found] if found else []
            if found and found.status == "False" and report.cause and not cluster.spec.suspended:
                report.cause = readiness.most_telling([Cause(f"Redis{found.reason}", found.message), report.cause])
        return report

    async def _write_status(self, report: Report) -> None:
        new = status.conclude(report, self.previous, self.resource.metadata.generation, self.now)
        while self.memory.cut_drains:
            self.events.append(_cut_drain(*self.memory.cut_drains.popitem()))
        # Events go first: a repeat is dropped, whereas one that a crash skipped would never come.
        for event in self.events + status.news(new, self.previous):
            await events.record(self.context.client, kinds.RAY_CLUSTER, self.resource.metadata, event)
        if new != self.previous:
            if status.is_mere_progress(new, self.previous):
                pending = new.ready_worker_replicas == self.previous.ready_worker_replicas
                due = time.monotonic() + (PENDING_DELAY_SECONDS if pending else PROGRESS_DELAY_SECONDS)
                self.memory.status_due = min(self.memory.status_due or due, due)
                if (remaining := self.memory.status_due - time.monotonic()) > 0:
                    return self.queue.add_after(self.key, remaining)
            await self._patch_self([{"op": "add", "path": "/status", "value": msgspec.to_builtins(new)}], "status")
        self.memory.status_due = 0

    async def _patch_self(self, operations: list[Json], subresource: str = "") -> None:
        guard = {"op": "replace", "path": "/metadata/resourceVersion", "value": self.resource.metadata.resource_version}
        reply = await self.context.client.patch(kinds.RAY_CLUSTER, *self.key, [guard, *operations], subresource)
        self.resource = self.context.clusters.remember(reply)


def _redacted(cause: Cause, cluster: Cluster) -> Cause:
    """The API server quotes what it refuses."""
    redis = external_redis.of(cluster)
    password = redis.credentials.get("redis-password", {}).get("value") if redis else None
    message = cause.message
    for secret in filter(None, (password, auth.written_token(cluster))):
        message = message.replace(secret, "***")
    return dataclasses.replace(cause, message=message)


def _head_restart(plan: Rollout, jobs: list[str]) -> Event:
    why = plan.restart_cause or "its template changed"
    ending = f" These jobs are driven from it and end with it: {', '.join(jobs)}." if jobs else ""
    return Event("HeadRestarting", f"The head restarts, because {why}.{ending}", warning=bool(jobs))


def _cut_drain(pod: str, group: str) -> Event:
    message = (
        f"Pod {pod} of group {group} still had tasks, actors or objects when its drain reached the deadline, and "
        "they ended with it: raise drainTimeoutSeconds if they need longer."
    )
    return Event("DrainDeadlineExceeded", message, warning=True)
