"""The line that shows how far a private copy has got before the screen opens, and takes what is typed meanwhile."""

import asyncio
import codecs
import os
import re
import shutil
import sys
import termios
import tty
from contextlib import suppress
from typing import Any

from rich.cells import cell_len, set_cell_size

from signoff.core.text import one_line

_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|O.|.)?", re.DOTALL)
_ERASE_LINE = "\r\x1b[K"
_BACKSPACES = "\x7f\b"


class WaitingLine:
    """It leaves the terminal alone until the first `show`. Ctrl+C works as it always does."""

    def __init__(self) -> None:
        self.typed = ""
        self._progress = ""
        self._modes: list[Any] | None = None
        self._is_closed = False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def show(self, progress: str) -> None:
        if self._is_closed:
            return
        if self._modes is None:
            self._modes = termios.tcgetattr(sys.stdin)
            tty.setcbreak(sys.stdin, termios.TCSANOW)
            asyncio.get_running_loop().add_reader(sys.stdin, self._read)
        self._progress = one_line(progress)
        self._draw()

    def close(self) -> None:
        self._is_closed = True
        if self._modes is not None:
            asyncio.get_running_loop().remove_reader(sys.stdin)
            self._write(_ERASE_LINE)
            with suppress(termios.error):  # after a hang-up
                termios.tcsetattr(sys.stdin, termios.TCSANOW, self._modes)

    def _read(self) -> None:
        data = b""
        with suppress(OSError):  # after a hang-up
            data = os.read(sys.stdin.fileno(), 1 << 16)
        if not data:
            asyncio.get_running_loop().remove_reader(sys.stdin)
        for character in _SEQUENCE.sub("", self._decoder.decode(data)).replace("\r", "\n"):
            if character in _BACKSPACES:
                self.typed = self.typed[:-1]
            elif character >= " " or character in "\n\t":
                self.typed += character
        self._draw()

    def _draw(self) -> None:
        width = shutil.get_terminal_size().columns - 1
        start = f"{self._progress}…  Ctrl+C cancels  › "
        typed = one_line(self.typed[-width:]) + " " * self.typed.endswith(" ")
        while typed and cell_len(start + typed) > width:
            typed = typed[1:]
        self._write(_ERASE_LINE + set_cell_size(start + typed, min(width, cell_len(start + typed))))

    def _write(self, text: str) -> None:
        with suppress(OSError):  # after a hang-up
            sys.stderr.write(text)
            sys.stderr.flush()
