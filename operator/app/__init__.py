"""The process: settings, leadership, watches, endpoints, health, logs and metrics."""
