"""The terminal's state beyond its cells: the cursor's rules, modes, character sets, the two screens, and resizing."""

from pyte.screens import Margins

from signoff.core.value import Value, replace
from signoff.terminal import modes
from signoff.terminal.grid import Grid
from signoff.terminal.reflow import rewrap_with_cursor
from signoff.terminal.row import GridRow

MIN_COLUMNS = 2
"""A wide character must fit."""
TAB_WIDTH = 8

# DEC Special Graphics, from "_" on. pyte's table is the Linux console's, which differs.
_LINE_DRAWING = "".join(map(chr, range(ord("_")))) + " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·"


class _SavedCursor(Value):
    x: int = 0
    y: int = 0
    style: int = 0
    origin: bool = False
    charsets: tuple[str | None, str | None] = (None, None)
    charset: int = 0


class Screen(Grid):
    def reset(self) -> None:
        super().reset()
        self.cursor_shape = 0
        """As in DECSCUSR: up to 2 a block, then an underline, from 5 a bar."""
        self._charsets: tuple[str | None, str | None] = (None, None)
        self._other_rows = [GridRow() for _ in range(self.lines)]
        self._saved = self._other_saved = _SavedCursor()

    def soft_reset(self) -> None:
        self.mode -= {modes.INSERT, modes.ORIGIN, modes.APPLICATION_CURSOR, modes.REVERSE_WRAP}
        self.mode |= {modes.AUTOWRAP, modes.CURSOR_VISIBLE}
        self.margins = None
        self.style = 0
        self._saved = _SavedCursor()
        self._use_charsets((None, None), 0)

    def recover(self) -> None:
        """Undo whatever a program that has gone left switched on, keep its text, and start a fresh line."""
        self.switch_mode(modes.ALTERNATE_WITH_CURSOR, False)
        self.mode.clear()
        self.soft_reset()
        self.cursor_shape = 0
        self.cursor.y = max((y for y, row in enumerate(self.rows) if row.text.strip()), default=0)
        self.carriage_return()
        if self.rows[self.cursor.y].text.strip():
            self.index()

    def set_cursor_shape(self, shape: int = 0) -> None:
        self.cursor_shape = shape

    def cursor_up(self, count: int | None = None) -> None:
        top = self.region[0]
        self.cursor.y = max(self.cursor.y - (count or 1), top if self.cursor.y >= top else 0)
        self.ensure_hbounds()

    def cursor_down(self, count: int | None = None) -> None:
        bottom = self.region[1]
        self.cursor.y = min(self.cursor.y + (count or 1), bottom if self.cursor.y <= bottom else self.lines - 1)
        self.ensure_hbounds()

    def cursor_position(self, line: int | None = None, column: int | None = None) -> None:
        top, bottom = self.region if modes.ORIGIN in self.mode else (0, self.lines - 1)
        self.cursor.x = min(column or 1, self.columns) - 1
        self.cursor.y = min(top + (line or 1) - 1, bottom)

    def cursor_to_line(self, line: int | None = None) -> None:
        self.cursor_position(line, self.cursor.x + 1)

    def cursor_lines_down(self, count: int = 0) -> None:
        """VPR, which unlike CUD passes the bottom margin."""
        self.cursor.y += count or 1
        self.ensure_vbounds()
        self.ensure_hbounds()

    def backspace(self) -> None:
        cursor = self.cursor
        if not (modes.REVERSE_WRAP in self.mode and modes.AUTOWRAP in self.mode):
            self.cursor_back()
        elif cursor.x:
            cursor.x -= 1
        else:
            cursor.x, cursor.y = self.columns - 1, (cursor.y - 1) % self.lines

    def tabs_forward(self, count: int = 0) -> None:
        if self.cursor.x < self.columns:
            self._tab_to(
                [x for x in sorted(self.tabstops) if self.cursor.x < x < self.columns], count, self.columns - 1
            )

    def tabs_back(self, count: int = 0) -> None:
        self.ensure_hbounds()
        self._tab_to([x for x in sorted(self.tabstops, reverse=True) if x < self.cursor.x], count, 0)

    def _tab_to(self, stops: list[int], count: int, edge: int) -> None:
        count = count or 1
        self.cursor.x = stops[count - 1] if count <= len(stops) else edge

    def set_margins(self, top: int | None = None, bottom: int | None = None) -> None:
        first, last = (top or 1) - 1, min(bottom or self.lines, self.lines) - 1
        if first < last:
            self.margins = None if (first, last) == (0, self.lines - 1) else Margins(first, last)
            self.cursor_position()

    def save_cursor(self) -> None:
        origin = modes.ORIGIN in self.mode
        self._saved = _SavedCursor(self.cursor.x, self.cursor.y, self.style, origin, self._charsets, self.charset)

    def restore_cursor(self) -> None:
        saved = self._saved
        self.switch_mode(modes.ORIGIN, saved.origin)
        self.cursor.x, self.cursor.y = min(saved.x, self.columns - 1), min(saved.y, self.lines - 1)
        self.style = saved.style
        self._use_charsets(saved.charsets, saved.charset)

    def define_charset(self, code: str, mode: str) -> None:
        table = _LINE_DRAWING if code == "0" else None
        first, second = self._charsets
        self._use_charsets((table, second) if mode == "(" else (first, table), self.charset)

    def shift_in(self) -> None:
        self._use_charsets(self._charsets, 0)

    def shift_out(self) -> None:
        self._use_charsets(self._charsets, 1)

    def _use_charsets(self, charsets: tuple[str | None, str | None], chosen: int) -> None:
        self._charsets, self.charset, self.glyphs = charsets, chosen, charsets[chosen]

    def switch_mode(self, mode: int, on: bool) -> None:
        if mode in modes.MOUSE_TRACKING:
            self.mode -= modes.MOUSE_TRACKING
        if mode in modes.SWITCHES:
            (self.mode.add if on else self.mode.discard)(mode)
        if mode == modes.ORIGIN:
            self.cursor_position()
        elif mode == modes.SAVED_CURSOR:
            (self.save_cursor if on else self.restore_cursor)()
        elif mode == modes.COLUMNS_132:  # the width is the pane's, but the side effects hold
            self.margins = None
            self.erase_in_display(2)
            self.cursor_position()
        elif mode in modes.ALTERNATE_SCREENS and on != self.alternate:
            self._switch_screen(mode)

    def _switch_screen(self, mode: int) -> None:
        if mode == modes.ALTERNATE_WITH_CURSOR and not self.alternate:
            self.save_cursor()
        elif mode == modes.ALTERNATE_CLEARED and self.alternate:
            self.erase_in_display(2)
        self._swap_screens()
        if mode == modes.ALTERNATE_WITH_CURSOR:
            if self.alternate:
                self.erase_in_display(2)
            else:
                self.restore_cursor()
                # Unlike after DECRC, a full row still wraps: its program knows nothing of the visit.
                self.cursor.x = min(self._saved.x, self.columns)

    def _swap_screens(self) -> None:
        self.alternate = not self.alternate
        self.rows, self._other_rows = self._other_rows, self.rows
        self._saved, self._other_saved = self._other_saved, self._saved

    @property
    def primary_rows(self) -> list[GridRow]:
        return self._other_rows if self.alternate else self.rows

    def resize(self, lines: int | None = None, columns: int | None = None, editing: bool = False) -> None:
        """Text is wrapped again. What its program will redraw is cut: the alternate screen, and a line being edited."""
        lines, columns = lines or self.lines, max(columns or self.columns, MIN_COLUMNS)
        if (lines, columns) == (self.lines, self.columns):
            return
        cursor = self.cursor
        if self.alternate:
            saved = self._other_saved
            self._other_rows, x, y = self._reflow(lines, columns, saved.x, min(saved.y, self.lines - 1))
            self._other_saved = replace(saved, x=x, y=y)
            self.rows = _cut(self.rows, lines, columns)
            cursor.x, cursor.y = min(cursor.x, columns - 1), min(cursor.y, lines - 1)
        else:
            if editing and columns != self.columns:
                self._cut_edited_line(columns)
            self.rows, cursor.x, cursor.y = self._reflow(lines, columns, cursor.x, cursor.y)
            self._other_rows = _cut(self._other_rows, lines, columns)
        self.tabstops = {x for x in self.tabstops if x < columns}
        self.tabstops |= {x for x in range(self.columns, columns) if x % TAB_WIDTH == 0}
        self.lines, self.columns, self.margins = lines, columns, None

    def _cut_edited_line(self, columns: int) -> None:
        """A line editor finds the start of its line by the old number of rows, so that number must not change."""
        top = self.cursor.y
        while top and self.rows[top - 1].wrapped:
            top -= 1
        for row in self.rows[top:]:
            row.truncate(columns)
            row.wrapped = False
        self.cursor.x = min(self.cursor.x, columns - 1)

    def _reflow(self, lines: int, columns: int, x: int, y: int) -> tuple[list[GridRow], int, int]:
        scrollback, rows = self.scrollback, self.primary_rows
        while len(rows) > y + 1 and not rows[-1].text.strip():
            rows.pop()
        was_full = len(rows) == self.lines
        if columns != self.columns:
            earlier = scrollback.pop_unfinished_line()
            rows, x, y = rewrap_with_cursor(earlier + rows, columns, x, y + len(earlier))
            scrollback.set_columns(columns)
        while was_full and len(rows) < lines and (row := scrollback.pop()):
            rows.insert(0, row)
            y += 1
        surplus = max(len(rows) - lines, 0)
        for row in rows[:surplus]:
            scrollback.push(row)
        return _cut(rows[surplus:], lines, columns), x, max(y - surplus, 0)


def _cut(rows: list[GridRow], lines: int, columns: int) -> list[GridRow]:
    for row in rows:
        row.truncate(columns)
    return rows[:lines] + [GridRow() for _ in range(lines - len(rows))]
