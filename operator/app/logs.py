"""Log lines, plain or JSON. One that is logged during a reconcile names its object."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

subject: ContextVar[tuple[str, str, str] | None] = ContextVar("subject", default=None)  # kind, namespace and name


def _fields(record: logging.LogRecord) -> dict[str, str]:
    moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    fields = {"time": moment, "level": record.levelname.lower(), "message": record.getMessage()}
    if about := subject.get():
        fields["kind"], fields["namespace"], fields["name"] = about
    if record.exc_info:
        fields["traceback"] = logging.Formatter().formatException(record.exc_info)
    return fields


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record))


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        message = " ".join(fields["message"].splitlines())  # a user's text must not pass for a line of ours
        if "kind" in fields and not message.startswith(name := "{kind} {namespace}/{name}".format_map(fields)):
            message = f"{name}: {message}"
        return f"{fields['time']} {record.levelname} {message}\n{fields.get('traceback', '')}".rstrip()


def configure(style: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if style == "json" else _Plain())
    # Libraries' debug lines can quote requests.
    logging.basicConfig(level=max(logging.WARNING, logging.getLevelNamesMapping()[level.upper()]), handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("ray_operator").setLevel(level.upper())
    logging.getLogger("kopf").setLevel(logging.CRITICAL)  # it logs every retry, where Health says the cause once
