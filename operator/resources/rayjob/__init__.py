"""A RayJob's cluster, its Job and its submission."""
