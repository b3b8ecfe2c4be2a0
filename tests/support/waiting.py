"""Waiting on conditions."""

import time

from tests.support.commands import CommandError


def eventually(check, timeout=60):
    """Call `check` until it returns something true, and return that.

    A failed assertion, a missing key or a failed command means "not yet". None counts as false, so a function of
    assertions ends with `return True`.
    """
    __tracebackhide__ = True
    deadline, pause = time.monotonic() + timeout, 0.1
    while True:
        cause, began = None, time.monotonic()
        try:
            if value := check():
                return value
            last = repr(value)
        except (AssertionError, LookupError, CommandError) as error:
            cause, last = error, f"{type(error).__name__}: {error}"
        if time.monotonic() >= deadline:
            raise AssertionError(f"still not so after {timeout} s; last: {last}") from cause
        # A check takes CPU time from what it waits for, so a costly one is made less often.
        time.sleep(max(pause, min(3 * (time.monotonic() - began), 2)))
        pause = min(pause * 1.5, 1)
