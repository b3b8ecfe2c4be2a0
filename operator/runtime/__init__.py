"""Talking to a running Ray: its dashboard and its Redis."""

import ray_operator.compat  # noqa: F401
