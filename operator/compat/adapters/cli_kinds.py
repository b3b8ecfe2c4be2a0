"""rayctl's functions that took `jobs`, where they now take `kinds`."""

from contextlib import AbstractAsyncContextManager

from ray_operator.cli.cluster import target
from ray_operator.cli.manifest import manifests
from ray_operator.cli.naming import CLUSTERS, Kinds
from ray_operator.cli.options import Place
from ray_operator.kube.kinds import RAY_JOB


def _kinds(jobs: bool) -> Kinds:
    return (*CLUSTERS, RAY_JOB) if jobs else CLUSTERS


def load(path: str, cluster_name: str | None, *, jobs: bool = False) -> manifests.Manifest:
    return manifests.load(path, cluster_name, kinds=_kinds(jobs))


def identify(word: str, cluster_name: str | None, *, jobs: bool = False) -> manifests.Manifest | str:
    return target.identify(word, cluster_name, kinds=_kinds(jobs))


def open_target(
    place: Place, word: str, cluster_name: str | None, *, jobs: bool = False
) -> AbstractAsyncContextManager[target.Target]:
    return target.open_target(place, word, cluster_name, kinds=_kinds(jobs))
