"""What a RayCluster's reconcile observes and decides."""
