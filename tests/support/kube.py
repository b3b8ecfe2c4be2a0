"""kubectl, bound to a namespace and speaking dicts."""

import json
from contextlib import suppress

from tests.support.commands import CommandError, run
from tests.support.servers import api_server
from tests.support.waiting import eventually

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Kube:
    def __init__(self, namespace):
        self.namespace = namespace

    def run(self, *arguments, stdin="", timeout=300):
        return run("kubectl", "--namespace", self.namespace, *arguments, stdin=stdin, timeout=timeout)

    def apply(self, manifest, *flags):
        return json.loads(self.run("apply", "--filename=-", "--output=json", *flags, stdin=json.dumps(manifest)))

    def apply_all(self, manifests):
        self.run("apply", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}))

    def create(self, manifest, *flags):
        return json.loads(self.run("create", "--filename=-", "--output=json", *flags, stdin=json.dumps(manifest)))

    def get(self, kind, name):
        return api_server.get(self.namespace, kind, name)

    def exists(self, kind, name):
        try:
            return bool(self.get(kind, name))
        except api_server.NotFound:
            return False

    def list(self, kind, selector=""):
        return api_server.list_all(self.namespace, kind, selector)

    def patch(self, kind, name, patch, *flags):
        """A dict is a merge patch, and a list a JSON patch."""
        style = "--type=merge" if isinstance(patch, dict) else "--type=json"
        return json.loads(self.run("patch", kind, name, style, "--patch", json.dumps(patch), "--output=json", *flags))

    def delete(self, kind, name, *flags):
        self.run("delete", kind, name, *flags)

    def exec(self, pod, *command, container=None, stdin="", timeout=300):
        container = container or self._first_container(pod)
        return self.run("exec", pod, "--stdin", "--container", container, "--", *command, stdin=stdin, timeout=timeout)

    def logs(self, pod, *flags, container=None):
        return self.run("logs", pod, "--container", container or self._first_container(pod), *flags)

    def events(self, name=None):
        """The namespace's events, or those about objects with this name."""
        return [event for event in self.list("events") if name in (None, event["involvedObject"].get("name"))]

    def head(self, cluster):
        """The cluster's head pod; a LookupError while it has none."""
        return self._live_pods(f"ray.io/cluster={cluster},ray.io/node-type=head")[0]

    def workers(self, cluster, group=None):
        selector = f"ray.io/cluster={cluster},ray.io/node-type=worker"
        return self._live_pods(f"{selector},ray.io/group={group}" if group else selector)

    def _live_pods(self, selector):
        return [pod for pod in self.list("pods", selector) if "deletionTimestamp" not in pod["metadata"]]

    def _first_container(self, pod):
        found = self.get("pod", pod)
        default = found["metadata"].get("annotations", {}).get("kubectl.kubernetes.io/default-container")
        return default or found["spec"]["containers"][0]["name"]


class DirectKube(Kube):
    """Sends the commonest writes as kubectl would, without starting one. Flags still go to kubectl."""

    def apply(self, manifest, *flags):
        if not flags and manifest["kind"] in ("RayCluster", "RayJob"):
            metadata = manifest["metadata"]
            annotations = metadata.get("annotations", {}) | {LAST_APPLIED: json.dumps(manifest)}
            new = manifest | {"metadata": metadata | {"annotations": annotations}}
            with suppress(CommandError):  # kubectl merges with one that exists, and words a refusal as users see it
                if not self.exists(manifest["kind"], metadata["name"]):
                    return api_server.create(self.namespace, new, "kubectl-client-side-apply")
        return super().apply(manifest, *flags)

    def patch(self, kind, name, patch, *flags):
        if flags:
            return super().patch(kind, name, patch, *flags)
        return api_server.patch(self.namespace, kind, name, patch)

    def delete(self, kind, name, *flags):
        if flags:
            return super().delete(kind, name, *flags)
        uid = self.get(kind, name)["metadata"]["uid"]

        def is_gone():
            try:
                return self.get(kind, name)["metadata"]["uid"] != uid
            except api_server.NotFound:
                return True

        api_server.delete(self.namespace, kind, name)
        eventually(is_gone, 300)
