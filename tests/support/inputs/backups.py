"""Backup files that no cluster wrote."""

import io
from datetime import UTC, datetime

from ray_operator.programs.rayctl import gcs_state
from ray_operator.programs.rayctl.gcs_state import FIELD, TEXT, Entry
from ray_operator.sdk.backup import archive
from tests.support import ray_cluster

ENTRIES = [Entry(FIELD, b"KV", b"\x00key", b"\r\n\xff"), Entry(TEXT, b"JobCounter", b"", b"3")]


def backup(path, **changes):
    state = io.BytesIO()
    gcs_state.write_entries(state, ENTRIES)
    fields = {"format": 1, "ray_version": "2.60.0", "python_version": "3.11.2", "manifest": ray_cluster("saved")}
    fields |= {"taken_at": datetime(2026, 1, 1, tzinfo=UTC), "state_sha256": archive.checksum(state)}
    with archive.replacing(path) as file:
        archive.write(file, archive.Contents(**fields | changes), state)
    return path
