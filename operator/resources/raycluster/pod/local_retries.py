"""How often Ray's processes try a socket in their own pod.

A raylet often dials its object store a moment too early, and would then sleep for a second.
"""

from ray_operator.api.model import Json
from ray_operator.api.raycluster.groups import Group
from ray_operator.model.cluster import Cluster
from ray_operator.resources.containers import variable
from ray_operator.resources.raycluster.ray_settings import has_own_setting

# Together they keep Ray's patience of 10 s.
_SETTINGS = {"raylet_client_connect_timeout_milliseconds": 200, "raylet_client_num_connect_attempts": 50}
# The raylet's number of tries for its store is fixed, and a store that touches all its memory first may need them all.
_SLOW_STORE = "preallocate_plasma_memory"


def variables(cluster: Cluster, group: Group) -> list[Json]:
    """None if the manifest has, or may have, one of these settings."""
    names = *_SETTINGS, _SLOW_STORE
    if group.ray_container.get("envFrom") or any(has_own_setting(cluster, group, name) for name in names):
        return []
    return [variable(f"RAY_{name}", value) for name, value in _SETTINGS.items()]
