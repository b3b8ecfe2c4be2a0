"""The API server's reasons for not taking a child, in words for a status."""

import re

from ray_operator.api import labels
from ray_operator.api.model import Json
from ray_operator.kube.client import ApiError
from ray_operator.reconcile.core.cause import Cause, quote

_REFUSING = (400, 403, 413, 422)


class Refused(Exception):
    def __init__(self, cause: Cause, *, may_pass: bool) -> None:
        super().__init__(cause.message)
        self.cause = cause
        self.may_pass = may_pass  # with no edit, and with no event that we would see


def of_apply(manifest: Json, error: ApiError) -> Refused | None:
    """None for an error that is not about the manifest."""
    malformed = "failed to create typed patch" in error.message  # this and a broken webhook are 500s
    if malformed or error.status in _REFUSING or "failed calling webhook" in error.message:
        return Refused(_cause(manifest, error), may_pass=not malformed)
    return None


def of_creation(manifest: Json, error: ApiError) -> Refused | None:
    kind, name = manifest["kind"], manifest["metadata"]["name"]
    cause = Cause(f"{kind}Refused", f"The API server refuses {kind} {name}: {quote(error.message)}.")
    return Refused(cause, may_pass=True) if error.status in _REFUSING else None


def _cause(manifest: Json, error: ApiError) -> Cause:
    group = manifest["metadata"]["labels"].get(labels.GROUP)
    subject = f"the {manifest['kind']}" + (f" of group {group}" if group else f" {manifest['metadata']['name']}")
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
