"""Steps an autoscaled group's rollout, so that each new pod exists before an old one goes.

A Deployment that may not surge removes first and creates next. If Ray's autoscaler lists the pods in between, it adds
a replacement of its own to `replicas`. A lasting surge pod is no better: the autoscaler adopts it into `replicas` with
its next request. So we surge, take the surge back as soon as the pod exists, and pause while that pod starts.
"""

from dataclasses import dataclass

from ray_operator.resources.deployment import Pace


@dataclass(frozen=True)
class Counts:
    wanted: int
    existing: int
    starting: int  # the new pods that are not ready
    planned: int  # what the ReplicaSets ask for in all


def next_step(counts: Counts, at_once: int, room: int) -> Pace:
    """`at_once` workers may be missing, and `room` more pods fit under maxReplicas."""
    if counts.existing > counts.wanted and counts.starting:
        return Pace(max_surge=0, max_unavailable=min(counts.starting, at_once))
    awaited = counts.starting + max(counts.wanted - counts.existing, 0)
    if awaited < at_once:
        return Pace(max_surge=min(at_once - awaited, room), max_unavailable=0)
    # Paused, a Deployment would take a surplus from its largest ReplicaSet, and would not say why a pod is missing.
    return Pace(max_surge=0, max_unavailable=at_once, paused=counts.planned == counts.existing == counts.wanted)
