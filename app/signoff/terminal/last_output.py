"""Finds the last command and its output: by the shell's OSC 133 marks if it sends them, else since the last Enter.

The places are kept as bits on the rows themselves, so they follow scrolling and reflow.
"""

import re

from signoff.terminal.row import GridRow, text_of
from signoff.terminal.screen import Screen

_ENTERED, _STARTED, _ENDED, _PROMPTED = 1, 2, 4, 8
_STEP = 8
_COMMAND_ROWS = 100
_CONTINUATION = re.compile(
    r"(?:(?:cmd\w+|d?quote|heredocd?|pipe|for|while|if|then|else|case|cursh|function) ?)*>(?: |\Z)"
)
"""How bash and zsh ask for the next line of a command."""


class LastOutput:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._opening = 0
        """The kind of landmark where the last command's output begins."""
        self._last_row: GridRow | None = None
        """Once the shell has marked the end: the output in that row, which the next prompt may share."""

    def shell_mark(self, kind: str) -> None:
        """C comes before a command's output; D after it, or at least A before the next prompt."""
        screen = self._screen
        row = screen.rows[screen.cursor.y]
        if screen.alternate:
            return
        if kind == "A":
            screen.begin_line()
            row.landmarks |= _PROMPTED
        if kind == "C":
            row.landmarks = row.landmarks & ~_ENDED | _STARTED
            self._opening, self._last_row = _STARTED, None
        elif kind in ("A", "D") and self._opening == _STARTED and self._last_row is None:
            row.landmarks |= _ENDED
            self._last_row = row.part(0, screen.cursor.x)

    def entered(self) -> None:
        """The user has pressed Enter at the shell's prompt."""
        if self._opening != _STARTED and not self._screen.alternate:
            self._screen.rows[self._screen.cursor.y].landmarks |= _ENTERED
            self._opening = _ENTERED

    def forget(self) -> None:
        self._opening, self._last_row = 0, None

    def text(self, at_prompt: bool) -> str:
        if not self._opening:
            return ""
        rows, start = self._rows(at_prompt)
        rows = rows[start:]
        if self._last_row is not None:
            end = next((y for y, row in enumerate(rows) if row.landmarks & _ENDED and y), 0)
            return text_of([*rows[:end], self._last_row]).strip("\n")
        lines = text_of(rows).split("\n")
        command = self._opening == _ENTERED and start is not None
        return "\n".join(lines[command : -1 if at_prompt else None]).strip("\n")

    def command(self) -> str:
        """As it stands on the screen, with its prompt. Empty once it has left the scrollback."""
        rows, start = self._rows(at_prompt=False, above=_COMMAND_ROWS) if self._opening else ([], None)
        if start is None:
            return ""
        if self._opening == _STARTED:
            rows = rows[max(0, start - _COMMAND_ROWS) : start]
            prompt = _find(rows, _PROMPTED)
            return text_of(rows[_line_start(rows, len(rows) - 1) if prompt is None else prompt :]).strip("\n")
        end = next((y for y in range(start, len(rows)) if not rows[y].wrapped), start) + 1
        first = top = _line_start(rows, start)
        while _CONTINUATION.match(rows[top].plain()):
            if not top or not any(row.landmarks & _ENTERED for row in rows[_line_start(rows, top - 1) : top]):
                return text_of(rows[first:end])  # that is the shell's ordinary prompt
            top = _line_start(rows, top - 1)
        return text_of(rows[top:end])

    def _rows(self, at_prompt: bool, above: int = 0) -> tuple[list[GridRow], int | None]:
        """The last rows, and in which of them the output opens, with at least `above` before it if there are any."""
        screen = self._screen
        rows = screen.primary_rows
        if at_prompt and not screen.alternate:
            rows = rows[: screen.cursor.y + 1]
        on_screen, reach = rows, 1
        # Step by step, because looking at scrollback is what parses it.
        while (start := _find(rows, self._opening)) is None or start < above:
            if reach >= screen.scrollback.limit * _STEP:
                break
            rows, reach = screen.scrollback.last(reach) + on_screen, reach * _STEP
        return rows, start


def _line_start(rows: list[GridRow], y: int) -> int:
    while y > 0 and rows[y - 1].wrapped:
        y -= 1
    return y


def _find(rows: list[GridRow], landmark: int) -> int | None:
    return next((y for y in reversed(range(len(rows))) if rows[y].landmarks & landmark), None)
