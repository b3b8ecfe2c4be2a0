"""Ray's own settings, which a manifest gives as RAY_<name> for one group, or in the head's system-config for all."""

from ray_operator.api.raycluster.groups import Group
from ray_operator.model.cluster import Cluster


def has_own_setting(cluster: Cluster, group: Group, name: str) -> bool:
    system_config = cluster.params(cluster.spec.head_group_spec).get("system-config", "")
    return name in system_config or bool(group.variable(f"RAY_{name}"))
