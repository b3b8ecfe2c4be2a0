"""Which existing objects a cluster may take as its children."""

from ray_operator.api import labels
from ray_operator.api.meta import Metadata
from ray_operator.api.model import Json
from ray_operator.kube import kinds
from ray_operator.kube.kinds import Kind
from ray_operator.reconcile.core import ownership
from ray_operator.reconcile.core.cause import Cause


def dispute(kind: Kind, owner: Metadata, manifest: Json, live: Metadata) -> Cause | None:
    fix = "name a Secret of yours in authOptions.secretName" if manifest["kind"] == kinds.SECRET.name else ""
    if manifest["kind"] == kinds.CLAIM.name and not live.controller and labels.CLUSTER_UID in live.annotations:
        if "ownerReferences" not in manifest["metadata"]:
            return None  # an earlier cluster of this name retained it
        fix = "set storage.deletionPolicy to Retain to use it again"
    return ownership.dispute(kind, owner, manifest, live, fix)
