"""An autoscaled group's rollout, with the test in the autoscaler's place. `sleep` stands in for Ray."""

import pytest

from tests.support import eventually
from tests.support.mistakes import AUTOSCALED, GROUP
from tests.support.rayclusters import name_of, set_field, touch_template, uids, wait_cause
from tests.support.sleepers import SLEEP, quota
from tests.support.watching import watching

pytestmark = pytest.mark.usefixtures("operator")
NO_DECISIONS = AUTOSCALED | {
    "spec/autoscalerOptions": {"args": ["sleep 3600"], "resources": {"requests": {"cpu": "1m"}}}
}
PROBE = "workerGroupSpecs/0/template/spec/containers/0/readinessProbe"
ON_RELEASE = SLEEP | {"exec": {"command": ["test", "-e", "/tmp/released"]}}


def is_new(pod):
    return pod["spec"]["containers"][0]["readinessProbe"]["exec"] == ON_RELEASE["exec"]


def is_ready(pod):
    return any((each["type"], each["status"]) == ("Ready", "True") for each in pod["status"].get("conditions", []))


def starting(kube, cluster):
    """The new pods that wait for their release, once the rollout waits for them."""

    def waiting():
        workers = kube.workers(cluster)
        assert kube.get("deployment", f"{cluster}-workers")["spec"].get("paused") or all(map(is_new, workers))
        return [name_of(pod) for pod in workers if is_new(pod) and not is_ready(pod)]

    return eventually(waiting)


def release(kube, pods):
    for pod in pods:
        eventually(lambda pod=pod: kube.exec(pod, "touch", "/tmp/released") == "")
    eventually(lambda: all(is_ready(kube.get("pod", pod)) for pod in pods))


def finish(kube, cluster):
    while not all(is_new(pod) and is_ready(pod) for pod in kube.workers(cluster)):
        release(kube, starting(kube, cluster))


def groups_over_time(states):
    """The pods that the autoscaler would have listed, after each change."""
    listed = {}
    for pod in states:
        listed[name_of(pod)] = pod
        yield [each for each in listed.values() if "deletionTimestamp" not in each["metadata"]]


@pytest.mark.parametrize(("fields", "at_once"), [({}, 1), ({f"{GROUP}/maxUnavailable": "50%"}, 2)])
def test_the_autoscaler_never_finds_a_pod_missing(kube, sleepers, wait_ready, tmp_path, fields, at_once):
    name = f"gapless{at_once}"
    sleepers(name, NO_DECISIONS | fields, workers=4)
    wait_ready(name)
    with watching(kube, tmp_path, "pods", f"--selector=ray.io/cluster={name},ray.io/group=workers") as states:
        set_field(kube, name, PROBE, ON_RELEASE)
        finish(kube, name)
        wait_ready(name)
    groups = list(groups_over_time(states))[3:]  # the watch begins by naming each pod
    assert (min(map(len, groups)), max(map(len, groups))) in {(4, 5), (4, 4 + at_once)}
    assert min(sum(map(is_ready, group)) for group in groups) == 4 - at_once
    assert len(uids(states)) == 8
    spec = kube.get("deployment", f"{name}-workers")["spec"]
    assert (spec.get("paused"), spec["strategy"]["rollingUpdate"]["maxSurge"]) == (None, 0)


def test_a_waiting_rollout_gives_up_the_named_worker_alone_and_can_be_reverted(kube, sleepers, wait_ready):
    sleepers("waiting", NO_DECISIONS, workers=4)
    wait_ready("waiting")
    original = kube.get("raycluster", "waiting")["spec"]["workerGroupSpecs"][0]["template"]
    set_field(kube, "waiting", PROBE, ON_RELEASE)
    release(kube, starting(kube, "waiting"))
    starting(kube, "waiting")

    def joined():
        return sorted(filter(is_ready, kube.workers("waiting")), key=is_new)

    named, *others = joined()
    changes = {"replicas": 3, "scaleStrategy": {"workersToDelete": [name_of(named)]}}
    patch = [{"op": "replace", "path": f"/{GROUP}/{field}", "value": value} for field, value in changes.items()]
    kube.patch("raycluster", "waiting", patch)
    eventually(lambda: not kube.exists("pod", name_of(named)) and len(kube.workers("waiting")) == 3)
    starting(kube, "waiting")
    assert uids(joined()) == uids(others)

    set_field(kube, "waiting", "workerGroupSpecs/0/template", original)
    wait_ready("waiting")
    assert list(map(is_new, kube.workers("waiting"))) == [False] * 3


def test_a_full_quota_is_named_while_a_rollout_waits_and_does_not_stop_it(kube, sleepers, wait_ready):
    eventually(lambda: not kube.list("pods", "ray.io/cluster"), 120)
    quota(kube, pods="4")  # with the operator's and the head's
    sleepers("quota", NO_DECISIONS, workers=2)
    wait_ready("quota")
    set_field(kube, "quota", PROBE, ON_RELEASE)
    starting(kube, "quota")
    set_field(kube, "quota", "workerGroupSpecs/0/replicas", 3)
    wait_cause(kube, "quota", "QuotaExceeded")

    set_field(kube, "quota", "workerGroupSpecs/0/replicas", 2)
    set_field(kube, "quota", PROBE, SLEEP)
    touch_template(kube, "quota", "workerGroupSpecs/0", "new")
    wait_ready("quota")
    assert [pod["metadata"]["annotations"]["edit"] for pod in kube.workers("quota")] == ["new"] * 2
