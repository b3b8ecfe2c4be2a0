"""The NetworkPolicies that fence a cluster: one for the head, and one for each worker group."""

from ray_operator.api import labels
from ray_operator.api.model import Json
from ray_operator.api.raycluster.groups import Group, WorkerGroup
from ray_operator.api.raycluster.options import NetworkPolicyOptions, NetworkRules
from ray_operator.resources.raycluster import names, service
from ray_operator.resources.raycluster.cluster import Cluster
from ray_operator.resources.raycluster.metadata import child, group_selector
from ray_operator.resources.raycluster.pod import start_params

_DNS = {"ports": [{"protocol": protocol, "port": 53} for protocol in ("UDP", "TCP")]}


def network_policies(cluster: Cluster) -> list[Json]:
    options = cluster.spec.network_policy
    return [_policy(cluster, options, group) for group in cluster.spec.groups] if options else []


def _own_rules(options: NetworkPolicyOptions, group: Group) -> NetworkRules:
    if not isinstance(group, WorkerGroup):
        return options.head
    return next((rules for rules in options.worker_groups if rules.group_name == group.name), options.worker)


def _policy(cluster: Cluster, options: NetworkPolicyOptions, group: Group) -> Json:
    own = _own_rules(options, group)
    members = [{"podSelector": {"matchLabels": {labels.CLUSTER: cluster.name}}}]
    selector = group_selector(cluster.name, group)
    spec: Json = {"podSelector": {"matchLabels": selector}, "policyTypes": []}
    if options.mode != "DenyAllEgress":
        dashboard = [] if isinstance(group, WorkerGroup) else [_dashboard_clients(cluster)]
        spec["policyTypes"].append("Ingress")
        spec["ingress"] = [{"from": members}, *dashboard, *_serve_checks(cluster, group), *own.ingress_rules]
    if options.mode != "DenyAllIngress":
        spec["policyTypes"].append("Egress")
        spec["egress"] = [{"to": members}, _DNS, *own.egress_rules]
    name = names.hashed(cluster.name, group.name, limit=63)
    return child(cluster, "networking.k8s.io/v1", "NetworkPolicy", name, extra_labels=selector) | {"spec": spec}


def _operator(cluster: Cluster) -> list[Json]:
    namespace = cluster.site.operator_namespace
    peer = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "podSelector": {"matchLabels": {labels.APP_NAME: labels.OPERATOR}},
    }
    return [peer] if namespace else []


def _dashboard_clients(cluster: Cluster) -> Json:
    peers = [{"podSelector": {"matchLabels": {labels.DASHBOARD_CLIENT: cluster.name}}}, *_operator(cluster)]
    port = start_params.port(start_params.read(cluster.spec.head_group_spec), "dashboard-port")
    return {"from": peers, "ports": [{"protocol": "TCP", "port": port}]}


def _serve_checks(cluster: Cluster, group: Group) -> list[Json]:
    """The operator asks the pods of a RayService's cluster for their proxy's health, and for their requests."""
    if not (proxy := service.proxy_port(cluster.metadata)) or not (peers := _operator(cluster)):
        return []
    ports = proxy, start_params.port(start_params.read(group), "metrics-export-port")
    return [{"from": peers, "ports": [{"protocol": "TCP", "port": port} for port in ports]}]
