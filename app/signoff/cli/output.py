"""Writes to the plain terminal. Text from agents and files stays text here too."""

import errno
import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from signoff.core.redaction import redact
from signoff.core.text import printable


class OutputError(OSError):
    """stdout takes no more: its reader has left, or its disk is full."""


def write(text: str) -> None:
    """As it is, and in UTF-8 whatever the locale."""
    if sys.stdout is None:
        raise OutputError(errno.EBADF, "It is closed")
    try:
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        raise OutputError(error.errno, error.strerror) from error


def drop_unwritable() -> None:
    """Python flushes both streams as it exits. If that failed, its own exit code would replace ours."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: str) -> None:
    write(f"{printable(text)}\n")


def complain(text: str) -> None:
    if sys.stderr:  # `print` would fall back to stdout
        with suppress(OSError):  # after a hang-up there is nobody to tell
            print(printable(redact(f"signoff: {text}")), file=sys.stderr, flush=True)


def say_json(value: Mapping[str, object]) -> None:
    write(f"{json.dumps(value)}\n")


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def short_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"
