"""The kinds of child that a RayService has beside its clusters, and the fields that we cache of each."""

from msgspec import field

from ray_operator.api import labels
from ray_operator.api.meta import Condition
from ray_operator.api.model import Record
from ray_operator.kube import kinds
from ray_operator.kube.children import Child, Service, _ServiceSpec
from ray_operator.reconcile.core.context import Watched


class _SelectingSpec(_ServiceSpec):
    selector: dict[str, str] = {}


class SelectingService(Service, kw_only=True):
    spec: _SelectingSpec = field(default_factory=_SelectingSpec)

    @property
    def cluster(self) -> str:
        return self.spec.selector.get(labels.CLUSTER, "")


class _GatewayStatus(Record):
    conditions: list[Condition] = []


class Gateway(Child, kw_only=True):
    status: _GatewayStatus = field(default_factory=_GatewayStatus)


class _Reference(Record):
    name: str = ""
    weight: int = 1


class _Rule(Record):
    backend_refs: list[_Reference] = []


class _RouteSpec(Record):
    rules: list[_Rule] = []


class _Parent(Record):
    parent_ref: _Reference
    conditions: list[Condition] = []


class _RouteStatus(Record):
    parents: list[_Parent] = []


class Route(Child, kw_only=True):
    spec: _RouteSpec = field(default_factory=_RouteSpec)
    status: _RouteStatus = field(default_factory=_RouteStatus)

    @property
    def weights(self) -> dict[str, int]:
        return {each.name: each.weight for rule in self.spec.rules for each in rule.backend_refs}


SERVICES = Watched(kinds.SERVICE, SelectingService, labels.ORIGIN_NAME)
GATEWAYS = Watched(kinds.GATEWAY, Gateway, labels.ORIGIN_NAME, optional=True)
ROUTES = Watched(kinds.HTTP_ROUTE, Route, labels.ORIGIN_NAME, optional=True)
