"""Using a running Ray cluster."""

import json
import textwrap

from tests.support.waiting import eventually

# Ray's threads print its notices and what tasks print, at any time and in any form. Repeated ones follow at exit.
ONLY_OWN_OUTPUT = """
import sys, threading

class OwnOutput:
    def __getattr__(self, name):
        main = threading.main_thread()
        return getattr(sys.__stdout__ if threading.current_thread() is main and main.is_alive() else sys.stderr, name)

sys.stdout.reconfigure(line_buffering=True)
sys.stdout = OwnOutput()
"""


def wait_ready(kube, name, timeout=240):
    """Return the RayCluster once it is Ready at its current generation."""

    def ready():
        cluster = kube.get("raycluster", name)
        condition = {each["type"]: each for each in cluster["status"]["conditions"]}["Ready"]
        assert condition["status"] == "True", condition
        assert condition["observedGeneration"] == cluster["metadata"]["generation"], condition
        return cluster

    return eventually(ready, timeout)


def run_driver(kube, cluster, source, pod=None, timeout=300):
    """Run Python in the head, or in the named pod, and return the last line that it prints, parsed as JSON."""
    pod = pod or kube.head(cluster)["metadata"]["name"]
    output = kube.exec(pod, "python", "-c", ONLY_OWN_OUTPUT + textwrap.dedent(source), timeout=timeout)
    lines = output.strip().splitlines()
    assert lines, "the driver printed no result"
    return json.loads(lines[-1])
