"""The Ray container's probes. They use routes that every supported Ray has, and that need no token."""

from ray_operator.api.model import Json
from ray_operator.resources.raycluster.pod import start_params
from ray_operator.resources.raycluster.pod.start_params import Params


def defaults(params: Params, *, head: bool) -> Json:
    agent = start_params.port(params, "dashboard-agent-listen-port")
    raylet = {"httpGet": {"path": "/api/local_raylet_healthz", "port": agent}}
    usable = raylet
    if head and (dashboard := start_params.dashboard_port(params)):
        usable = {"httpGet": {"path": "/api/gcs_healthz", "port": dashboard}}
    return {
        # A worker waits here for the head, and a manifest's own command may install packages first.
        "startupProbe": raylet | {"periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 3600},
        "readinessProbe": usable | {"periodSeconds": 1 if head else 2, "timeoutSeconds": 10, "failureThreshold": 2},
        # The agent's port closes when the raylet exits. Unlike its routes, it doesn't depend on the head.
        "livenessProbe": {
            "tcpSocket": {"port": agent},
            "periodSeconds": 5,
            "timeoutSeconds": 10,
            "failureThreshold": 3,
        },
    }
