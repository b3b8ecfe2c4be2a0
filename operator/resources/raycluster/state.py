"""Where the head keeps its state: our Redis or RocksDB on a volume, or an external Redis."""

from ray_operator.api.model import Json
from ray_operator.api.raycluster.options import Storage
from ray_operator.resources.containers import add_volume, restricted, unused_name, variable
from ray_operator.resources.raycluster import external_redis, names
from ray_operator.resources.raycluster.cluster import Cluster
from ray_operator.resources.raycluster.metadata import child
from ray_operator.resources.raycluster.pod.start_params import Params

REDIS_PORT = 16379  # clear of the GCS on 6379, and of users' own sidecars near it
REDIS_USER = 999
RAY_GROUP = 100  # of the user in Ray's images
ROCKSDB_PATH = "/data/gcs"


def has_our_redis(cluster: Cluster) -> bool:
    return cluster.spec.gcs_fault_tolerance_options.backend == "redis" and not external_redis.of(cluster)


def claim_name(cluster: Cluster) -> str | None:
    """None if the head has no volume."""
    storage = cluster.spec.gcs_fault_tolerance_options.storage
    if storage.enabled is False or external_redis.of(cluster):
        return None
    if storage == Storage() and not cluster.defaults.storage_enabled:
        return None
    return storage.claim_name or names.state_claim(cluster.name)


def claim(cluster: Cluster) -> Json | None:
    """A child of its own, since a StatefulSet's claim templates can never change."""
    storage = cluster.spec.gcs_fault_tolerance_options.storage
    name = claim_name(cluster)
    if name is None or storage.claim_name:
        return None
    manifest = child(cluster, "v1", "PersistentVolumeClaim", name)
    if storage.deletion_policy == "Retain":
        del manifest["metadata"]["ownerReferences"]
    manifest["spec"] = {
        "accessModes": storage.access_modes or ["ReadWriteOnce"],
        "resources": {"requests": {"storage": str(storage.size or cluster.defaults.storage_size)}},
    }
    if storage.storage_class_name is not None:
        manifest["spec"]["storageClassName"] = storage.storage_class_name
    elif cluster.defaults.storage_class_name:
        manifest["spec"]["storageClassName"] = cluster.defaults.storage_class_name
    return manifest


def variables(cluster: Cluster) -> list[Json]:
    """What points the GCS at its store. These win over the template's, which they are derived from."""
    if cluster.spec.gcs_fault_tolerance_options.backend == "rocksdb":
        path = f"{ROCKSDB_PATH}/state{cluster.state_suffix}"
        return [variable("RAY_gcs_storage", "rocksdb"), variable("RAY_gcs_storage_path", path)]
    redis = external_redis.of(cluster)
    address = redis.address if redis else {"value": f"127.0.0.1:{REDIS_PORT}"}
    # Our Redis is this cluster's alone. A fixed prefix lets a later cluster open a retained volume.
    namespace = redis.storage_namespace if redis else external_redis.storage_namespace(cluster, "default")
    found = [{"name": external_redis.ADDRESS_VARIABLE, **address}]
    if "value" in namespace:
        found.append(variable(external_redis.NAMESPACE_VARIABLE, namespace["value"] + cluster.state_suffix))
    for flag, setting in redis.credentials.items() if redis else ():
        name = external_redis.CREDENTIAL_VARIABLES[flag]
        if setting | {"name": name} != cluster.spec.head_group_spec.variable(name):
            found.append(variable(name, setting["value"]) if "value" in setting else {"name": name, **setting})
    return found


def add_store(cluster: Cluster, pod: Json, params: Params, *, own_command: bool) -> None:
    if external_redis.of(cluster):
        return
    options = cluster.spec.gcs_fault_tolerance_options
    if options.backend == "rocksdb":
        writer, path = pod["containers"][0], ROCKSDB_PATH
    else:
        writer, path = _redis(cluster, pod, params), "/data"
        if own_command:  # ours waits for Redis itself
            writer["startupProbe"] = _redis_probe()
        pod.setdefault("initContainers", []).insert(0, writer)
    name = claim_name(cluster)
    source: Json = {"persistentVolumeClaim": {"claimName": name}} if name else {"emptyDir": {}}
    mount = add_volume(pod, writer, "gcs-state", source, path)
    if options.storage.sub_path:
        mount["subPath"] = options.storage.sub_path
    security = pod.get("securityContext", {})
    if name and "fsGroup" not in security:  # a new disk belongs to root
        group = security.get("runAsGroup", RAY_GROUP)
        pod["securityContext"] = {"fsGroup": group, "fsGroupChangePolicy": "OnRootMismatch"} | security


def _redis(cluster: Cluster, pod: Json, params: Params) -> Json:
    settings = {
        "bind": "127.0.0.1",
        "port": str(REDIS_PORT),
        "dir": "/data",
        "appendonly": "yes",
        "appendfsync": "always",
        "aof-load-truncated": "yes",
        "save": "",
        "timeout": "0",
    }
    if "redis-max-clients" in params:
        settings["maxclients"] = params["redis-max-clients"]
    user = pod.get("securityContext", {}).get("runAsUser") or REDIS_USER
    return {
        "name": unused_name("redis", pod["containers"] + pod.get("initContainers", [])),
        "image": cluster.site.redis_image,
        "restartPolicy": "Always",  # a native sidecar: started before Ray and stopped after it
        "command": ["redis-server", *(word for name, value in settings.items() for word in (f"--{name}", value))],
        "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"cpu": "1", "memory": "2Gi"}},
        "securityContext": restricted(user) | {"readOnlyRootFilesystem": True},
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }


def _redis_probe() -> Json:
    # -e makes it fail while Redis still loads its log.
    ping = ["redis-cli", "-e", "-h", "127.0.0.1", "-p", str(REDIS_PORT), "ping"]
    return {"exec": {"command": ping}, "periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 600}
