"""Starts programs/head/beside_ray.py in a head's Ray container. That takes a process, and no container or resources."""

import json

from ray_operator.api.model import Json
from ray_operator.model.cluster import Cluster
from ray_operator.model.start import start_params
from ray_operator.model.start.start_params import Params
from ray_operator.programs import text
from ray_operator.programs.head import beside_ray
from ray_operator.resources.containers import prepend_step
from ray_operator.resources.raycluster.pod import job_logs
from ray_operator.resources.raycluster.redis import access
from ray_operator.resources.raycluster.standby.pod import through_relay
from ray_operator.resources.raycluster.store import store_keeper, store_lock


def add_keepers(cluster: Cluster, pod: Json, params: Params, *, own_command: bool) -> None:
    """The pod must have its store already."""
    ray, temp_dir = pod["containers"][0], params.get("temp-dir", "")
    store_keeper.limit_caches(ray)
    own_hook = ray.get("lifecycle", {}).get("postStart") or {"exec": {"command": ["true"]}}
    if own_command and "exec" not in own_hook:  # we then need the postStart hook, and can share only a command
        return
    tasks: Json = {"store": [*store_keeper.arguments(cluster, pod), temp_dir]}
    if (port := start_params.dashboard_port(params)) and job_logs.mount_folder(cluster, pod):
        tasks["logs"] = [port, start_params.dashboard_host(params), temp_dir]
    if store_lock.has_lock(cluster, own_command=own_command):
        tasks["pause"] = store_lock.pause_arguments(cluster)
    if cluster.store.has_own_redis and not cluster.standby:  # a standby's supervisor does it, when it takes over
        tasks["lookup"] = [access.port(cluster)]
    start = text.shell(
        "launcher/start_beside_ray", beside_program=text.python(beside_ray), beside_tasks=json.dumps(tasks)
    )
    if own_command:
        hook = ["/bin/sh", "-c", text.shell("shell/post_start"), start, *own_hook["exec"].get("command", [])]
        ray.setdefault("lifecycle", {})["postStart"] = {"exec": {"command": hook}}
    else:  # a hook would hide the last words of a head that fails at once
        guard = text.shell("launcher/guard_uploads", guard_folder=store_keeper.folder(cluster))
        prepend_step(ray, through_relay(cluster, start) + guard)
