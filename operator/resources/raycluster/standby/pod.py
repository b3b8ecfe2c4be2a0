"""Makes a head's template one of two: it starts as a standby, under programs/standby/supervisor.py."""

import json

from ray_operator.api import labels
from ray_operator.api.model import Json
from ray_operator.model import external_redis, names
from ray_operator.model.cluster import Cluster
from ray_operator.model.records.template_record import TemplateRecord
from ray_operator.model.resolved import autoscaler
from ray_operator.programs import text
from ray_operator.programs.standby import external_supervisor, supervisor, warm_ray
from ray_operator.programs.standby.api import CREDENTIALS
from ray_operator.programs.store import lock_key
from ray_operator.resources.containers import add_volume, field_variable, literal, variable
from ray_operator.resources.raycluster.redis import access

RELAY_PORT, LINK_PORT, PROBE_PORT = (access.USUAL_PORT + offset for offset in (1, 2, 3))
RELAY_ADDRESS = f"127.0.0.1:{RELAY_PORT}"
FIRST, SECOND = "a", "b"  # the values of labels.HEAD_SEAT


def account_in(record: TemplateRecord | None) -> str:
    """The account that its heads run as. Empty for a record without a standby."""
    return record.annotations().get(labels.STANDBY_ACCOUNT, "") if record else ""


def both_heads(cluster: str) -> dict[str, str]:
    return {labels.CLUSTER: cluster, labels.GROUP: labels.HEAD_GROUP}


def launcher_step(cluster: Cluster) -> str:
    """It comes just before Ray is started."""
    if (standby := cluster.standby) is None:
        return ""
    ports = cluster.ports
    dashboard = ports.reachable_dashboard
    settings = {
        "namespace": cluster.namespace,
        "lease": names.head(cluster.name),
        "pods": names.head_pods(cluster.name),
        "timings": standby.timings,
        "redisPort": access.USUAL_PORT,
        "relayPort": RELAY_PORT,
        "linkPort": LINK_PORT,
        "probePort": PROBE_PORT,
        "gcsPort": ports.gcs,
        "agentPort": ports.agent,
        "readiness": [dashboard, "/api/gcs_healthz"] if dashboard else [ports.agent, "/api/local_raylet_healthz"],
        "keys": {"address": labels.HOLDER_ADDRESS, "mark": labels.STANDBY_MARK, "switch": labels.END_TERM},
        "activeLabels": {labels.NODE_TYPE: labels.HEAD},
        "standbyLabels": {labels.NODE_TYPE: labels.STANDBY, labels.SERVE: "false"},
    }
    start = text.shell(
        "standby/start",
        supervisor_program=text.python(external_supervisor if cluster.store.external else supervisor),
        supervisor_settings=json.dumps(settings),
        warm_program=text.python(warm_ray),
    )
    if cluster.store.external:
        start += text.shell("standby/external", lock_program=text.python(lock_key), relay_address=RELAY_ADDRESS)
    return start


def through_relay(cluster: Cluster, step: str) -> str:
    """For a step of the launcher that writes to Redis. The container's own variable names an external Redis itself."""
    if cluster.standby and cluster.store.external:
        return f"(\nexport {external_redis.ADDRESS_VARIABLE}={RELAY_ADDRESS}\n{step})\n"
    return step


def add_standby(cluster: Cluster, template: Json) -> None:
    """The template must be complete otherwise. It becomes the first head's."""
    if cluster.standby is None:
        return
    pod, marks = template["spec"], template["metadata"]
    ray = pod["containers"][0]
    account = pod.get("serviceAccountName") or pod.get("serviceAccount") or names.of_both_heads(cluster.name)
    pod["serviceAccountName"] = marks["annotations"][labels.STANDBY_ACCOUNT] = account
    marks["labels"] |= {labels.NODE_TYPE: labels.STANDBY, labels.HEAD_SEAT: FIRST}
    ray["env"] += [
        *([] if cluster.store.external else [variable(external_redis.ADDRESS_VARIABLE, RELAY_ADDRESS)]),
        field_variable(supervisor.NAME_VARIABLE, "metadata.name"),
        field_variable(supervisor.ADDRESS_VARIABLE, "status.podIP"),
    ]
    _add_credentials(cluster, pod, ray)
    _keep_apart(cluster, pod)
    for name in "startupProbe", "readinessProbe", "livenessProbe":
        path = supervisor.READY_PATH if name == "readinessProbe" else supervisor.LIVE_PATH
        timing = {key: value for key, value in ray[name].items() if isinstance(value, int)}
        ray[name] = {"httpGet": {"path": path, "port": PROBE_PORT}, **timing}
    if cluster.autoscaler.enabled:
        scaler = next(each for each in pod["containers"] if each["name"] == autoscaler.CONTAINER)
        scaler["command"][2] = literal(text.shell("standby/while_active", relay_port=RELAY_PORT))


def _add_credentials(cluster: Cluster, pod: Json, ray: Json) -> None:
    """A token of its own, since the manifest may switch the usual one off."""
    sources = [
        {"serviceAccountToken": {"path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"secret": {"name": access.secret_name(cluster.name), "items": [{"key": access.PASSWORD_KEY, "path": "key"}]}},
    ]
    add_volume(pod, ray, "ray-standby", {"projected": {"sources": sources}}, CREDENTIALS)["readOnly"] = True


def _keep_apart(cluster: Cluster, pod: Json) -> None:
    term = {"labelSelector": {"matchLabels": both_heads(cluster.name)}, "topologyKey": "kubernetes.io/hostname"}
    apart = pod.setdefault("affinity", {}).setdefault("podAntiAffinity", {})
    apart.setdefault("requiredDuringSchedulingIgnoredDuringExecution", []).append(term)


def of_second_head(cluster: str, record: TemplateRecord) -> Json:
    """The record's template, with the second head's label and claim."""
    template = record.template()
    template["metadata"]["labels"][labels.HEAD_SEAT] = SECOND
    if claim := claim_in(template, cluster):
        claim["claimName"] = names.second_state_claim(cluster)
    return template


def claim_in(template: Json, cluster: str) -> Json | None:
    claims = (volume.get("persistentVolumeClaim") for volume in template["spec"].get("volumes", []))
    return next((claim for claim in claims if claim and claim["claimName"] == names.state_claim(cluster)), None)
