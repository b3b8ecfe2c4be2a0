"""Shell completion of names. It asks kubectl, which starts sooner than Python's Kubernetes client loads."""

import subprocess

import typer

from ray_operator.cli.options import Place


def _ask_kubectl(invocation: typer.Context, *question: str) -> list[str]:
    root = invocation.find_root().params
    place = Place(**{key: invocation.params.get(key) or root.get(key) for key in vars(Place())})
    command = ["kubectl", *question, "--output=name", *place.flags]
    try:
        answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return answer.stdout.splitlines()


def cluster_names(invocation: typer.Context) -> list[str]:
    return [line.partition("/")[2] for line in _ask_kubectl(invocation, "get", "rayclusters.ray.io")]


def namespaces(invocation: typer.Context) -> list[str]:
    return [line.partition("/")[2] for line in _ask_kubectl(invocation, "get", "namespaces")]


def contexts(invocation: typer.Context) -> list[str]:
    return _ask_kubectl(invocation, "config", "get-contexts")
