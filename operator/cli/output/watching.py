"""Shows a view once, or with --watch for as long as the user likes."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import msgspec
from rich.console import RenderableType
from rich.live import Live

from ray_operator.cli.options import Format
from ray_operator.cli.output import terminal
from ray_operator.cli.output.terminal import log
from ray_operator.kube.client import API_FAILURES, ApiError

REFRESH_SECONDS = 2
T = TypeVar("T")


async def present(
    look: Callable[[], Awaitable[T]], screen: Callable[[T], RenderableType], output: Format | None, *, watch: bool
) -> None:
    """A terminal's screen is redrawn. Anything else gets a new copy whenever something has changed."""
    view, shown = await look(), None
    live = Live(console=terminal.out, auto_refresh=False, redirect_stderr=False)
    redrawn = watch and not output and terminal.out.is_terminal
    try:
        while True:
            facts: Any = json.loads(msgspec.json.encode(view))
            if redrawn:
                live.start()
                live.update(screen(view), refresh=True)
            elif facts != shown:
                if shown is not None and output is not Format.json:
                    terminal.show("---" if output else "")
                if output:
                    terminal.emit(facts, output)
                else:
                    terminal.show_screen(screen(view))
            if not watch:
                return
            shown = facts
            await asyncio.sleep(REFRESH_SECONDS)
            try:
                view = await look()
            except API_FAILURES as error:
                if isinstance(error, ApiError) and error.status < 429:
                    raise
                log.warning("Kubernetes does not answer, so this is out of date")
    finally:
        if live.is_started:
            live.stop()
