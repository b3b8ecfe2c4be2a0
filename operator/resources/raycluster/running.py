"""What a head runs, read from its template record. The spec may be ahead of it: an edit can be held or refused."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ray_operator.api.model import Json
from ray_operator.api.raycluster.status import AuthStatus
from ray_operator.resources.raycluster import auth, template_record
from ray_operator.resources.raycluster.pod import start_params
from ray_operator.resources.raycluster.pod.command import GENERATED_COMMAND
from ray_operator.resources.raycluster.pod.start_params import DEFAULT_PORTS, Params
from ray_operator.resources.raycluster.template_record import TemplateRecord

ADDRESS_FLAGS = (*DEFAULT_PORTS, "include-dashboard", "dashboard-host")
_ADDRESS_FLAG = re.compile(rf"(?:^| )'?--({'|'.join(ADDRESS_FLAGS)})=([\w.:-]+)(?=[' ]|$)")


@dataclass(frozen=True)
class Running:
    auth: AuthStatus
    params: Params  # only the flags that say where it listens
    ports: list[Json]  # of the Ray container

    @classmethod
    def of(cls, record: TemplateRecord, cluster: str) -> "Running":
        return _read(record.packed_template, cluster)

    @property
    def dashboard_port(self) -> int | None:
        return start_params.dashboard_port(self.params)


@lru_cache(maxsize=64)
def _read(packed_template: str, cluster: str) -> Running:
    ray = template_record.unpack(packed_template)["spec"]["containers"][0]
    variables = {entry["name"]: entry for entry in ray.get("env", [])}
    command = " ".join([variables.get(GENERATED_COMMAND, {}).get("value", ""), *ray.get("args", [])])
    found = reversed(_ADDRESS_FLAG.findall(command))  # so that the generated command wins
    params = {flag: value for flag, value in found if flag not in DEFAULT_PORTS or start_params.is_count(value)}
    return Running(_auth(variables, cluster), params, ray.get("ports", []))


def _auth(variables: dict[str, Json], cluster: str) -> AuthStatus:
    token = variables.get(auth.TOKEN_VARIABLE)
    if token is None or variables.get(auth.MODE_VARIABLE, {}).get("value", "").lower() == "disabled":
        return AuthStatus(mode="disabled")
    # A token that is written in the template is copied to our Secret.
    secret = token.get("valueFrom", {}).get("secretKeyRef") or {"name": cluster, "key": auth.TOKEN_KEY}
    return AuthStatus(mode="token", secret_name=secret.get("name", ""), secret_key=secret.get("key", ""))
