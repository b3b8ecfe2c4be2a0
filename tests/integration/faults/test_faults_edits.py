"""Whatever edits led to a spec, the cluster ends as one that was created with it."""

import random
from copy import deepcopy

from ray_operator.api.raycluster.groups import HeadGroup, WorkerGroup
from ray_operator.api.raycluster.spec import RayClusterSpec
from tests.support import eventually, ray_cluster, worker_group
from tests.support.hazards.faults import end_states, wait_like, wait_quiet
from tests.support.kinds.secured import COLLECTOR, TLS

HEAD, GROUP = ("headGroupSpec",), ("workerGroupSpecs", 0)
IN_THE_POD = {"redisAddress": "localhost:6400", "redisPassword": {"value": "made-up"}}  # so no Redis is dialled
AUTOSCALING = {("enableInTreeAutoscaling",): True}
EDITS = [
    {(*HEAD, "template", "metadata"): {"labels": {"team": "a"}}, (*HEAD, "rayStartParams", "port"): "6400"},
    {(*HEAD, "resources"): {"seats": 1}, (*HEAD, "labels"): {"tier": "head"}},
    {(*HEAD, "serviceType"): "NodePort", ("headServiceAnnotations",): {"team": "a"}},
    {(*HEAD, "lostNodeTimeoutSeconds"): 5, (*HEAD, "drainTimeoutSeconds"): 7},
    {(*HEAD, "headService"): {"metadata": {"labels": {"team": "a"}}}},
    {(*HEAD, "enableIngress"): True, (*HEAD, "ingressOptions"): {"host": "ray.example.com"}},
    {(*GROUP, "template", "metadata"): {"labels": {"team": "a"}}, (*GROUP, "rayStartParams", "num-cpus"): "3"},
    {(*GROUP, "resources"): {"seats": 1}, (*GROUP, "labels"): {"tier": "work"}},
    {(*GROUP, "groupName"): "renamed", (*GROUP, "avoidNodeSeconds"): 5},
    {(*GROUP, "replicas"): 1, (*GROUP, "scaleStrategy"): {"workersToDelete": ["absent"]}},
    {(*GROUP, "minReplicas"): 1, (*GROUP, "maxReplicas"): 4},
    {(*GROUP, "suspend"): True, (*GROUP, "numOfHosts"): 2},
    {(*GROUP, "suspend"): True, (*GROUP, "idleTimeoutSeconds"): 5, (*GROUP, "priority"): 2},
    {(*GROUP, "drainTimeoutSeconds"): 7, (*GROUP, "maxSurge"): 2, (*GROUP, "maxUnavailable"): 1},
    {("workerGroupSpecs", 1): worker_group("second", 0)},
    {("rayVersion",): "2.60.0", ("upgradeStrategy",): {"type": "Recreate"}},
    {("suspend",): True},
    {("idleSuspend",): True},
    AUTOSCALING | {("autoscalerOptions",): {"version": "v2"}, ("idleTerminationOptions",): {"timeoutSeconds": 60}},
    {("authOptions",): {"mode": "disabled"}, ("lifetimeOptions",): {"maxSeconds": 86400}},
    {("gcsFaultToleranceOptions",): IN_THE_POD},
    {("networkPolicy",): {"mode": "DenyAll"}},
    {("tlsOptions",): TLS, ("historyServerOptions",): {"collectorOptions": COLLECTOR}},
]
# The handle follows the first group. The API server refuses any change to the others.
NOT_EDITED = {"replicas", "managedBy"}


def edited(name, *edits):
    cluster = ray_cluster(name, 0)
    for path, value in (item for edit in edits for item in edit.items()):
        target = cluster["spec"]
        for step in path[:-1]:
            target = target[step]
        if isinstance(target, list):
            target.append(deepcopy(value))
        else:
            target[path[-1]] = deepcopy(value)
    return cluster


def test_the_edits_cover_every_field():
    fields = {*RayClusterSpec.__struct_encode_fields__}
    fields |= {*HeadGroup.__struct_encode_fields__, *WorkerGroup.__struct_encode_fields__}
    assert fields - {step for edit in EDITS for path in edit for step in path} <= NOT_EDITED


def test_each_field_changed_and_changed_back(kube, proxied):
    names = [f"field{number:02}" for number in range(len(EDITS))]
    kube.apply_all([edited(name) for name in ("clean", *names)])
    before = wait_like(kube, "clean", *names)

    def all_took_effect():
        states = end_states(kube)
        assert [name for name in names if states[name] == before or not states[name]["RayCluster"]["observed"]] == []
        return True

    kube.apply_all([edited(name, edit) for name, edit in zip(names, EDITS, strict=True)])
    eventually(all_took_effect, 120)
    assert "invalid" not in {cluster["status"]["phase"] for cluster in kube.list("rayclusters")}
    kube.apply_all([edited(name) for name in names])
    assert wait_like(kube, "clean", *names) == before
    wait_quiet(proxied)


def test_random_sequences_of_edits(kube, proxied):
    dice, seeds = random.Random(1), range(4)
    for _ in range(6):  # each round lands while the last is still being carried out
        chosen = [dice.sample(EDITS, 4) for _ in seeds]
        kube.apply_all([edited(f"walked{seed}", *chosen[seed]) for seed in seeds])
    kube.apply_all([edited(f"direct{seed}", *chosen[seed]) for seed in seeds])
    for seed in seeds:
        wait_like(kube, f"direct{seed}", f"walked{seed}")
    wait_quiet(proxied)
