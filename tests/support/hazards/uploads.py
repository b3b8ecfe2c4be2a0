"""Jobs with folders of a given size, and what they leave in the head's store."""

from tests.support.drivers import drive
from tests.support.ray import run_driver

# Each folder goes up through Ray's own client, as with `ray job submit`.
TOOLS = """
import json, os, shutil, tempfile, threading, time
from ray.job_submission import JobSubmissionClient
client = JobSubmissionClient("http://127.0.0.1:8265")

def submit(mib, command):
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/data", "wb") as file:
            file.write(os.urandom(mib * 2**20))
        return client.submit_job(entrypoint=command, runtime_env={"working_dir": folder})

def reach(job, *states):
    while (status := client.get_job_status(job)) not in states and not status.is_terminal():
        time.sleep(0.2)
    assert status in states, client.get_job_info(job).message
    return client.get_job_info(job).runtime_env["working_dir"]

def keep_two_in_use():
    # The packages of a running job, and of an actor that has outlived its job
    actor = "ray.remote(type('Kept', (), {})).options(name='kept', lifetime='detached', num_cpus=0).remote()"
    running = submit(1, "sleep 9999")
    ended = submit(1, f'python -c "import ray; ray.get({actor}.__ray_ready__.remote())"')
    return [reach(running, "RUNNING"), reach(ended, "SUCCEEDED")]
"""


def on_head(kube, name, source):
    return run_driver(kube, name, TOOLS + source, timeout=1500)


def stored(kube, name):
    source = """
        keys = ray.experimental.internal_kv._internal_kv_list("gcs://")
        print(json.dumps([key.decode() for key in keys]))
    """
    return drive(kube, name, source)


def restarts(kube, name):
    status = kube.head(name)["status"]
    return sum(each["restartCount"] for each in status["containerStatuses"] + status["initContainerStatuses"])
