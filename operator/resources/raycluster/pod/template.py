"""A group's pod template: the user's own, with Ray added to it."""

from copy import deepcopy

from ray_operator.api import labels
from ray_operator.api.model import Json
from ray_operator.api.raycluster.groups import Group, WorkerGroup
from ray_operator.model import names
from ray_operator.model.cluster import Cluster
from ray_operator.model.pod import containers, users
from ray_operator.model.pod.containers import mount_at
from ray_operator.model.resolved import autoscaler
from ray_operator.model.start import capacity, shared_gpus, shell_idioms, start_params
from ray_operator.model.start.start_params import Params
from ray_operator.resources.containers import add_volume, field_variable, last_wins, variable
from ray_operator.resources.metadata import without_tracking_marks
from ray_operator.resources.raycluster import collector, eviction, gangs, metadata, start_flags
from ray_operator.resources.raycluster.autoscaling.autoscaler import add_autoscaler
from ray_operator.resources.raycluster.metadata import group_selector, node_type
from ray_operator.resources.raycluster.network import gcs_link
from ray_operator.resources.raycluster.pod import hosts, local_retries, own_namespace, probes, quota
from ray_operator.resources.raycluster.pod.beside_ray import add_keepers
from ray_operator.resources.raycluster.pod.command import set_command
from ray_operator.resources.raycluster.pod.drain import add_drain
from ray_operator.resources.raycluster.pod.head_drain import add_wait_for_jobs
from ray_operator.resources.raycluster.pod.serving import add_serving
from ray_operator.resources.raycluster.security import auth, tls
from ray_operator.resources.raycluster.standby.pod import add_standby
from ray_operator.resources.raycluster.store import state, store_lock

GCS_RECONNECT_SECONDS = 3600  # Ray's 60 would lose every worker whenever the head's node is replaced
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"


def pod_template(cluster: Cluster, group: Group) -> Json:
    template = _without_gang(cluster, group)
    gangs.mark(cluster, group, template, lambda each: _without_gang(cluster, each)["spec"])
    return template


def _without_gang(cluster: Cluster, group: Group) -> Json:
    params = cluster.params(group)
    flags = start_flags.of(cluster, group, params)
    pod = deepcopy(group.template["spec"])
    ray = pod["containers"][0]
    is_worker = isinstance(group, WorkerGroup)

    pod["restartPolicy"] = "Always"
    pod.pop("activeDeadlineSeconds", None)  # Kubernetes' controllers take no pod that has one
    if pod.get("hostNetwork"):
        pod.setdefault("dnsPolicy", "ClusterFirstWithHostNet")  # or the head's Service wouldn't resolve
    hosts.add_variables(group, pod)
    _set_variables(cluster, group, pod, flags)
    alone = (
        group.template.get("metadata", {}).get("annotations", {}).get(labels.OVERWRITE_COMMAND, "").lower() == "true"
    )
    own_command = not set_command(cluster, ray, flags, huge_pages="huge-pages" in params, alone=alone)
    _add_object_store_volumes(group, pod, params)
    _add_metrics_port(ray, params)
    probes.add(ray, params, head=not is_worker, needs_dashboard="include-dashboard" in flags and not own_command)
    for container in ray, *pod.get("initContainers", []):
        container.setdefault("terminationMessagePolicy", "FallbackToLogsOnError")  # the status quotes its last words

    template = {"metadata": _metadata(cluster, group), "spec": pod}
    if isinstance(group, WorkerGroup):
        add_drain(cluster, group, pod, own_command=own_command)
    else:
        state.add_store(cluster, pod, params, own_command=own_command)
        add_keepers(cluster, pod, params, own_command=own_command)
        if cluster.spec.enable_in_tree_autoscaling:
            add_autoscaler(cluster, pod, params, _cluster_variables(cluster), own_command=own_command)
            template["metadata"]["annotations"][labels.SECOND_CHOICE] = "true"
        if store_lock.has_lock(cluster, own_command=own_command):
            store_lock.add_lock(cluster, pod)
            template["metadata"]["annotations"][labels.STORE_LOCK] = "true"
        add_serving(cluster, pod, own_command=own_command)
        add_wait_for_jobs(cluster, template, params, own_command=own_command)
    _add_options(cluster, group, template, params)
    if not is_worker:
        add_standby(cluster, template)
    own_namespace.add_check(cluster, pod, own_command=own_command)
    if account := pod.get("serviceAccountName") or pod.get("serviceAccount"):
        # The API server fills each from the other, so unless we own both, the account could never be removed.
        pod["serviceAccountName"] = pod["serviceAccount"] = account
    users.add_ray_group(pod, assigns_ids=cluster.site.assigns_ids)
    quota.fit(cluster, group, pod)
    _drop_repeats(pod)
    return template


def _add_options(cluster: Cluster, group: Group, template: Json, params: Params) -> None:
    """The collector, TLS and Kubernetes' tokens. The last two reach only Ray's container and those that we add."""
    pod, own = template["spec"], group.container_names
    collector.add_collector(cluster, group, pod, params, _cluster_variables(cluster))
    added = {
        each["name"]: each for each in pod["containers"] + pod.get("initContainers", []) if each["name"] not in own
    }
    speak_grpc = [pod["containers"][0], *filter(None, [added.get(autoscaler.CONTAINER)])]
    tls.add_tls(cluster, group, pod, speak_grpc)
    auth.add_kubernetes_token(cluster, group, template, [*speak_grpc, *filter(None, [added.get(containers.COLLECTOR)])])


def _metadata(cluster: Cluster, group: Group) -> Json:
    own: Json = group.template.get("metadata", {})
    ours = {
        **metadata.KUBERAY_POD_LABELS,
        labels.IS_RAY_NODE: "yes",
        labels.IDENTIFIER: names.identifier(cluster.name, node_type(group)),
        labels.MANAGED_BY: labels.OPERATOR,
    }
    chosen = without_tracking_marks(own.get("labels", {}) | group.labels)
    annotations = without_tracking_marks(own.get("annotations", {}))
    # A service mesh may put its proxy first.
    defaults = eviction.missing_marks(cluster, group, annotations) | {_DEFAULT_CONTAINER: group.ray_container["name"]}
    marks = hosts.annotations(group) | gcs_link.annotations(cluster) | {labels.CLUSTER_UID: cluster.metadata.uid}
    return own | {
        "labels": ours | hosts.webhook_labels(group) | chosen | group_selector(cluster.name, group),
        "annotations": defaults | annotations | marks,
    }


def _cluster_variables(cluster: Cluster) -> list[Json]:
    return [
        variable("RAY_CLUSTER_NAME", cluster.name),
        variable("RAY_CLUSTER_NAMESPACE", cluster.namespace),
        *auth.variables(cluster.auth.source),
    ]


def _set_variables(cluster: Cluster, group: Group, pod: Json, flags: Params) -> None:
    is_worker = isinstance(group, WorkerGroup)
    host, port = start_flags.head_host(cluster), cluster.ports.gcs
    defaults = [
        *_cluster_variables(cluster),
        variable("RAY_ADDRESS", start_flags.gcs_address(cluster) if is_worker else f"127.0.0.1:{port}"),
        variable("RAY_PORT", port),
        field_variable(shell_idioms.POD_NAME, "metadata.name"),
        *start_flags.address_variables(flags),
        variable("RAY_NODE_TYPE_NAME", group.name),
        variable("RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE", 1),  # or the dashboard shows no disks in a pod
        # By SIGTERM a worker has drained, and on the head Ray's own drain would only delay its return.
        variable("RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S", 0),
        *start_flags.label_variables(group),
        *gcs_link.variables(cluster, is_worker=is_worker),
        *local_retries.variables(cluster, group),
    ]
    if (
        flags.get("num-gpus") == "0"
        and not cluster.capacity(group).has_accelerators
        and not shared_gpus.may_have_one(group)
    ):
        defaults.append(variable("NVIDIA_VISIBLE_DEVICES", "void"))  # CUDA images ask for all of the node's
    head_address = [variable("FQ_RAY_IP", host), variable("RAY_IP", host.partition(".")[0])]
    if is_worker:
        defaults += [*head_address, variable("RAY_gcs_rpc_server_reconnect_timeout_s", GCS_RECONNECT_SECONDS)]
    for container in pod.get("initContainers", []):  # on the head too, where they put the name in a certificate
        container["env"] = [*head_address, *container.get("env", [])]
    ray = pod["containers"][0]
    ray["env"] = last_wins([*defaults, *ray.get("env", []), *([] if is_worker else state.variables(cluster))])


def _add_object_store_volumes(group: Group, pod: Json, params: Params) -> None:
    ray = pod["containers"][0]
    if not mount_at(ray, capacity.SHARED_MEMORY):
        limit = capacity.memory_limit(group)
        source = {"emptyDir": {"medium": "Memory"} | ({"sizeLimit": str(limit)} if limit else {})}
        add_volume(pod, ray, "shared-mem", source, capacity.SHARED_MEMORY)
    if "huge-pages" in params and "plasma-directory" not in params and (pages := capacity.huge_pages(group)):
        source = {"emptyDir": {"medium": f"HugePages-{pages[0]}"}}
        add_volume(pod, ray, "hugepages", source, start_flags.HUGE_PAGES_PATH)


def _add_metrics_port(ray: Json, params: Params) -> None:
    """Names Ray's metrics port, since PodMonitors find it by that name."""
    number = start_params.port(params, "metrics-export-port")
    ports = ray.setdefault("ports", [])
    if not any(port.get("name") == "metrics" or port["containerPort"] == number for port in ports):
        ports.append({"name": "metrics", "containerPort": number})


def _drop_repeats(pod: Json) -> None:
    for container in pod["containers"] + pod.get("initContainers", []):
        if "env" in container:
            container["env"] = last_wins(container["env"])
        if "ports" in container:
            container["ports"] = last_wins(
                container["ports"], key=lambda port: (port["containerPort"], port.get("protocol", "TCP"))
            )
