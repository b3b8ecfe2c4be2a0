"""Released functions and classes whose shape has changed, each as a thin layer over the present code."""
