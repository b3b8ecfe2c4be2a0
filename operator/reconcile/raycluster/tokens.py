"""Chooses the token for a cluster's generated Secret."""

from ray_operator.api import labels
from ray_operator.kube.children import Secret
from ray_operator.resources.raycluster import auth
from ray_operator.resources.raycluster.cluster import Cluster


def stored(secret: Secret | None) -> bytes | None:
    return secret.data.get(auth.TOKEN_KEY) if secret else None


def choose(cluster: Cluster, secret: Secret | None, remembered: bytes | None, fresh: bytes) -> bytes | None:
    """A deleted or edited Secret gets back the token that the pods run with, if this process has seen it."""
    if not auth.needs_our_secret(cluster):
        return None
    if written := auth.written_token(cluster):
        return written.encode()
    found = stored(secret)
    if (
        secret
        and found
        and secret.metadata.annotations.get(labels.TOKEN_FINGERPRINT) == auth.fingerprint(cluster, found)
    ):
        return found
    return remembered or found or fresh
