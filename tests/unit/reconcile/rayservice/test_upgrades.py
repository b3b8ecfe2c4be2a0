"""Whole lives of a RayService, run through `decide` in a model of Kubernetes and Serve."""

from copy import deepcopy
from datetime import timedelta

import pytest

from ray_operator.api import labels
from tests.support.manifests import RAY_IMAGE, worker_group
from tests.support.service_model import INCREMENTAL, Model, config, manifest, serving

NEW = "ray:new"
QUICK = {"rayClusterDeletionDelaySeconds": 2}


def test_services_appear_only_once_the_first_cluster_serves():
    model = Model(manifest(serveConfigV2=config("slow:app"))).run()
    assert (model.status.state, model.children, model.active) == ("starting", {}, None)
    assert model.condition("Ready") == model.condition("UpgradeInProgress") == ("False", "Initializing")
    first = model.pending
    model.edit(serveConfigV2=config()).run()
    assert model.selected() is model.selected("s-head-svc") is model.active is first
    assert (model.status.service_status, model.status.num_serve_endpoints) == ("Running", 3)
    assert model.condition("UpgradeInProgress") == ("False", "NoPendingCluster")


@pytest.mark.parametrize("spec", [{}, {"autoscaled": True, "upgradeStrategy": INCREMENTAL}])
def test_at_rest_nothing_is_written_or_sent_even_after_a_restart(spec):
    model = serving(**spec)
    writes = model.writes
    model.restart_operator()
    assert model.run().writes == writes


@pytest.mark.parametrize(
    ("edit", "new_cluster"),
    [
        ({"image": NEW}, True),
        ({"cluster": {"rayVersion": "3"}}, True),
        ({"cluster": {"networkPolicy": {}}}, True),
        ({"cluster": {"workerGroupSpecs": [worker_group("other", 2)]}}, True),
        ({"annotations": {labels.RESTARTED_AT: "now"}}, True),
        ({"serveConfigV2": config(http_options={"port": 9000})}, True),
        ({"serveConfigV2": config(grpc_options={"port": 9001})}, True),
        ({"serveConfigV2": config(proxy_location="HeadOnly")}, True),
        ({"serveConfigV2": config("other:app")}, False),
        ({"serveConfigV2": "# a comment\n" + config()}, False),
        ({"group": {"replicas": 3, "minReplicas": 1, "maxReplicas": 4, "maxSurge": 2}}, False),
        ({"cluster": {"workerGroupSpecs": [worker_group("workers", 2), worker_group("added")]}}, False),
        ({"cluster": {"upgradeStrategy": {"type": "Recreate"}}}, False),
        ({"excludeHeadPodFromServeSvc": True}, False),
    ],
)
def test_which_edits_make_a_new_cluster(edit, new_cluster):
    model = serving()
    first = model.active
    model.edit(**edit).run()
    assert (model.status.state, model.selected() is not first) == ("ready", new_cluster)
    counts = ("groupName", "replicas", "minReplicas", "maxReplicas", "maxSurge")
    wanted, live = (
        each["workerGroupSpecs"] for each in (model.body["spec"]["rayClusterConfig"], model.active.manifest["spec"])
    )
    assert [list(map(group.get, counts)) for group in live] == [list(map(group.get, counts)) for group in wanted]


def test_a_port_follows_the_cluster_and_not_the_spec():
    model = serving().edit(serveConfigV2=config("slow:app", http_options={"port": 9000})).run()
    assert model.children["s-serve-svc"]["spec"]["ports"][0]["targetPort"] == 8000
    model.edit(serveConfigV2=config(http_options={"port": 9000})).run()
    assert model.children["s-serve-svc"]["spec"]["ports"][0]["targetPort"] == 9000


def test_the_old_cluster_gets_neither_the_new_config_nor_lower_counts():
    model = serving().edit(image=NEW, group={"replicas": 1}, serveConfigV2=config("slow:app")).run()
    model.active.config = None
    model.restart_operator()
    model.run()
    assert [each["applications"][0]["import_path"] for each in model.active.deployed] == ["good:app"] * 2
    assert (model.active.group["replicas"], model.pending.group["replicas"]) == (2, 1)


@pytest.mark.parametrize(
    ("fault", "value", "words"),
    [
        ("proxies_answer", False, "healthy proxy"),
        ("worker_limit", 1, "1 of 2 workers"),
        ("reachable", False, "can't be asked"),
    ],
)
def test_the_switch_waits(fault, value, words):
    model = serving()
    old = model.active
    new = model.edit(image=NEW).run(until=lambda: model.pending).pending
    healthy = getattr(new, fault)
    setattr(new, fault, value)
    assert (model.run().selected(), model.status.state) == (old, "upgrading")
    assert words in model.status.reason
    setattr(new, fault, healthy)
    assert model.run().selected() is new


def test_a_dead_old_cluster_holds_up_no_upgrade():
    model = serving()
    model.active.reachable = model.active.proxies_answer = False
    assert (model.run().status.state, model.condition("Ready")) == ("unhealthy", ("False", "ZeroServeEndpoints"))
    assert model.edit(image=NEW).run().selected().image == NEW


def test_a_head_that_gives_no_answer_changes_nothing():
    model = serving()
    before, model.active.reachable = model.status, False
    assert model.run().status.active_service_status == before.active_service_status
    assert (model.selected(), len(model.active.deployed), model.status.state) == (model.active, 1, "ready")


@pytest.mark.parametrize("deployment", [None, {"autoscaling_config": {"min_replicas": 1, "max_replicas": 8}}])
def test_the_new_cluster_starts_as_large_as_the_old_one_is_now(deployment):
    strategy = {"promotion": "Manual"}
    model = serving(autoscaled=True, serveConfigV2=config("scaled:app", deployment), upgradeStrategy=strategy)
    model.active.load, model.active.group["replicas"] = 5, 4
    new = model.run().edit(image=NEW).run().pending

    def least():
        scaling = new.config["applications"][0]["deployments"][0]["autoscaling_config"]
        return scaling["min_replicas"], new.group["minReplicas"], new.group["replicas"]

    assert (least(), model.active.group["replicas"]) == ((5, 4, 4), 4)
    model.edit(annotations={labels.PROMOTE: new.name}).run()
    assert (least(), model.selected()) == ((1, 0, 4), new)


def test_manual_promotion():
    model = serving(upgradeStrategy={"promotion": "Manual", "progressDeadlineSeconds": 8})
    old = model.active
    model.edit(image=NEW, annotations={labels.PROMOTE: old.name}).run(20)
    assert (model.selected(), model.selected("s-preview-svc")) == (old, model.pending)
    assert model.condition("AwaitingPromotion") == ("True", "PreviewReady")
    model.edit(annotations={labels.PROMOTE: model.pending.name}).run()
    assert model.selected().image == NEW
    assert "s-preview-svc" not in model.children


@pytest.mark.parametrize(("busy", "stays", "news"), [(False, 10, "ClusterDeleted"), (True, 30, "DeletedWhileBusy")])
def test_how_long_the_old_cluster_stays(busy, stays, news):
    model = serving(rayClusterDeletionDelaySeconds=10, rayClusterDeletionTimeoutSeconds=20)
    old, model.active.busy = model.active, busy
    switched = model.edit(image=NEW).run(until=lambda: model.selected() is not old).now
    model.run(5).restart_operator()
    model.run(40, until=lambda: old.name not in model.clusters)
    assert model.now - switched == timedelta(seconds=stays + 1)
    assert model.events[-1].reason == news


def test_a_third_cluster_waits_for_the_first_to_go():
    model = serving(**QUICK)
    first, model.active.busy = model.active, True
    model.edit(image=NEW).run().edit(image="ray:third").run()
    assert (model.status.state, model.pending) == ("upgrading", None)
    first.busy = False
    assert model.run().selected().image == "ray:third"


@pytest.mark.parametrize("image", [NEW, None], ids=["new cluster", "in place"])
@pytest.mark.parametrize(
    ("module", "reason", "words"),
    [("broken", "DeployFailed", "DEPLOY_FAILED: ImportError: no x."), ("refused", "ConfigRejected", "be positive.")],
)
def test_a_failure_undoes_itself_and_is_tried_again_only_when_asked(image, module, reason, words):
    model = serving()
    old = model.active
    model.edit(image=image, serveConfigV2=config(f"{module}:app")).run()
    assert (list(model.clusters), model.selected(), model.status.state) == ([old.name], old, "ready")
    assert old.config["applications"][0]["import_path"] == "good:app"
    assert model.condition("UpgradeFailed") == ("True", reason)
    assert model.status.failed_upgrade.message.endswith(words)
    failed, writes = model.status.revision, model.writes
    assert model.run().writes == writes
    assert model.edit(group={"replicas": 3}).run().status.failed_upgrade.revision == failed
    assert old.group["replicas"] == 3
    assert model.edit(annotations={labels.RETRY: "1"}).run().status.failed_upgrade.revision != failed
    assert model.edit(serveConfigV2=config("mended:app")).run().condition("UpgradeFailed") is None
    assert model.selected().config["applications"][0]["import_path"] == "mended:app"


def test_an_edit_that_is_undone_is_not_ready_before_the_old_config_runs_again():
    model = serving().edit(serveConfigV2=config("broken:app"))
    model.run(until=lambda: model.status.failed_upgrade)
    assert model.status.state == "rolling-back"
    model.run(until=lambda: model.status.state != "rolling-back")
    assert (model.status.state, model.status.active_service_status.application_statuses["app"].status) == (
        "ready",
        "RUNNING",
    )


def test_an_upgrade_that_hangs_is_given_up_at_its_deadline():
    model = serving(upgradeStrategy={"progressDeadlineSeconds": 15})
    assert model.edit(image=NEW, serveConfigV2=config("slow:app")).run(14).pending
    assert model.run(3).condition("UpgradeFailed") == ("True", "ProgressDeadlineExceeded")
    assert list(model.clusters.values()) == [model.selected()]


@pytest.mark.parametrize("sent", [True, False])
def test_the_operators_own_absence_fails_no_upgrade(sent):
    model = serving(upgradeStrategy={"progressDeadlineSeconds": 15})
    model.edit(image=NEW).run(
        until=lambda: model.status.pending_service_status.accepted_config if sent else model.pending
    )
    model.now += timedelta(hours=1)
    model.pending.age = model.pending.config_age = 3600
    model.restart_operator()
    assert model.run().selected().image == NEW


@pytest.mark.parametrize("wait", [0, 100], ids=["old cluster is there", "it is gone"])
def test_a_rollback_after_the_switch(wait):
    model = serving(upgradeStrategy={"promotion": "Manual"})
    old = model.active
    model.edit(image=NEW, serveConfigV2=config("new:app")).run()
    model.edit(annotations={labels.PROMOTE: model.pending.name}).run(5 + wait)
    model.edit(annotations={labels.ROLLBACK: model.status.revision}).run()
    back = model.selected()
    assert (back.image, back.config["applications"][0]["import_path"], back is old) == (RAY_IMAGE, "good:app", not wait)
    assert (model.status.state, model.condition("UpgradeFailed")) == ("ready", ("True", "RolledBack"))


def test_a_rollback_of_a_config_skips_one_that_never_ran():
    model = serving().edit(serveConfigV2=config("slow:app")).run().edit(serveConfigV2=config("new:app")).run()
    model.edit(annotations={labels.ROLLBACK: model.status.revision}).run()
    assert model.active.config["applications"][0]["import_path"] == "good:app"


def test_the_first_revision_cannot_be_rolled_back():
    model = serving()
    model.edit(annotations={labels.ROLLBACK: model.status.revision}).run()
    assert (model.status.failed_upgrade, model.events[-1].reason) == (None, "NothingToRollBack")


def test_a_revert_frees_the_pending_cluster():
    model = serving().edit(image=NEW, serveConfigV2=config("slow:app")).run()
    model.edit(image=RAY_IMAGE, serveConfigV2=config()).run(1)
    assert (len(model.clusters), model.status.clusters_made, len(model.active.deployed)) == (1, 2, 1)


def test_none_holds_back_only_what_needs_a_new_cluster():
    model = serving(upgradeStrategy={"type": "None"})
    model.edit(image=NEW, group={"replicas": 1}, serveConfigV2=config("new:app", http_options={"port": 1})).run()
    (ray,) = model.clusters.values()
    assert (ray.group["replicas"], ray.config["applications"][0]["import_path"]) == (1, "new:app")
    assert "http_options" not in ray.config
    assert model.condition("UpdatePending") == ("True", "UpgradeStrategyNone")
    assert model.edit(annotations={labels.RESTARTED_AT: "now"}).run().selected().image == NEW


def test_an_invalid_edit_leaves_it_serving():
    model = serving()
    children = deepcopy(model.children)
    model.edit(image=NEW, serveConfigV2="applications:\n  - name: a\n   oops").run()
    assert (model.children, len(model.clusters), model.condition("Ready")[0]) == (children, 1, "True")
    assert model.condition("UpgradeFailed") == ("True", "ValidationFailed")
    assert "line 3" in model.status.reason


@pytest.mark.parametrize("field", [lambda on: {"suspend": on}, lambda on: {"cluster": {"suspend": on}}])
def test_a_suspension_is_finished_even_if_it_is_taken_back(field):
    model = serving()
    old = model.active
    model.edit(**field(True)).run(until=lambda: model.condition("Suspending") == ("True", "SuspendRequested"))
    model.edit(**field(False)).run(until=lambda: model.condition("Suspended") == ("True", "SuspendComplete"))
    assert (model.clusters, model.children, model.condition("Ready")) == ({}, {}, ("False", "SuspendComplete"))
    assert model.run().selected().name != old.name
    assert model.condition("Suspended") == ("False", "RayServiceResumed")


@pytest.mark.parametrize("queued", [True, False])
def test_kueues_edits_start_no_upgrade(queued):
    model = serving()
    template = model.body["spec"]["rayClusterConfig"]["headGroupSpec"]["template"]
    template["spec"] |= {"nodeSelector": {"flavor": "spot"}, "tolerations": [{"operator": "Exists"}]}
    template["metadata"] = {"labels": {"kueue.x-k8s.io/podset": "head"} if queued else {}}
    assert model.edit().run().status.clusters_made == (1 if queued else 2)


def test_only_a_retry_revives_a_service_that_timed_out():
    model = Model(manifest(serveConfigV2=config("slow:app"))).edit(annotations={labels.INITIALIZING_TIMEOUT: "0.2m"})
    assert model.run(11).pending
    model.run(2).edit(serveConfigV2=config()).run()
    assert (model.clusters, model.condition("Ready")) == ({}, ("False", "InitializingTimeout"))
    assert model.edit(annotations={labels.RETRY: "1"}).run().status.state == "ready"


def test_a_deleted_cluster_is_replaced_behind_the_same_services():
    model = serving()
    model.clusters.clear()
    model.run(1)
    assert model.condition("UpgradeInProgress") == ("Unknown", "NoActiveCluster")
    assert set(model.children) == {"s-serve-svc", "s-head-svc"}
    assert model.run().selected() is model.active is not None


def test_a_lost_status_costs_no_cluster():
    model = serving()
    old = model.active
    del model.body["status"]
    assert (model.run().active, len(model.clusters)) == (old, 1)


@pytest.mark.parametrize("strategy", ["NewCluster", "None"])
def test_kuberays_cluster_serves_untouched_until_ours_is_ready(strategy):
    model = serving(upgradeStrategy={"type": strategy}, **QUICK)
    theirs = model.active
    theirs.manifest["metadata"]["annotations"] = {}
    model.body["status"] = {"activeServiceStatus": {"rayClusterName": theirs.name}, "serviceStatus": "Running"}
    before = deepcopy((theirs.manifest, theirs.deployed, model.children))
    model.edit(serveConfigV2=config("slow:app")).run()
    assert (theirs.manifest, theirs.deployed, model.children) == before
    assert model.condition("Ready")[0] == "True"
    model.edit(serveConfigV2=config()).run()
    assert list(model.clusters.values()) == [model.selected()] != [theirs]


def incremental(options=None, **spec):
    strategy = INCREMENTAL | {"clusterUpgradeOptions": INCREMENTAL["clusterUpgradeOptions"] | (options or {})}
    return serving(autoscaled=True, upgradeStrategy=strategy, **spec)


def test_an_incremental_upgrade_keeps_within_its_surge_and_its_pace():
    model = incremental()
    old, seen = model.active, {}

    def done():
        if model.pending:
            seen.setdefault((old.capacity, model.pending.capacity, model.weights.get(model.pending.name, 0)), model.now)
        return model.active is not old

    model.edit(image=NEW).run(100, until=done).run()
    assert list(seen) == [
        *((100, 0, 0), (100, 40, 0), (100, 40, 20), (100, 40, 40), (60, 40, 40)),
        *((60, 80, 40), (60, 80, 60), (60, 80, 80), (20, 80, 80), (20, 100, 80), (20, 100, 100)),
    ]
    assert seen[100, 40, 40] - seen[100, 40, 20] >= timedelta(seconds=3)
    assert seen[60, 40, 40] - seen[100, 40, 40] >= timedelta(seconds=5)
    assert (model.weights, "s-serve-svc" in model.children) == ({model.active.name: 100}, False)


def test_no_capacity_goes_before_the_gateway_has_moved_the_traffic():
    model = incremental()
    model.edit(image=NEW).run(30, until=lambda: 40 in model.weights.values())
    model.gateway_follows = False
    assert model.run(30).active.capacity == 100
    assert model.condition("GatewayReady") == ("False", "RoutePending")


@pytest.mark.parametrize("how", ["revert", "rollback", "failure", "deletion"])
def test_an_incremental_upgrade_goes_back(how):
    model = incremental(**QUICK)
    old = model.active
    model.edit(image=NEW).run(60, until=lambda: model.weights[old.name] == 40)
    if how == "deletion":
        model.lost_a_cluster = model.clusters.pop(model.pending.name)
        assert (model.run(1).weights[old.name], old.capacity) == (100, 100)
        return
    edits = {
        "revert": {"image": RAY_IMAGE},
        "rollback": {"annotations": {labels.ROLLBACK: model.status.revision}},
        "failure": {"serveConfigV2": config("broken:app")},
    }
    model.edit(**edits[how]).run(until=lambda: model.condition("RollbackInProgress")).run(60)
    assert (model.weights, list(model.clusters), old.capacity) == ({old.name: 100}, [old.name], 100)
    assert (model.status.state, model.condition("RollbackInProgress")) == ("ready", None)


def test_an_existing_gateway_gets_only_a_route():
    reference = {"name": "shared", "namespace": "edge", "sectionName": "https"}
    model = incremental({"gatewayClassName": "", "gatewayRef": reference, "hostnames": ["a.example"]})
    assert set(model.children) == {"s-head-svc", "s-httproute"}
    assert model.children["s-httproute"]["spec"]["parentRefs"] == [reference]
    assert model.edit(image=NEW).run(60).active.image == NEW


def test_without_the_gateway_api_the_status_says_so():
    model = Model(manifest(autoscaled=True, upgradeStrategy=INCREMENTAL))
    model.no_gateway_api = "its CRD is not installed"
    assert model.run().condition("Ready") == ("False", "GatewayApiMissing")


def end_state(model):
    status = model.status
    return (
        {name: (ray.manifest, ray.config) for name, ray in model.clusters.items()},
        {name: child["spec"] for name, child in model.children.items()},
        (status.state, status.failed_upgrade, status.clusters_made, model.active and model.active.name),
    )


@pytest.mark.parametrize(
    ("start", "edit", "seconds"),
    [
        (lambda: Model(manifest()), {}, 4),
        (lambda: serving(**QUICK), {"image": NEW}, 8),
        (serving, {"serveConfigV2": config("new:app"), "group": {"replicas": 3}}, 3),
        (serving, {"serveConfigV2": config("broken:app")}, 3),
        (serving, {"image": NEW, "serveConfigV2": config("broken:app")}, 4),
        (serving, {"suspend": True}, 2),
        (lambda: incremental({"maxSurgePercent": 50, "stepSizePercent": 50}, **QUICK), {"image": NEW}, 24),
    ],
    ids=["start", "upgrade", "edit", "failed edit", "failed upgrade", "suspend", "incremental"],
)
def test_a_crash_after_any_write_ends_as_a_clean_run_does(start, edit, seconds):
    before = start().edit(**edit)
    clean = deepcopy(before).run(seconds)
    assert clean.writes > before.writes
    for number in range(before.writes + 1, clean.writes + 1):
        model = deepcopy(before)
        model.crash_at = number
        assert end_state(model.run(seconds)) == end_state(clean), number - before.writes
