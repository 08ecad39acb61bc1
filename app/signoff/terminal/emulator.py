"""A terminal without a screen or a process: bytes go in, and rows and replies come out."""

import math
import sys
import time
from collections.abc import Callable

from signoff.terminal.fast_forward import FastForward
from signoff.terminal.last_output import LastOutput
from signoff.terminal.parser import EscapeParser
from signoff.terminal.replies import Replies
from signoff.terminal.row import GridRow
from signoff.terminal.screen import MIN_COLUMNS, Screen

_SLICE = 1_024
"""Bytes parsed between looks at the clock. A few bytes can ask for work on every row."""


class Emulator:
    def __init__(
        self, columns: int, rows: int, scrollback: int = 10_000, reply: Callable[[bytes], None] = lambda _: None
    ) -> None:
        self.screen = Screen(max(columns, MIN_COLUMNS), max(rows, 1), scrollback)
        self.replies = Replies(self.screen, reply)
        self.last_output = LastOutput(self.screen)
        self.parser = EscapeParser(self.screen, self.replies, self.last_output)
        self.fast_forward = FastForward(self.screen, self.parser, _replay)
        self.may_skip = True
        """Off while something points at a row by its number, because skipped rows are not counted exactly."""

    def feed(self, data: bytes, deadline: float = math.inf) -> bytes:
        """Returns what is left of `data` if the monotonic clock passes `deadline` first."""
        position = 0
        next_try = 0 if self.may_skip else len(data)
        while position < len(data):
            if position >= next_try:
                position, next_try = self.fast_forward.advance(data, position)
            self.parser.feed(data[position : position + _SLICE])
            position += _SLICE
            if time.monotonic() > deadline:
                break
        return data[position:]

    def resize(self, columns: int, rows: int, editing: bool = False) -> None:
        """`editing`: the cursor is in a shell's line editor, which will draw its line again."""
        self.screen.resize(rows, columns, editing)

    def recover(self) -> None:
        """Make ready for another program, whatever state the last one left."""
        self.parser.unfinished = ""
        self.screen.recover()
        self.last_output.forget()

    def lines(self) -> list[str]:
        """The screen's rows, without the blanks at their ends."""
        return [row.plain().rstrip(" ") for row in self.screen.rows]

    def text(self) -> str:
        return "\n".join(self.lines())


def _replay(lines: bytes, columns: int, style: int) -> list[GridRow]:
    scratch = Emulator(columns, 1, scrollback=sys.maxsize)
    scratch.screen.style = style
    scratch.parser.feed(lines)
    return scratch.screen.scrollback.last(sys.maxsize)
