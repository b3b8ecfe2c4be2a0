"""Reconciling a RayService."""
