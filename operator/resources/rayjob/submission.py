"""What is sent to Ray to submit a job."""

import msgspec

from ray_operator.api import labels
from ray_operator.api.model import Json, Record, SpecError, parse
from ray_operator.resources import bounded_yaml
from ray_operator.resources.raycluster.pod import capacity
from ray_operator.resources.rayjob.job import Job


class _RuntimeEnv(Record, rename=None):
    """The keys that we check. Ray checks the rest."""

    env_vars: dict[str, str] = {}
    working_dir: str = ""
    py_modules: list[str] = []


def request(job: Job, job_id: str, attempt: int) -> Json:
    """Raises SpecError."""
    spec = job.spec
    return {
        "entrypoint": spec.entrypoint,
        "submission_id": job_id,
        "runtime_env": runtime_env(spec.runtime_env_yaml),
        "metadata": spec.metadata | {labels.ATTEMPT: job.mark(attempt)},
        "entrypoint_num_cpus": spec.entrypoint_num_cpus,
        "entrypoint_num_gpus": spec.entrypoint_num_gpus,
        "entrypoint_resources": resources(spec.entrypoint_resources),
    }


def runtime_env(text: str) -> Json:
    """No message quotes the text, which may hold passwords."""
    found = bounded_yaml.load(text, "runtimeEnvYAML", aliases=False) or {}
    known = parse(found, _RuntimeEnv, "runtimeEnvYAML")
    for key, places in ("working_dir", [known.working_dir]), ("py_modules", known.py_modules):
        if any(place and "://" not in place for place in places):
            raise SpecError(
                f"runtimeEnvYAML.{key} is a local path, and the operator has no files to upload: "
                "use the URI of an archive, or `cd` to a folder of the image in the entrypoint"
            )
    return dict(found)


def resources(text: str) -> dict[str, float]:
    try:
        amounts = msgspec.json.decode(text or "{}", type=dict[str, float])
    except msgspec.DecodeError:
        raise SpecError('entrypointResources must be a JSON object of numbers, such as {"disk": 1}') from None
    for name, amount in amounts.items():
        if name in capacity.BUILT_IN:
            raise SpecError(
                f"entrypointResources is for custom resources and can't hold {name}: "
                "see entrypointNumCpus and entrypointNumGpus"
            )
        if amount < 0:
            raise SpecError("entrypointResources can't hold a negative amount")
    return amounts
