"""What the user sees of an emulator: how far it is scrolled back, and what is selected.

Both point at rows by number, so they stay on their text while new output arrives.
"""

import re
from typing import NamedTuple

from signoff.terminal.emulator import Emulator
from signoff.terminal.row import GridRow, text_of

_WORDS = re.compile(r"""[^\s"'`()\[\]{}<>|,;│]+""")


class GridPosition(NamedTuple):
    row: int
    column: int


class ScrollbackView:
    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self._screen = emulator.screen
        self._top: int | None = None
        self._selection: tuple[GridPosition, GridPosition] | None = None
        """Where it began and where it ends, both included."""
        self._alternate = False

    @property
    def back(self) -> int:
        """How many rows it is scrolled back."""
        return 0 if self._top is None else self._screen.scrollback.end - self._top

    def rows(self) -> list[GridRow]:
        screen = self._screen
        if screen.alternate != self._alternate:
            self.reset()
        if self._top is None:
            return screen.rows
        return (self._go_back(self.back) + screen.rows)[: screen.lines]

    def scroll(self, rows: int) -> None:
        """Negative is towards older rows. A full-screen program has none."""
        if not self._screen.alternate:
            self._go_back(self.back - rows)

    def reset(self) -> None:
        self._alternate = self._screen.alternate
        self._top = None
        self.select(None)

    def place(self, x: int, y: int) -> GridPosition:
        screen = self._screen
        top = screen.scrollback.end - self.back
        return GridPosition(top + max(0, min(y, screen.lines - 1)), max(0, min(x, screen.columns - 1)))

    def select(self, ends: tuple[GridPosition, GridPosition] | None) -> None:
        self._selection = ends
        self._keep_row_numbers()

    def select_word(self, x: int, y: int) -> None:
        self._select_in_line(x, y, _WORDS)

    def select_line(self, x: int, y: int) -> None:
        self._select_in_line(x, y, re.compile(".+"))

    def selected_columns(self, y: int) -> tuple[int, int] | None:
        if self._selection is None:
            return None
        first, last = sorted(self._selection)
        row = self.place(0, y).row
        if not first.row <= row <= last.row:
            return None
        return first.column if row == first.row else 0, last.column + 1 if row == last.row else self._screen.columns

    def selected_text(self) -> str:
        if self._selection is None:
            return ""
        first, last = sorted(self._selection)
        scrollback = self._screen.scrollback
        older = scrollback.last(scrollback.end - first.row)
        parts = []
        for number, row in enumerate(older + self._screen.rows, scrollback.end - len(older)):
            if first.row <= number <= last.row:
                start = row.cell_start(first.column) if number == first.row else 0
                parts.append(row.part(start, row.cell_end(last.column) if number == last.row else None))
                parts[-1].wrapped = row.wrapped
        return text_of(parts)

    def _select_in_line(self, x: int, y: int, pattern: re.Pattern[str]) -> None:
        """Select the match that covers a cell, in the whole of a wrapped line."""
        rows, clicked = self.rows(), self.place(x, y)
        top = bottom = y = clicked.row - self.place(0, 0).row
        while top and rows[top - 1].wrapped:
            top -= 1
        while bottom < len(rows) - 1 and rows[bottom].wrapped:
            bottom += 1
        places = [self.place(x, y) for y in range(top, bottom + 1) for x in range(len(rows[y].text))]
        for match in pattern.finditer("".join(row.text for row in rows[top : bottom + 1])):
            if places[match.start()] <= clicked <= places[match.end() - 1]:
                self.select((places[match.start()], places[match.end() - 1]))

    def _go_back(self, count: int) -> list[GridRow]:
        older = self._screen.scrollback.last(count)
        self._top = self._screen.scrollback.end - len(older) if older else None
        self._keep_row_numbers()
        return older

    def _keep_row_numbers(self) -> None:
        self._emulator.may_skip = self._top is None and self._selection is None
