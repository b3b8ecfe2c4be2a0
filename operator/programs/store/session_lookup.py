"""Takes a second off a head's start.

`ray start` asks Redis for its session's name. It gets the answer at once, and then waits for a second, unless Redis
closes the connection.
"""

from __future__ import annotations

import contextlib
import re

from ray_operator.programs.container import gcs_processes
from ray_operator.programs.store.connection import Redis, StateError

_LOOKUP = re.compile(rb' (\S+)\] "HGET" "[^"]*" "[^"]*session_name"$')  # a line of MONITOR, with the client's address


def hang_up_after_lookup(port: int) -> None:
    """Has the pod's own Redis close that connection. The GCS asks the same, so this ends once there is one."""
    with contextlib.suppress(OSError, StateError):  # Ray then waits out its second
        monitor, redis = (Redis(written=f"127.0.0.1:{port}") for _ in range(2))
        line = monitor.call(b"MONITOR")
        while not gcs_processes():
            if lookup := _LOOKUP.search(line):
                redis.call(b"CLIENT", b"KILL", lookup[1])
                return
            line = monitor.reply()
