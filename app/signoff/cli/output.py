"""Writes to the plain terminal. Text from agents and files stays text here too."""

import atexit
import errno
import json
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from signoff.core.redaction import redact
from signoff.core.text import printable

_READER_TIMEOUT = 0.25
_PAUSE = 0.05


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


def shares_a_stream() -> bool:
    """What goes to stderr may land in the middle of a line of stdout: on a terminal, or after `2>&1`."""
    try:
        return os.isatty(1) or os.path.sameopenfile(1, 2)
    except OSError:
        return False


def drop_unwritable() -> None:
    """Python flushes both streams as it exits. If that failed, its own exit code would replace ours."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            _discard(stream.fileno())


def stop_waiting_for_readers(*_: object) -> None:
    """A signal handler. From here on, a reader that has stalled cannot keep a write, and so all of us, waiting."""

    def look(*_: object) -> None:
        deadline = time.monotonic() + _READER_TIMEOUT
        for stream in filter(None, (sys.__stdout__, sys.__stderr__)):  # Textual replaces the usual two
            if not select.select([], [stream], [], max(0, deadline - time.monotonic()))[1]:
                _discard(stream.fileno())
                _restart_writes()

    signal.signal(signal.SIGALRM, look)
    atexit.register(signal.setitimer, signal.ITIMER_REAL, 0)
    signal.setitimer(signal.ITIMER_REAL, _PAUSE, _READER_TIMEOUT + _PAUSE)


def _restart_writes() -> None:
    """A write in another thread holds on to the old file until a signal makes it start again."""
    for thread in threading.enumerate():
        if thread.ident and thread is not threading.current_thread():
            with suppress(ProcessLookupError):
                signal.pthread_kill(thread.ident, signal.SIGALRM)


def _discard(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def say(text: str) -> None:
    write(f"{printable(text)}\n")


def complain(text: str) -> None:
    to_stderr(f"signoff: {text}")


def complain_of_files(text: str) -> None:
    """For paths with reasons of ours. Redaction would take `new.secret: ignored` for a secret and its value."""
    _print_to_stderr(f"signoff: {text}")


def to_stderr(text: str) -> None:
    _print_to_stderr(redact(text))


def _print_to_stderr(text: str) -> None:
    if sys.stderr:  # `print` would fall back to stdout
        with suppress(OSError):  # after a hang-up there is nobody to tell
            print(printable(text), file=sys.stderr, flush=True)


def say_json(value: Mapping[str, object]) -> None:
    write(f"{json.dumps(value)}\n")


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def short_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"
