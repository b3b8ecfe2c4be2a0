"""Lets any text pass through rayctl, whatever the locale."""

import io
import os
import sys
from pathlib import Path


def allow_any_text() -> None:
    # Python chooses how to decode arguments, paths and files as it starts, so only a new start can change that.
    if sys.getfilesystemencoding() == "ascii" and Path(sys.argv[0]).name == "rayctl":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error does
