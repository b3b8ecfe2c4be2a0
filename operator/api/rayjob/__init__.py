"""The RayJob resource."""
