"""Keeps spec.replicas, which `kubectl scale` writes, equal to the first worker group's replicas.

An annotation holds the group's name and the last value that both had. If one now differs from it, that one was changed.
"""

from msgspec.structs import replace

from ray_operator.api import labels
from ray_operator.api.meta import Metadata
from ray_operator.api.model import Json
from ray_operator.api.raycluster.spec import RayClusterSpec


def _agreed_count(metadata: Metadata, spec: RayClusterSpec) -> int:
    noted = metadata.annotations.get(labels.AGREED_REPLICAS, "").rpartition("=")[2]
    if spec.replicas is not None and str(spec.replicas) != noted:
        return spec.replicas
    return spec.worker_group_specs[0].replicas


def patched(metadata: Metadata, spec: RayClusterSpec) -> RayClusterSpec:
    """The groups as they will be after the patch."""
    if not spec.worker_group_specs:
        return spec
    first, *others = spec.worker_group_specs
    return replace(spec, worker_group_specs=[replace(first, replicas=_agreed_count(metadata, spec)), *others])


def patch(metadata: Metadata, spec: RayClusterSpec) -> list[Json]:
    """The JSON patch that makes them agree, which is empty if they do."""
    noted = metadata.annotations.get(labels.AGREED_REPLICAS)
    annotation = "/metadata/annotations/" + labels.AGREED_REPLICAS.replace("/", "~1")
    if not spec.worker_group_specs:
        stale = {"/spec/replicas": spec.replicas, annotation: noted}
        return [{"op": "remove", "path": path} for path, value in stale.items() if value is not None]

    first, count = spec.worker_group_specs[0], _agreed_count(metadata, spec)
    changes = {
        "/spec/replicas": (spec.replicas, count),
        "/spec/workerGroupSpecs/0/replicas": (first.replicas, count),
        annotation: (noted, f"{first.name}={count}"),
    }
    parent = [] if metadata.annotations else [{"op": "add", "path": "/metadata/annotations", "value": {}}]
    return parent + [{"op": "add", "path": path, "value": new} for path, (old, new) in changes.items() if old != new]
