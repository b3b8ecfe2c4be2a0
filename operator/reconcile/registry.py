"""The operator's controllers, one for each custom resource."""

from typing import Protocol

from ray_operator.kube.objects import CustomResource
from ray_operator.kube.queue import WorkQueue
from ray_operator.kube.store import Key, Store
from ray_operator.reconcile.core.context import Context
from ray_operator.reconcile.core.controller import ClusterController
from ray_operator.reconcile.rayjob.registration import JobController


class Controller(Protocol):
    store: Store[CustomResource]
    queue: WorkQueue

    async def reconcile(self, key: Key) -> None: ...


def create(context: Context) -> list[Controller]:
    return [ClusterController(context), JobController(context)]
