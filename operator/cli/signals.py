"""Lets a signal end work that never awaits."""

import asyncio
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def ending_at_once() -> Iterator[None]:
    """A signal cancels a verb at its next `await`. Inside this block, as while a pipe is read, it does so at once."""
    heeded = [number for number in _ENDING if signal.getsignal(number) != signal.SIG_IGN]
    in_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, _cancel) for number in heeded if in_main_thread}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _cancel(number: int, _frame: object) -> None:
    raise KeyboardInterrupt if number == signal.SIGINT else asyncio.CancelledError
