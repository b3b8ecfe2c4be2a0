"""The RayCluster resource."""
