"""pyte's screen with its cell storage replaced: drawing, scrolling and erasing work on whole runs and rows.

As in pyte, a cursor one past the last column means that the next character wraps. pyte's `buffer` stays empty.
"""

import pyte
from rich.cells import cell_len

from signoff.terminal.modes import AUTOWRAP, INSERT, NEW_LINE
from signoff.terminal.row import GridRow
from signoff.terminal.scrollback import Scrollback
from signoff.terminal.style import BACKGROUND, PLAIN, pack
from signoff.terminal.widths import ATTACH, CELLS, EMOJI_SELECTOR, FILLER, JOINER


class Grid(pyte.Screen):
    def __init__(self, columns: int, lines: int, scrollback: int) -> None:
        self.scrollback = Scrollback(scrollback, columns)
        super().__init__(columns, lines)

    def reset(self) -> None:
        super().reset()
        self.rows = [GridRow() for _ in range(self.lines)]
        self.alternate = False
        self.style = 0
        self.glyphs: str | None = None
        """The character set in use, as a table for `str.translate`; None for ASCII."""

    @property
    def display(self) -> list[str]:
        return [row.plain() + " " * (self.columns - len(row.text)) for row in self.rows]

    @property
    def region(self) -> tuple[int, int]:
        """The first and last row that scroll."""
        return self.margins or (0, self.lines - 1)

    def restyle(self, keep: int, add: int) -> None:
        self.style = self.style & keep | add

    def draw(self, data: str) -> None:
        if self.glyphs:
            data = data.translate(self.glyphs)
        cursor = self.cursor
        row = self.rows[cursor.y]
        if not data.isascii():
            data = data.translate(CELLS)
            if row.marks or ATTACH in data or not data:
                self._draw_clusters(data)
                return
        end = cursor.x + len(data)
        if end <= self.columns and INSERT not in self.mode:
            row.write(cursor.x, data, pack(self.style))
            cursor.x = end
        else:
            self._draw_cells(data)

    def _draw_cells(self, cells: str) -> None:
        cursor, columns, pen = self.cursor, self.columns, pack(self.style)
        start = 0
        while start < len(cells):
            end = start + columns - cursor.x
            if cells[end : end + 1] == FILLER:
                end -= 1
            if piece := cells[start:end]:
                if INSERT in self.mode:
                    self.insert_characters(len(piece))
                self.rows[cursor.y].write(cursor.x, piece, pen)
                cursor.x += len(piece)
                start = end
            elif AUTOWRAP in self.mode:
                self.rows[cursor.y].wrapped = True
                self.next_line()
            else:
                cursor.x = columns - (2 if cells[start + 1 : start + 2] == FILLER else 1)

    def _draw_clusters(self, cells: str) -> None:
        first, *others = cells.split(ATTACH)
        self._draw_after_joiner(first)
        for run in others:
            self._attach(run[0])
            self._draw_after_joiner(run[1:])

    def _draw_after_joiner(self, cells: str) -> None:
        row = self.rows[self.cursor.y]
        if (
            not cells[:1].isascii()
            and self.cursor.x
            and row.mark_at(row.cell_start(self.cursor.x - 1)).endswith(JOINER)
        ):
            self._attach(cells[0])
            cells = cells[1:].removeprefix(FILLER)
        self._draw_cells(cells)

    def _attach(self, character: str) -> None:
        cursor = self.cursor
        if not cursor.x:
            return
        row = self.rows[cursor.y]
        x = row.cell_start(cursor.x - 1)
        base, mark = row.text[x : x + 1], row.mark_at(x)
        if not cell_len(character):
            mark = mark.removesuffix(JOINER)  # it has nothing to join
        if character == EMOJI_SELECTOR and cell_len(base + mark + character) > cell_len(base + mark) == 1:
            cursor.x = x
            self._draw_cells(base + FILLER)
            row, x = self.rows[cursor.y], cursor.x - 2
        row.set_mark(x, mark + character)

    def next_line(self) -> None:
        self.cursor.x = 0
        self.index()

    def linefeed(self) -> None:
        self.index()
        if NEW_LINE in self.mode:
            self.carriage_return()

    def index(self) -> None:
        cursor = self.cursor
        if cursor.x == self.columns:
            cursor.x -= 1
        if self.margins or self.alternate:
            if cursor.y == self.region[1]:
                self.scroll_up()
            elif cursor.y < self.lines - 1:
                cursor.y += 1
        elif cursor.y < self.lines - 1:
            cursor.y += 1
        else:
            # Unlike in a full-screen program, the new row is not coloured: a wrapped highlight would bleed into it.
            self.scrollback.push(self.rows.pop(0))
            self.rows.append(GridRow())

    def reverse_index(self) -> None:
        self.ensure_hbounds()
        if self.cursor.y == self.region[0]:
            self.scroll_down()
        elif self.cursor.y:
            self.cursor.y -= 1

    def scroll_up(self, count: int = 0) -> None:
        top = self.region[0]
        gone = self._remove_rows(top, count)
        if top == 0 and not self.alternate:
            for row in gone:
                self.scrollback.push(row)

    def scroll_down(self, count: int = 0) -> None:
        self._insert_rows(self.region[0], count)

    def insert_lines(self, count: int | None = None) -> None:
        if self._cursor_in_region():
            self._insert_rows(self.cursor.y, count)
            self.carriage_return()

    def delete_lines(self, count: int | None = None) -> None:
        if self._cursor_in_region():
            self._remove_rows(self.cursor.y, count)
            self.carriage_return()

    def insert_characters(self, count: int | None = None) -> None:
        self.ensure_hbounds()
        self._insert_cells(self.rows[self.cursor.y], self.cursor.x, count)

    def delete_characters(self, count: int | None = None) -> None:
        self.ensure_hbounds()
        self._remove_cells(self.rows[self.cursor.y], self.cursor.x, count)

    def insert_columns(self, count: int = 0) -> None:
        self.scroll_right(count, min(self.cursor.x, self.columns - 1))

    def delete_columns(self, count: int = 0) -> None:
        self.scroll_left(count, min(self.cursor.x, self.columns - 1))

    def scroll_right(self, count: int = 0, x: int = 0) -> None:
        for row in self._rows_to_shift():
            self._insert_cells(row, x, count)

    def scroll_left(self, count: int = 0, x: int = 0) -> None:
        for row in self._rows_to_shift():
            self._remove_cells(row, x, count)

    def erase_characters(self, count: int | None = None) -> None:
        self.ensure_hbounds()
        self._erase(self.rows[self.cursor.y], self.cursor.x, self.cursor.x + (count or 1))

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        row, x = self.rows[self.cursor.y], self.cursor.x
        if how == 0:
            self._erase(row, x, self.columns)
        elif how <= 2:
            self._erase(row, 0, x + 1 if how == 1 else self.columns)

    def erase_in_display(self, how: int = 0, *args: object, **kwargs: object) -> None:
        y = self.cursor.y
        if how == 0:
            self.erase_in_line(0)
            self.begin_line()
            self.rows[y + 1 :] = self._blank_rows(self.lines - y - 1)
        elif how == 1:
            self.erase_in_line(1)
            self.rows[:y] = self._blank_rows(y)
        elif how == 2:
            landmarks = 0
            for row in self.rows:
                landmarks |= row.landmarks
            self.rows = self._blank_rows(self.lines)
            self.rows[0].landmarks = landmarks
        elif how == 3:
            self.scrollback.clear()

    def begin_line(self) -> None:
        """zsh and fish reach a fresh row for the prompt by wrapping blanks, which must not join it to the output."""
        if self.cursor.y and not self.cursor.x:
            self.rows[self.cursor.y - 1].wrapped = False

    def alignment_display(self) -> None:
        self.rows = [GridRow("E" * self.columns, PLAIN * self.columns) for _ in self.rows]
        self.margins = None
        self.cursor_position()

    def _cursor_in_region(self) -> bool:
        top, bottom = self.region
        return top <= self.cursor.y <= bottom

    def _rows_to_shift(self) -> list[GridRow]:
        top, bottom = self.region
        return self.rows[top : bottom + 1] if self._cursor_in_region() else []

    def _blank_rows(self, count: int) -> list[GridRow]:
        background = self.style & BACKGROUND
        width = self.columns if background else 0
        text, styles = " " * width, pack(background) * width
        return [GridRow(text, styles) for _ in range(count)]

    def _insert_rows(self, y: int, count: int | None) -> None:
        end = self.region[1] + 1
        count = min(count or 1, end - y)
        self.rows[y:end] = self._blank_rows(count) + self.rows[y : end - count]

    def _remove_rows(self, y: int, count: int | None) -> list[GridRow]:
        end = self.region[1] + 1
        count = min(count or 1, end - y)
        gone = self.rows[y : y + count]
        self.rows[y:end] = self.rows[y + count : end] + self._blank_rows(count)
        return gone

    def _insert_cells(self, row: GridRow, x: int, count: int | None) -> None:
        end = min(x + (count or 1), self.columns)
        row.move_tail(x, end)
        row.truncate(self.columns)
        self._erase(row, x, end)

    def _remove_cells(self, row: GridRow, x: int, count: int | None) -> None:
        count = min(count or 1, self.columns - x)
        row.move_tail(x + count, x)
        self._erase(row, self.columns - count, self.columns)

    def _erase(self, row: GridRow, start: int, end: int) -> None:
        if end >= self.columns:
            end = self.columns
            row.wrapped = False
        background = self.style & BACKGROUND
        if not background and end >= len(row.text):
            row.truncate(start)
        elif start < end:
            row.write(start, " " * (end - start), pack(background))
