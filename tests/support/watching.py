"""Recording the states that objects go through."""

import json
import subprocess
from contextlib import contextmanager

from tests.support.waiting import eventually


@contextmanager
def watching(kube, tmp_path, *what):
    """Gives a list that, after the block, holds each state that the objects went through."""
    states, path = [], tmp_path / what[0]
    command = ["kubectl", "--namespace", kube.namespace, "get", *what, "--watch", "--output=jsonpath={@}{'\\n'}"]
    with path.open("w") as log, subprocess.Popen(command, stdout=log) as watch:
        try:
            eventually(path.read_text)
            yield states
        finally:
            watch.terminate()
    states += map(json.loads, path.read_text().split("\n")[:-1])
