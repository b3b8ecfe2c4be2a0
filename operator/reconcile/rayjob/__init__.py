"""What a RayJob's reconcile observes and decides."""
