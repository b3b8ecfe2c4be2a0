"""How workers find a new head after the old one's machine has died without closing its connections.

Ray would keep a dead connection for minutes, and then look the head's name up only every 30 s. So gRPC pings more
often, and workers dial a Service whose address never changes.

A node refuses pings that come more often than its own, and the head's certificate must name the Service. So all pods of
a cluster have this or none has, and a cluster from an earlier release gets it when it restarts as a whole.
"""

from ray_operator.api import labels
from ray_operator.api.model import Json
from ray_operator.model import names
from ray_operator.model.cluster import Cluster
from ray_operator.model.records.template_record import TemplateRecord
from ray_operator.programs.standby.one_gcs import PING_SECONDS
from ray_operator.resources.containers import variable
from ray_operator.resources.raycluster.metadata import child, head_selector
from ray_operator.resources.raycluster.ray_settings import has_own_setting

_TIMEOUT = "grpc_client_keepalive_timeout_ms"
# They apply between workers too, so they stay close to the 10 s and 20 s that Ray's servers already use.
_KEEPALIVE_MS = {"grpc_client_keepalive_time_ms": 1000 * PING_SECONDS, _TIMEOUT: 15_000}
# A standby's GCS is up within a second. Ray would dial it every 2 s, and resend its requests only every second.
_REDIAL_MS = {
    "gcs_grpc_max_reconnect_backoff_ms": 300,
    "grpc_client_check_connection_status_interval_milliseconds": 100,
}


def is_in(record: TemplateRecord) -> bool:
    return labels.GCS_LINK in record.annotations()


def annotations(cluster: Cluster) -> dict[str, str]:
    return {labels.GCS_LINK: "true"} if cluster.has_gcs_link else {}


def variables(cluster: Cluster, *, is_worker: bool) -> list[Json]:
    """Leaves out a keepalive that the manifest has for any group, since the groups must agree on those."""
    if not cluster.has_gcs_link:
        return []
    keepalives, redials = _KEEPALIVE_MS, {}
    if is_worker and cluster.takeover_seconds:  # it gives up a silent head when the standby does
        keepalives = keepalives | {_TIMEOUT: min(1000 * cluster.takeover_seconds, keepalives[_TIMEOUT])}
        redials = _REDIAL_MS
    agreed = {
        name: value
        for name, value in keepalives.items()
        if not any(has_own_setting(cluster, group, name) for group in cluster.spec.groups)
    }
    return [variable(f"RAY_{name}", value) for name, value in (agreed | redials).items()]


def service(cluster: Cluster, port: int) -> Json:
    spec = {
        "publishNotReadyAddresses": True,  # workers must find the GCS before the head counts as ready
        "selector": head_selector(cluster.name),
        "ports": [{"name": "tcp-gcs", "port": port, "protocol": "TCP"}],
    }
    return child(cluster, "v1", "Service", names.gcs_service(cluster.name)) | {"spec": spec}
