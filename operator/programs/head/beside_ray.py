"""The one process of ours beside a head. Each task has a thread, so one that fails or blocks leaves the others."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Callable

from ray_operator.programs.head.cut_off import pause_while_cut_off
from ray_operator.programs.head.log_keeper import keep_logs
from ray_operator.programs.store.keeper import keep_store
from ray_operator.programs.store.session_lookup import hang_up_after_lookup

TASKS: dict[str, Callable[..., None]] = {
    "store": keep_store,
    "logs": keep_logs,
    "pause": pause_while_cut_off,
    "lookup": hang_up_after_lookup,
}


def main(arguments: dict[str, list[object]]) -> None:
    """`arguments` has those of each task that this head needs."""
    threads = [threading.Thread(target=TASKS[name], args=arguments[name], name=name) for name in arguments]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if __name__ == "__main__" and "KUBERNETES_SERVICE_HOST" in os.environ:  # outside a pod it must change no Python
    main(json.loads(sys.argv[1]))
