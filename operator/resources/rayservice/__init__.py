"""Builds what a RayService owns. Pure."""
