"""One struct for every kind of child, and the list of those kinds."""

from msgspec import field

from ray_operator.kube import children, kinds

CLUSTER_CHILDREN = (
    *(kinds.SECRET, kinds.CLAIM, kinds.SERVICE, kinds.SERVICE_ACCOUNT, kinds.ROLE, kinds.ROLE_BINDING),
    *(kinds.NETWORK_POLICY, kinds.INGRESS, kinds.BUDGET, kinds.STATEFUL_SET, kinds.DEPLOYMENT),
)
BY_NAME = {kind.name: kind for kind in CLUSTER_CHILDREN}


class ChildSpec(children._WorkloadSpec):
    cluster_ip: str = field(default="", name="clusterIP")
    ports: list[children.ServicePort] = []
    storage_class_name: str | None = None


class ChildStatus(children._WorkloadStatus):
    phase: str = ""


class Child(children.Workload, kw_only=True):
    spec: ChildSpec = field(default_factory=ChildSpec)
    status: ChildStatus = field(default_factory=ChildStatus)
    data: dict[str, bytes] = {}
