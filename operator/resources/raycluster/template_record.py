"""What a StatefulSet or Deployment remembers of its pod template, so that a newer operator can write it unchanged."""

import base64
import zlib

import msgspec

from ray_operator.api import labels
from ray_operator.api.digest import digest
from ray_operator.api.model import Json, Record
from ray_operator.api.raycluster.status import Defaults

FORMAT = 1


class TemplateRecord(Record):
    format: int
    epoch: int  # counts the restarts of the whole cluster
    inputs: str
    shared: str
    restarted_at: str
    token: str  # a fingerprint
    revision: str
    defaults: Defaults
    packed_template: str

    def template(self) -> Json:
        template = unpack(self.packed_template)
        template["metadata"]["annotations"] |= {labels.REVISION: self.revision, labels.EPOCH: str(self.epoch)}
        return template

    def as_annotations(self) -> dict[str, str]:
        return {labels.TEMPLATE_RECORD: msgspec.json.encode(self).decode()}


def pack(template: Json, epoch: int) -> tuple[str, str]:
    """The template's revision, and its packed form."""
    packed = base64.b64encode(zlib.compress(msgspec.json.encode(template, order="sorted"))).decode()
    return digest([template, epoch]), packed


def unpack(packed: str) -> Json:
    return msgspec.json.decode(zlib.decompress(base64.b64decode(packed)), type=Json)


def read(annotations: dict[str, str]) -> TemplateRecord | None:
    """None if it is absent or was tampered with."""
    try:
        record = msgspec.json.decode(annotations[labels.TEMPLATE_RECORD], type=TemplateRecord)
        zlib.decompress(base64.b64decode(record.packed_template))
    except (KeyError, ValueError, msgspec.DecodeError, zlib.error):
        return None
    return record
