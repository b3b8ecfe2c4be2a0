"""Writes a cluster's children: only those that differ, and none unless the API server would take them all.

Each child notes a hash of its manifest and a hash of the fields that we own. Whoever edits or removes one of those
fields takes it from us, so drift shows without a cached body, also after the operator restarts.
"""

import asyncio
import re
from dataclasses import dataclass

from ray_operator.api import labels
from ray_operator.api.digest import digest
from ray_operator.api.meta import Metadata
from ray_operator.api.model import Json
from ray_operator.kube import kinds
from ray_operator.kube.client import ApiError
from ray_operator.kube.kinds import Kind
from ray_operator.kube.objects import Child
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.raycluster.causes import Cause
from ray_operator.reconcile.raycluster.observe import belongs_to
from ray_operator.resources.raycluster import names

# Apply ignores a resourceVersion when it creates, and no existing object has this one: so it never overwrites.
_CREATE_ONLY = {"resourceVersion": "1"}


class Refused(Exception):
    def __init__(self, cause: Cause, *, may_pass: bool) -> None:
        super().__init__(cause.message)
        self.cause = cause
        self.may_pass = may_pass  # with no edit, and with no event that we would see


@dataclass
class Change:
    kind: Kind
    manifest: Json
    live: Child | None
    our_fields: str = ""

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"]["name"])

    @property
    def replaces(self) -> bool:
        """A Service's address can't change, nor can it become or stop being headless."""
        if self.kind != kinds.SERVICE or self.live is None:
            return False
        wanted, current = self.manifest["spec"].get("clusterIP", ""), self.live.spec.cluster_ip
        return wanted != current if wanted else current == "None"

    def note(self, our_fields: str) -> str:
        return f"{digest(self.manifest)}.{our_fields}"

    @property
    def is_needed(self) -> bool:
        if self.live is None:
            return True
        metadata = self.live.metadata
        return not self.live.terminating and metadata.annotations.get(labels.APPLIED) != self.note(metadata.our_fields)

    @property
    def only_scales(self) -> bool:
        """The child is as we wrote it, and but for its count that is what we would write now."""
        if self.live is None or self.kind != kinds.DEPLOYMENT:
            return False
        unscaled = self.manifest | {"spec": self.manifest["spec"] | {"replicas": self.live.spec.replicas}}
        return not Change(self.kind, unscaled, self.live).is_needed

    def body(self, **overrides: str) -> Json:
        metadata = self.manifest["metadata"]
        guard = {"uid": self.live.metadata.uid} if self.live and not self.replaces else _CREATE_ONLY
        annotations = metadata["annotations"] | {labels.APPLIED: self.note(self.our_fields)}
        return self.manifest | {"metadata": metadata | guard | {"annotations": annotations} | overrides}


class Writer:
    def __init__(self, context: Context, owner: Metadata) -> None:
        self._context = context
        self._owner = owner

    def changes(self, manifests: list[Json]) -> list[Change]:
        found = []
        for manifest in manifests:
            kind = kinds.BY_NAME[manifest["kind"]]
            change = Change(
                kind, manifest, self._context.children[kind].get(self._owner.namespace, manifest["metadata"]["name"])
            )
            if change.live:
                self._require_ours(change, change.live)
            if change.is_needed:
                found.append(change)
        return sorted(found, key=lambda change: kinds.CLUSTER_CHILDREN.index(change.kind))

    async def dry_run(self, changes: list[Change]) -> None:
        match changes:
            case [Change(live=Child() as live, only_scales=True) as change]:  # if it is refused, nothing has changed
                change.our_fields = live.metadata.our_fields
                return
        # A binding is judged by the Role that exists, which may be missing, or wider than we may grant.
        if any(change.kind == kinds.ROLE for change in changes):
            changes = [change for change in changes if change.kind != kinds.ROLE_BINDING]
        for outcome in await asyncio.gather(*map(self._dry_run, changes), return_exceptions=True):
            if outcome is not None:
                raise outcome

    async def write(self, changes: list[Change]) -> None:
        for change in changes:
            if change.live and change.replaces:
                await self.delete(change.kind, change.live)
            self._context.children[change.kind].remember(await self._apply(change, change.body()))

    async def delete(self, kind: Kind, child: Child) -> None:
        await self._context.client.delete(kind, self._owner.namespace, child.name, child.metadata.uid)

    async def _dry_run(self, change: Change) -> None:
        body = change.body(name=names.hashed(change.name, limit=63)) if change.replaces else change.body()
        reply = await self._apply(change, body, dry_run=True)
        change.our_fields = self._context.children[change.kind].decode(reply).metadata.our_fields

    async def _apply(self, change: Change, body: Json, *, dry_run: bool = False) -> bytes:
        try:
            return await self._context.client.apply(change.kind, body, dry_run=dry_run)
        except ApiError as error:
            if error.status == 409 and change.live is None:
                await self._look_at_unlabelled(change)
            malformed = "failed to create typed patch" in error.message  # this and a broken webhook are 500s
            if malformed or error.status in (400, 403, 413, 422) or "failed calling webhook" in error.message:
                raise Refused(_rejection(change, error), may_pass=not malformed) from None
            raise

    async def _look_at_unlabelled(self, change: Change) -> None:
        """The name is in use by something that our watch doesn't select."""
        store = self._context.children[change.kind]
        if body := await self._context.client.read(change.kind, self._owner.namespace, change.name):
            self._require_ours(change, store.decode(body))
            store.remember(body)

    def _require_ours(self, change: Change, live: Child) -> None:
        controller = live.metadata.controller
        retained = change.kind == kinds.CLAIM and not controller and labels.CLUSTER_UID in live.metadata.annotations
        if belongs_to(self._owner, live.metadata) or (
            retained and "ownerReferences" not in change.manifest["metadata"]
        ):
            return
        subject = f"{change.kind.name} {change.name}"
        if controller and (controller.kind, controller.name) == ("RayCluster", self._owner.name):
            waiting = f"Waiting for {subject} of the deleted cluster of this name to go."
            raise Refused(Cause("PreviousClusterRemains", waiting, problem=False), may_pass=True)
        fix = "rename the cluster"
        if retained:
            fix = "set storage.deletionPolicy to Retain to use it again"
        elif change.kind == kinds.SECRET:
            fix = "name a Secret of yours in authOptions.secretName"
        message = f"{subject} exists and is not this cluster's, so it is left alone: delete it, or {fix}."
        raise Refused(Cause("NameTaken", message), may_pass=True)


def _rejection(change: Change, error: ApiError) -> Cause:
    group = change.manifest["metadata"]["labels"].get(labels.GROUP)
    subject = f"the {change.kind.name}" + (f" of group {group}" if group else f" {change.name}")
    words = re.sub(
        r"^failed to create typed patch object \(.*?\): (errors:\s+)?|^\S+ \"\S+\" is invalid: ", "", error.message
    )
    words = " ".join(words.replace("field not declared in schema", "unknown field").split())
    if "exceeded quota" in words:
        return Cause("QuotaExceeded", f"Kubernetes refused {subject} ({words}): raise the quota, or ask for less.")
    if error.status == 403 or "webhook" in words:
        return Cause("Forbidden", f"Kubernetes refused {subject}: {words}")
    fix = "quote the value" if "expected string" in words else "correct the spec"
    return Cause("InvalidSpec", f"Kubernetes refused {subject}, so nothing was changed ({words[:600]}): {fix}.")
