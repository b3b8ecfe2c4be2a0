"""The RayService resource."""
