"""A buffer on the screen: wrapped rows, movement between them, and their drawing. Not a widget."""

from itertools import groupby

from rich.segment import Segment
from rich.style import Style
from textual.events import Key
from textual.strip import Strip

from signoff.core.mentions import Source
from signoff.core.prompts import fits_prompt
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.keys import TerminalKey, typed_text
from signoff_widgets.prompt.buffer import Buffer
from signoff_widgets.prompt.draft import Draft
from signoff_widgets.prompt.layout import Cell, DraftLayout, DraftRow

_NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter", "ctrl+enter")
_NARROWEST = 10
"""The longest escape must fit."""
_UNDERLINE = Style(underline=True)


class TextBox:
    def __init__(self, draft: Draft) -> None:
        self.buffer = Buffer(draft)
        self.width = 80
        self.rows: list[DraftRow] = []
        """Those in view, as of the last `fit`."""
        self._goal = (-1, 0)
        """The cursor after a move up or down, and the column that the move aimed for."""

    @property
    def layout(self) -> DraftLayout:
        return DraftLayout(self.buffer.draft, max(_NARROWEST, self.width - 1))

    def press(self, event: Key) -> bool:
        """False if the key has no meaning here, as Up has none in the first row."""
        if text := "\n" if event.key in _NEW_LINE_KEYS else typed_text(event):
            self.buffer.type(text, event.source if isinstance(event, TerminalKey) else Source.TYPED)
        elif (key := event.key.removeprefix("shift+")) in ("up", "down"):
            return self.move_rows(-1 if key == "up" else 1, select=key != event.key)
        elif not self.buffer.press(event.key):
            return False
        self._goal = (-1, 0)
        return True

    def has_room_for(self, pasted: str) -> bool:
        draft, selection = self.buffer.draft, self.buffer.selection
        return fits_prompt([*draft.part(0, selection.start).parts, pasted, *draft.part(selection.stop).parts])

    def move_rows(self, count: int, *, select: bool = False) -> bool:
        layout, cursor = self.layout, self.buffer.cursor
        first = row = layout.row_at(cursor)
        for _ in range(abs(count)):
            row = (layout.above(row) if count < 0 else layout.below(row)) or row
        if row == first:
            return False
        column = self._goal[1] if self._goal[0] == cursor else layout.column_of(cursor)
        self.buffer.move(layout.offset_in(row, column), select=select)
        self._goal = (self.buffer.cursor, column)
        return True

    def fit(self, width: int, height: int) -> None:
        """Choose the rows in view, so that the cursor is among them."""
        self.width = width
        self.rows = self.layout.window(self.rows[0].start if self.rows else 0, self.buffer.cursor, height)

    def offset_at(self, x: int, y: int) -> int:
        """A point above or below the view gives the row next to it, so that a drag scrolls."""
        layout = self.layout
        row = self.rows[max(0, min(y, len(self.rows) - 1))]
        beyond = layout.above(row) if y < 0 else layout.below(row) if y >= len(self.rows) else None
        return layout.offset_in(beyond or row, max(0, x))

    @property
    def cursor_point(self) -> tuple[int, int]:
        layout, cursor = self.layout, self.buffer.cursor
        return layout.column_of(cursor), self.rows.index(layout.row_at(cursor))

    def draw(self, row: DraftRow, styles: Styles, *, cursor: bool = True) -> Strip:
        cells = self.layout.cells(row)
        if row.ends_line:
            cells.append(Cell(row.end - row.start, " ", 1))
        selection = self.buffer.selection
        here = self.buffer.cursor - row.start
        under = -1
        if cursor and row.start <= self.buffer.cursor <= row.last_stop:
            under = max(cell.offset for cell in cells if cell.offset <= here)
        by_kind = {"text": styles.text, "chip": styles.accent, "escape": styles.warning + _UNDERLINE}
        segments = []
        for (kind, at_cursor, selected), run in groupby(
            cells, lambda cell: (cell.kind, cell.offset == under, row.start + cell.offset in selection)
        ):
            style = by_kind[kind] + (styles.selected + _UNDERLINE if selected else None)
            segments.append(Segment("".join(cell.shown for cell in run), style + styles.cursor if at_cursor else style))
        return Strip(segments)
