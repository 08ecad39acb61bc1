"""What `signoff run` takes from stdin: the prompt, or input to append to the prompt in its argument."""

import os
import re
import select
import signal
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from signoff.cli.output import complain
from signoff.core.failure import SignoffError
from signoff.core.text import count
from signoff.workspace.encoding import read_text

_STDIN = 0
_LIMIT = 10 * 1024 * 1024
_QUIET_SECONDS = 0.5
_TIMEOUT = 5
_TO_IGNORE = "To leave stdin unread, add </dev/null."
_NEXT_FILE_OF_DIFF = re.compile(rb"^(?=diff --git )", re.MULTILINE)


def read_prompt() -> bytes:
    with _interruptible():
        return _read_all(announce=False) if sys.stdin else b""


def piped_input(*, wait: bool) -> str:
    """Empty if there is none. Outside a pipeline it must begin soon, unless `wait`: many programs leave a pipe open."""
    if not sys.stdin:
        return ""
    with _interruptible():
        data = _read_all(announce=True) if wait or _has_input() else b""
    if not data.strip():
        return ""
    texts, encodings = [], set()
    for part in _NEXT_FILE_OF_DIFF.split(data):  # each file has its own encoding
        file = read_text(part)
        texts.append(file.readable if file else part.decode(errors="backslashreplace"))
        encodings.add(file.read_as if file else "binary data")
    guessed = ", or ".join(sorted(encodings - {""}, key=str.lower))
    note = f". It is not all UTF-8, and was read as {guessed}" if guessed else ""
    complain(f"Appended {count(len(data), 'byte')} from stdin to the prompt{note}")
    return "".join(texts)


def _has_input() -> bool:
    mode = os.fstat(_STDIN).st_mode
    if stat.S_ISREG(mode) and os.lseek(_STDIN, 0, os.SEEK_CUR):
        complain("stdin was not appended: it is a file that the calling script has begun to read")
        return False
    if stat.S_ISCHR(mode):  # a terminal, or /dev/null
        return False
    if _is_ready(_QUIET_SECONDS):
        return True
    if _is_output_of_a_command():
        return True
    complain(f"Waiting up to {_TIMEOUT} s for input on stdin. {_TO_IGNORE}")
    if _is_ready(_TIMEOUT - _QUIET_SECONDS):
        return True
    complain("Nothing came on stdin, so the prompt goes without it. To wait for a slow command, pass --stdin.")
    return False


def _is_output_of_a_command() -> bool:
    """As in `make test | tail | signoff run …`, however long that is silent. Only Linux tells."""
    ours = os.fstat(_STDIN)
    for output in Path("/proc").glob("[0-9]*/fd"):
        with suppress(OSError):  # it has ended, or is another user's
            if os.path.samestat(ours, (output / "1").stat()) and os.getsid(int(output.parent.name)) == os.getsid(0):
                return stat.S_ISFIFO(ours.st_mode)
    return False


def _read_all(*, announce: bool) -> bytes:
    data = bytearray()
    try:
        while len(data) <= _LIMIT:
            if announce and not _is_ready(_QUIET_SECONDS):
                announce = False
                complain("Waiting for the end of the input on stdin")
            _is_ready(None)  # the caller may have left it non-blocking
            if not (chunk := os.read(_STDIN, 1 << 16)):
                return bytes(data)
            data += chunk
    except OSError as error:
        raise SignoffError("stdin cannot be read", f"{error.strerror}.", _TO_IGNORE) from error
    remedy = f"Save it as a file, and name that in the prompt. {_TO_IGNORE}"
    raise SignoffError(f"The input on stdin is over {_LIMIT // 2**20} MB", remedy=remedy)


def _is_ready(seconds: float | None) -> bool:
    return bool(select.select([_STDIN], [], [], seconds)[0])


@contextmanager
def _interruptible() -> Iterator[None]:
    """asyncio's handler of Ctrl+C would leave a read waiting."""
    if callable(handler := signal.getsignal(signal.SIGINT)):
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
