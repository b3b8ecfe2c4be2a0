"""Estimate pi from random points, with tasks spread over a Ray cluster's workers."""

import random
import socket
from collections import Counter

import ray

TASKS = 24
POINTS = 200_000


@ray.remote(scheduling_strategy="SPREAD")
def throw_darts() -> tuple[str, int]:
    hits = sum(random.random() ** 2 + random.random() ** 2 <= 1 for _ in range(POINTS))
    return socket.gethostname(), hits


ray.init(logging_level="warning")
results = ray.get([throw_darts.remote() for _ in range(TASKS)])
for pod, tasks in sorted(Counter(pod for pod, _ in results).items()):
    print(f"{tasks} tasks ran on {pod}")
print(f"pi is about {4 * sum(hits for _, hits in results) / (TASKS * POINTS):.3f}")
