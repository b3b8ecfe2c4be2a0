"""What all controllers share: the API client, the caches, and the way to a Ray head."""

from typing import Any

import aiohttp

from ray_operator.api import labels
from ray_operator.api.raycluster.status import AuthStatus
from ray_operator.app.settings import Settings
from ray_operator.kube import kinds
from ray_operator.kube.client import Client
from ray_operator.kube.objects import Child, CustomResource, Pod
from ray_operator.kube.store import Store
from ray_operator.runtime.dashboard import Dashboard


class Context:
    def __init__(self, settings: Settings, client: Client, http: aiohttp.ClientSession) -> None:
        self.settings = settings
        self.client = client
        self.http = http
        self.clusters = Store(kinds.RAY_CLUSTER, CustomResource)
        self.pods = Store(kinds.POD, Pod, labels.CLUSTER)
        self.children = {kind: Store(kind, Child, labels.CLUSTER) for kind in kinds.CLUSTER_CHILDREN}
        self.jobs = Store(kinds.RAY_JOB, CustomResource)
        self.submitters = Store(kinds.JOB, Child, labels.ORIGIN_NAME)
        # By us; kopf has the custom resources.
        self.watched: list[Store[Any]] = [self.pods, self.submitters, *self.children.values()]

    async def dashboard(self, head: Pod, port: int, auth: AuthStatus, timeout: float) -> Dashboard:
        namespace = head.metadata.namespace
        token = await self._token(namespace, auth) if auth.mode == "token" else None
        if self.settings.in_pod:
            return Dashboard.direct(self.http, head.status.pod_ip, port, token, timeout)
        return Dashboard.proxied(self.client, namespace, head.name, port, token, timeout)

    async def _token(self, namespace: str, auth: AuthStatus) -> str | None:
        if (cached := self.children[kinds.SECRET].get(namespace, auth.secret_name)) and auth.secret_key in cached.data:
            return cached.data[auth.secret_key].decode(errors="replace")
        return await self.client.secret_value(namespace, auth.secret_name, auth.secret_key)
