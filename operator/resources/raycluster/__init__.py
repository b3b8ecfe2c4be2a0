"""A RayCluster's children, a file for each."""
