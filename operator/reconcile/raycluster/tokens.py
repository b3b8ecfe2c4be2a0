"""Chooses the token for a cluster's generated Secret."""

import secrets

from ray_operator.api import labels
from ray_operator.kube.objects import Child
from ray_operator.resources.raycluster import auth
from ray_operator.resources.raycluster.cluster import Cluster


def stored(secret: Child | None) -> bytes | None:
    return secret.data.get(auth.TOKEN_KEY) if secret else None


def choose(cluster: Cluster, secret: Child | None, remembered: bytes | None) -> bytes | None:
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
    return remembered or found or secrets.token_hex(32).encode()
