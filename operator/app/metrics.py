"""Prometheus metrics of the operator's own work."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

LEADER = Gauge("ray_operator_leader", "1 on the replica that does the work.")
READY = Gauge("ray_operator_ready", "1 while /readyz passes.")
OBSTACLES = Gauge("ray_operator_obstacles", "Watches and other activities that fail. /readyz lists them.")
KIND_SERVED = Gauge("ray_operator_kind_served", "0 while the kind's CRD is missing or KubeRay's.", ["kind"])
QUEUE_DEPTH = Gauge("ray_operator_queue_depth", "Objects that wait for a reconcile.", ["kind"])
RECONCILE_ERRORS = Counter("ray_operator_reconcile_errors", "Reconciles that failed, and will be retried.", ["kind"])
RECONCILE_SECONDS = Histogram(
    "ray_operator_reconcile_seconds", "How long reconciles took.", ["kind"], buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10)
)
API_REQUESTS = Counter(
    "ray_operator_api_requests", "Requests to the API server. The code is 0 if no reply came.", ["method", "code"]
)


def count_request(method: str, status: int) -> None:
    API_REQUESTS.labels(method, status).inc()
