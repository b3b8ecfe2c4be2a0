"""What the kinds shared: the context, the writer, and reading a resource."""

from typing import Any, Protocol

import aiohttp
import msgspec

from ray_operator.api.meta import Metadata
from ray_operator.api.model import Json, parse
from ray_operator.api.raycluster.spec import RayClusterSpec
from ray_operator.api.raycluster.status import Defaults, RayClusterStatus
from ray_operator.compat.adapters.kube import CLUSTER_CHILDREN
from ray_operator.kube import kinds
from ray_operator.kube.children import Child, Service
from ray_operator.kube.client import Client
from ray_operator.kube.kinds import Kind
from ray_operator.kube.objects import CustomResource
from ray_operator.kube.queue import WorkQueue
from ray_operator.kube.store import Key, Store
from ray_operator.reconcile.core import change, context, controller, writer
from ray_operator.reconcile.core.load import read_status
from ray_operator.reconcile.core.plan import Deletion
from ray_operator.reconcile.raycluster.registration import RAY_CLUSTER
from ray_operator.reconcile.rayjob.observe import SUBMITTERS
from ray_operator.reconcile.rayjob.registration import RAY_JOB
from ray_operator.resources.raycluster.cluster import Cluster, Site


class Context(context.Context):
    def __init__(self, settings: context.Config, client: Client, http: aiohttp.ClientSession) -> None:
        super().__init__(settings, client, http)
        self.jobs = self.resources(kinds.RAY_JOB)
        self.submitters = self.store(SUBMITTERS)
        self.children: dict[Kind, Store[Any]] = {
            each.kind: self.store(each) for each in RAY_CLUSTER.children if each.kind in CLUSTER_CHILDREN
        }


class Controller(Protocol):
    @property
    def store(self) -> Store[CustomResource]: ...
    @property
    def queue(self) -> WorkQueue: ...
    async def reconcile(self, key: Key) -> None: ...


class ClusterController(controller.Controller):
    def __init__(self, context: context.Context) -> None:
        super().__init__(context, RAY_CLUSTER)


class JobController(controller.Controller):
    def __init__(self, context: context.Context) -> None:
        super().__init__(context, RAY_JOB)


def create(context: context.Context) -> list[Controller]:
    return [ClusterController(context), JobController(context)]


class Change(change.Change):
    @property
    def replaces(self) -> bool:
        """The one-for-all Child is no Service, even where it holds one."""
        if self.kind != kinds.SERVICE or self.live is None:
            return False
        live = msgspec.convert(msgspec.to_builtins(self.live), Service)
        return change.Change(self.kind, self.manifest, live).replaces


class Writer(writer.Writer):
    def __init__(self, context: context.Context, owner: Metadata) -> None:
        super().__init__(context, RAY_CLUSTER, owner)

    def changes(self, manifests: list[Json]) -> list[change.Change]:
        return [Change(each.kind, each.manifest, each.live) for each in super().changes(manifests)]

    async def delete(self, kind: Kind, child: Child) -> None:
        await self._edit(Deletion.of(kind, child))


def status_of(resource: CustomResource) -> RayClusterStatus:
    return read_status(resource, RayClusterStatus)


def cluster_of(resource: CustomResource, defaults: Defaults, site: Site) -> Cluster:
    """Raises SpecError."""
    return Cluster(resource.metadata, parse(msgspec.json.decode(resource.spec), RayClusterSpec, "spec"), defaults, site)
