"""Skips the lines that would scroll off the screen before anyone could see them.

Lines of text, colours and erase-in-line cannot affect the lines after them, except through the style that they leave.
So they go into the scrollback unparsed, with the style that they start in, and only the last screenful is emulated.
"""

import re
from collections.abc import Callable
from functools import lru_cache, partial

from signoff.terminal import modes
from signoff.terminal.parser import EscapeParser
from signoff.terminal.row import GridRow
from signoff.terminal.screen import TAB_WIDTH, Screen
from signoff.terminal.sequences import LONGEST_PARAMETERS
from signoff.terminal.style import parse_sgr

Replay = Callable[[bytes, int, int], list[GridRow]]
"""Lines, the width and the starting style, to the rows that they make."""

_WINDOW = 1 << 18
_BLOCK = 1 << 14
_BLOCK_OVERHEAD = 400
_LINE_END = b"\r\n"
_SHIFT_OUT = b"\x0e"
_OTHER_SEQUENCE = re.compile(rb"\x1b(?!\[[0-9:;]{0,%d}+[mK])" % LONGEST_PARAMETERS)
_SGR = re.compile(rb"\x1b\[([0-9:;]*+)m")
_RESETS = (b"\x1b[0m", b"\x1b[m")
_UNSAFE_MODES = frozenset({modes.INSERT, modes.NEW_LINE, modes.REVERSE_WRAP})


class FastForward:
    def __init__(self, screen: Screen, parser: EscapeParser, replay: Replay) -> None:
        self.skipped = 0
        """Bytes so far."""
        self._screen = screen
        self._parser = parser
        self._replay = replay

    def advance(self, data: bytes, start: int) -> tuple[int, int]:
        """Take in what it can of `data[start:]`. Returns how far that was, and from where another try may succeed."""
        screen = self._screen
        if not self._scrolls_simply():
            return start, start + 1
        # The first line may finish a sequence or a character, and nobody knows what is in its row already.
        first = data.find(_LINE_END, start, start + _BLOCK) + len(_LINE_END)
        if first < len(_LINE_END):
            return start, start + _BLOCK
        end = _end_of_simple_text(data, start, min(start + _WINDOW, len(data)))
        cut = last = data.rfind(_LINE_END, first, end) + len(_LINE_END)
        for _ in range(screen.lines - 1):
            if cut <= first:
                break
            cut = data.rfind(_LINE_END, first, cut - 1) + len(_LINE_END)
        if cut <= first:
            return start, end + 1
        self._parser.feed(data[start:first])
        if not (self._scrolls_simply() and self._at_fresh_line()):
            return first, first + 1
        for row in screen.rows[: screen.cursor.y]:
            screen.scrollback.push(row)
        screen.rows = [GridRow() for _ in range(screen.lines)]
        screen.cursor.y = 0
        while first < cut:
            block_end = data.find(_LINE_END, min(first + _BLOCK, cut - len(_LINE_END))) + len(_LINE_END)
            self._defer(data[first:block_end])
            first = block_end
        return cut, last

    def _defer(self, lines: bytes) -> None:
        screen = self._screen
        make_rows = partial(self._replay, lines, screen.columns, screen.style)
        screen.scrollback.defer(make_rows, lines.count(b"\n"), len(lines) + _BLOCK_OVERHEAD)
        self.skipped += len(lines)
        if b"\x1b" in lines:
            # Only what follows the last reset counts, and of equal sequences only the last.
            reset = next((found for found in map(lines.rfind, _RESETS) if found >= 0), 0)
            for parameters in reversed(dict.fromkeys(reversed(_SGR.findall(lines, reset)))):
                screen.restyle(*_masks(parameters))

    def _scrolls_simply(self) -> bool:
        screen = self._screen
        if screen.alternate or screen.margins or screen.glyphs or screen.charset:
            return False
        return modes.AUTOWRAP in screen.mode and _UNSAFE_MODES.isdisjoint(screen.mode)

    def _at_fresh_line(self) -> bool:
        screen = self._screen
        if self._parser.unfinished or screen.tabstops != set(range(TAB_WIDTH, screen.columns, TAB_WIDTH)):
            return False
        return not any(row.text or row.wrapped or row.landmarks for row in screen.rows[screen.cursor.y :])


def _end_of_simple_text(data: bytes, start: int, end: int) -> int:
    if data.find(b"\x1b", start, end) >= 0 and (other := _OTHER_SEQUENCE.search(data, start, end)):
        end = other.start()
    shift = data.find(_SHIFT_OUT, start, end)
    return end if shift < 0 else shift


@lru_cache(maxsize=256)
def _masks(parameters: bytes) -> tuple[int, int]:
    return parse_sgr(parameters.decode())
