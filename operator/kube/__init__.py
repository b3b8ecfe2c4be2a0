"""Access to the Kubernetes API: client, cache, work queue and Events."""

import ray_operator.compat  # noqa: F401
