"""Observe, decide, apply and report."""

import ray_operator.compat  # noqa: F401
