"""Each release's public modules, names and signatures, read from git, still work."""

import ast
import asyncio
import dataclasses
import inspect
import sys
from datetime import UTC, datetime
from importlib import import_module
from types import SimpleNamespace
from unittest import mock

import msgspec
import pytest
import yaml
from typer.testing import CliRunner

from ray_operator.api import labels
from ray_operator.compat.table import MODULES, NAMES
from ray_operator.kube import kinds
from ray_operator.kube.client import ApiError
from ray_operator.kube.queue import WorkQueue
from tests.support import ROOT, models, ray_cluster, run
from tests.support.releases import RELEASES, copy_release

ADVICE = """Code that was written for a release would break. Mend it in operator/compat/table.py:
- a module that moved goes into MODULES, and a name that moved or was renamed into NAMES, under its *released* module;
- a new parameter or field needs a default, and must come last; or point NAMES at an adapter in compat/adapters/.
"""


def old(path):
    module, _, name = path.partition(":")
    found = import_module(f"ray_operator.{module}")
    return getattr(found, name) if name else found


@pytest.fixture(scope="module", params=RELEASES)
def released(request, tmp_path_factory):
    """The statements of each module."""
    root = copy_release(request.param, tmp_path_factory.mktemp("release")) / "operator"
    return {
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_text())
        for path in sorted(root.rglob("*.py"))
        if not path.is_relative_to(root / "compat")  # it serves the names of the releases before
    }


def public(scope):
    for node in scope.body:
        targets = getattr(node, "targets", [node.target] if isinstance(node, ast.AnnAssign) else [])
        assigned = [each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)]
        for name in [node.name] if hasattr(node, "name") else assigned:
            if not name.startswith("_") or name == "__init__":
                yield name, node


def check_call(function, positional, keyword_only, optional):
    signature = inspect.signature(function)
    signature.bind(*positional, **dict.fromkeys(keyword_only))
    signature.bind(**{name: None for name in (*positional, *keyword_only) if name not in optional})
    if list(signature.parameters)[: len(positional)] != positional:
        raise TypeError(f"its parameters began with {positional}")


def check_function(node, function):
    decorators = " ".join(map(ast.unparse, node.decorator_list))
    if any(word in decorators for word in ("property", "section.", "verb(")):  # none leaves a function
        return
    if isinstance(node, ast.AsyncFunctionDef) and not decorators:
        assert inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function), "it was async"
    arguments = node.args
    positional, keyword_only = [each.arg for each in arguments.args], [each.arg for each in arguments.kwonlyargs]
    optional = positional[len(positional) - len(arguments.defaults) :]
    optional += [name for name, default in zip(keyword_only, arguments.kw_defaults, strict=True) if default]
    check_call(function, positional["classmethod" in decorators :], keyword_only, optional)


def has_default(value):
    if isinstance(value, ast.Call) and ast.unparse(value.func).rpartition(".")[2] == "field":
        return any(each.arg in ("default", "default_factory") for each in value.keywords)
    return value is not None


def check_class(node, cls):
    has_fields = dataclasses.is_dataclass(cls) or issubclass(cls, msgspec.Struct | tuple)
    fields = {name: each for name, each in public(node) if isinstance(each, ast.AnnAssign)}
    if has_fields and fields:
        parameters = inspect.signature(cls).parameters
        assert not (lost := fields.keys() - parameters.keys()), f"it had the fields {lost}"
        optional = [name for name, each in fields.items() if has_default(each.value)]
        if dataclasses.is_dataclass(cls) and not node.bases:
            by_name = "kw_only" in ast.unparse(node.decorator_list[0])
            check_call(cls, [] if by_name else list(fields), list(fields) if by_name else [], optional)
    for name, member in public(node):
        if name not in fields:
            check(member, getattr(cls, name))


def check(node, value):
    if isinstance(node, ast.ClassDef):
        check_class(node, value)
    elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        check_function(node, value)


def test_every_released_name_imports_and_takes_its_old_arguments(released):
    broken = []
    for module, tree in released.items():
        for name, node in [("", None), *public(tree)]:
            try:
                check(node, old(f"{module}:{name}"))
            except (ImportError, AttributeError, TypeError, AssertionError) as error:
                broken.append(f"{module}:{name}: {error}")
    if broken:
        pytest.fail(ADVICE + "\n".join(broken), pytrace=False)


def test_no_new_module_hides_behind_an_old_name():
    paths = [ROOT.joinpath("operator", *name.split(".")) for name in MODULES]
    taken = [path for path in paths if path.with_suffix(".py").exists() or (path / "__init__.py").exists()]
    assert not taken, "a release used these names for something else: choose others"


def test_a_top_level_module_can_be_the_first_import(released):
    """Their files are all alike, so each is looked for with no finder, and only the lightest is imported."""
    names = [name for name in released if "." not in name and name in MODULES]
    program = f"""if True:
        from importlib.util import find_spec
        for name in {names}:
            spec = find_spec("ray_operator." + name)
            print(spec and open(spec.origin).read() == open(find_spec("ray_operator.tasks").origin).read())
        from ray_operator import tasks
        print(tasks.__name__)
    """
    printed = run(sys.executable, "-c", program).split()
    advice = "each needs a file in operator/compat/top_level/, which `make venv` installs"
    assert printed == ["True"] * len(names) + ["ray_operator.app.tasks"], advice


def test_the_present_code_loads_no_adapter():
    program = "import sys; from ray_operator.kube import kinds, objects; print(*sys.modules)"
    loaded = {name for name in run(sys.executable, "-c", program).split() if name.startswith("ray_operator.compat.")}
    assert loaded == {"ray_operator.compat.finder", "ray_operator.compat.table"}


def test_patching_an_old_name_reaches_the_new_code():
    assert all(old(name) is old(new) for name, new in MODULES.items() if name not in NAMES)
    for before, now in [
        ("reconcile.tokens.stored", "reconcile.raycluster.tokens:stored"),
        ("reconcile.observed.observe", "reconcile.raycluster.observe:objects"),
    ]:
        original = old(now)
        with mock.patch(f"ray_operator.{before}") as patched:
            assert old(now) is patched
        assert old(now) is original


def test_a_section_makes_verbs():
    section, heard = old("cli.commands.common:Section")("Mine"), []
    root = old("cli.commands.common:Section")("").app
    root.callback()(old("cli.commands.common:before_the_verb"))

    @section.verb("greet", "hi")
    async def greet(place, loud: bool = False):
        heard.append((place.namespace, loud))

    root.add_typer(section.app)
    assert CliRunner().invoke(root, ["hi", "--loud", "-n", "team"]).exit_code == 0
    assert heard == [("team", True)]
    assert "scale" in [each.name for each in old("cli.commands.lifecycle:section").app.registered_commands]


class FakeClient:
    """Accepts every write, and lists them."""

    def __init__(self):
        self.objects, self.writes, self.events, self.version = {}, [], [], 0

    def put(self, body):
        self.version += 1
        given = {"namespace": "team", "uid": body["metadata"]["name"]} | body["metadata"]
        body = body | {"metadata": given | {"resourceVersion": str(self.version)}}
        self.objects[body["kind"], given["name"]] = body
        return msgspec.json.encode(body)

    async def read(self, kind, namespace, name):
        return msgspec.json.encode(self.objects[kind.name, name])

    async def list(self, kind, namespace, **query):
        return [{"metadata": {"resourceVersion": "1"}, "message": "no room"}] if kind == kinds.EVENT else []

    async def apply(self, kind, manifest, *, dry_run=False):
        return msgspec.json.encode(manifest) if dry_run else await self.request("PUT", "", body=manifest)

    async def request(self, method, path, *, body, query=None):
        self.writes.append(("write", body["kind"]))
        return self.put(body)

    async def create(self, kind, manifest):
        self.events.append(manifest["reason"])

    async def delete(self, kind, namespace, name, uid=None):
        self.writes.append(("delete", kind.name))

    async def patch(self, kind, namespace, name, patch, subresource=""):
        self.writes.append(("patch", kind.name))
        if (body := self.objects.get((kind.name, name))) is None:
            raise ApiError(404, "gone")
        for operation in patch:
            *parents, last = operation["path"].split("/")[1:]
            place = body
            for step in parents:
                place = place[int(step)] if isinstance(place, list) else place.setdefault(step, {})
            place[last] = operation["value"]
        return self.put(body)


class Operator:
    """What the released classes took."""

    def __init__(self):
        site, defaults = old("resources.cluster:Site")(), old("resources.cluster:BUILT_IN_DEFAULTS")
        settings = SimpleNamespace(site=site, defaults=defaults, upgrade_strategy="RollingUpdate", namespaces=())
        self.client, self.queue = FakeClient(), WorkQueue("any")
        self.context = old("reconcile.context:Context")(settings, self.client, None)
        self.questions = old("kube.questions:Questions")(self.queue)
        self.parts = self.context, self.queue, self.questions

    def cluster(self, **metadata):
        manifest = ray_cluster("demo")
        manifest["metadata"] |= metadata
        return self.context.clusters.remember(self.client.put(manifest))

    def job(self):
        return self.context.jobs.remember(self.client.put(yaml.safe_load((ROOT / "examples/rayjob.yaml").read_text())))

    def take_writes(self):
        writes, self.client.writes = self.client.writes, []
        return writes


def scenario(steps):
    def test():
        asyncio.run(steps(Operator()))

    return test


@scenario
async def test_a_cluster_pass_writes_children_and_keeps_its_memory(operator):
    resource, context = operator.cluster(), operator.context
    memory = old("reconcile.steps:Memory")(resource.metadata.uid, token=b"kept", cut_drains={"pod": "workers"})
    await old("reconcile.steps:ClusterPass")(*operator.parts, memory, resource).run()
    assert list(context.children[kinds.SECRET].get("team", "demo").data.values()) == [b"kept"]
    assert (memory.token, memory.cut_drains, bool(memory.valid)) == (b"kept", {}, True)
    assert operator.client.events.count("DrainDeadlineExceeded") == 1
    assert old("reconcile.reading:status_of")(context.clusters.get("team", "demo")).state
    assert old("reconcile.observed:observe")(context, resource.metadata).workload(labels.HEAD_GROUP)


@scenario
async def test_finalize_lets_a_cluster_go(operator):
    resource = operator.cluster(finalizers=[labels.IDLE_CLEANUP, "theirs"], deletionTimestamp="2025-01-01T00:00:00Z")
    await old("reconcile.deletion:finalize")(*operator.parts, resource)
    assert operator.client.objects["RayCluster", "demo"]["metadata"]["finalizers"] == ["theirs"]
    assert operator.client.events == ["IdleDeleted"]


@scenario
async def test_the_writer_and_the_one_struct_for_every_child(operator):
    settings, child = operator.context.settings, old("kube.objects:Child")
    cluster = old("reconcile.reading:cluster_of")(operator.cluster(), settings.defaults, settings.site)
    writer, manifests = old("reconcile.writer:Writer")(operator.context, cluster.metadata), models.manifests(cluster)
    changes = writer.changes(manifests)
    await writer.dry_run(changes)
    await writer.write(changes)
    assert (len(operator.take_writes()), writer.changes(manifests)) == (len(manifests), [])
    await writer.delete(kinds.SECRET, operator.context.children[kinds.SECRET].get("team", "demo"))
    assert operator.take_writes() == [("delete", "Secret")]

    headless = msgspec.convert({"metadata": {"name": "a"}, "spec": {"clusterIP": "None"}}, child)
    assert old("reconcile.writer:Change")(kinds.SERVICE, {"spec": {}}, headless).replaces
    assert not old("reconcile.writer:Change")(kinds.SERVICE, {"spec": {"clusterIP": "None"}}, headless).replaces
    assert old("reconcile.tokens:choose")(cluster, None, None) != old("reconcile.tokens:choose")(cluster, None, None)


@scenario
async def test_the_actions_on_pods(operator):
    cluster, actions = models.as_cluster(ray_cluster("demo")), old("reconcile.pod_actions")
    observed = models.running(cluster)
    group = cluster.spec.worker_group_specs[0]
    named = msgspec.structs.replace(group.scale_strategy, workers_to_delete=[observed.workers[0].name])
    group = msgspec.structs.replace(group, scale_strategy=named)
    live = observed.workload(group.name), observed.workers, observed.records[group.name]
    await actions.before_scaling(
        operator.context, [old("reconcile.scaling:GroupScaling")(cluster, group, *live, False)], None
    )
    assert operator.take_writes() == [("delete", "Pod")]
    observed.children[kinds.CLAIM][0].status.phase = "Lost"
    await actions.unstick_head(operator.context, cluster, observed)
    assert operator.take_writes() == [("delete", "PersistentVolumeClaim")]


@scenario
async def test_inquiries_ask_in_the_background(operator):
    resource = operator.cluster(creationTimestamp="2025-01-01T00:00:00Z")
    status = old("reconcile.reading:status_of")(resource)
    ask = old("reconcile.inquiries:Inquiries")(*operator.parts, ("team", "demo"), None, status, datetime.now(UTC))
    assert (ask.latest_warning(resource.metadata), ask.demands()) == ("", [])
    assert "no dashboard" in str(ask.loads(1).error)
    await asyncio.sleep(0.01)
    assert ask.latest_warning(resource.metadata) == "no room"


@scenario
async def test_a_job_pass_and_its_children(operator):
    def job_pass():
        return old("reconcile.jobs.steps:JobPass")(*operator.parts, memory, operator.context.jobs.get("team", "primes"))

    memory = old("reconcile.jobs.steps:Memory")()
    operator.job()
    await job_pass().run()
    assert memory.checked
    assert operator.take_writes() == [("patch", "RayJob")]
    assert (await job_pass().children.make()).reason == "Creating"
    now = job_pass()
    assert old("reconcile.jobs.observed:is_owned_by")(now.job.metadata, now.seen.cluster)
    assert await now.children.delete_workers()
    assert await now.children.delete_cluster()
    assert operator.take_writes() == [(verb, "RayCluster") for verb in ("write", "patch", "delete")]
    parts = operator.context, operator.questions, now.job, now.stored, now.seen, datetime.now(UTC)
    assert old("reconcile.jobs.inquiries:Inquiries")(*parts).hear() is None


@scenario
async def test_the_controllers_queue_and_reconcile(operator):
    controllers = old("reconcile.controllers:create")(operator.context)
    for controller, resource in zip(controllers, [operator.cluster(), operator.job()], strict=True):
        key = controller.store.kind.name, resource.name
        controller.store.changed(controller.store.decode(operator.client.put(operator.client.objects[key])))
        assert len(controller.queue) == 1
        await controller.reconcile(("team", resource.name))
        assert "status" in operator.client.objects[key]
