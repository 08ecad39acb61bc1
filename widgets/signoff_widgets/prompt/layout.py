"""Wraps a draft into rows. Only the rows that are asked for are worked out, so the size of the text does not matter."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple

from rich.cells import cell_len, set_cell_size

from signoff.core.text import escape, has_hidden, is_hidden
from signoff.core.value import Value
from signoff_widgets.drawing.wrapping import TAB_STOP, Breaks, glyphs, row_spans
from signoff_widgets.prompt.draft import LITERAL_MARK, MARK, Draft

_BLOCK = 4096
"""A row also ends at each multiple of this with no line end so far before it, so that no line is read whole."""
_UNUSUAL = re.compile(r"[^\x20-\x7e]")
# Hidden by category, yet part of ordinary writing: joiners, wide spaces, and the tags of a flag.
_ORDINARY = re.compile("[\u200c\u200d\u00a0\u202f\u3000\U000e0020-\U000e007f]")


class Cell(NamedTuple):
    """What the cursor steps over at once."""

    offset: int
    shown: str
    width: int
    kind: Literal["text", "chip", "escape"] = "text"


class DraftRow(NamedTuple):
    start: int
    end: int
    ends_line: bool

    @property
    def last_stop(self) -> int:
        """The cursor at the end of a wrapped row is at the start of the next."""
        return self.end if self.ends_line else self.end - 1


def cells_of(part: Draft, widest: int = 1000) -> Iterator[Cell]:
    text, chips, done = part.text, iter(part.chips), 0
    is_plain = text.isprintable() and MARK not in text and not has_hidden(text)
    for match in () if is_plain else _UNUSUAL.finditer(text):
        character, offset = match[0], match.start()
        if character == MARK:
            chip = next(chips)
            label = chip.label if cell_len(chip.label) <= widest else set_cell_size(chip.label, widest - 1) + "…"
            cell = Cell(offset, label, cell_len(label), "escape" if chip is LITERAL_MARK else "chip")
        elif character in "\t\n":
            cell = Cell(offset, " " * TAB_STOP, TAB_STOP)
        elif is_hidden(character) and not _ORDINARY.match(character):
            cell = _escaped(offset, character)
        else:
            continue
        yield from _plain_cells(text[done:offset], done)
        yield cell
        done = offset + 1
    yield from _plain_cells(text[done:], done)


def _plain_cells(text: str, offset: int) -> list[Cell]:
    if text.isascii():
        return [Cell(index, character, 1) for index, character in enumerate(text, offset)]
    return [
        Cell(offset + start, text[start:end], width) if width else _escaped(offset + start, text[start])
        for start, end, width in glyphs(text)
    ]


def _escaped(offset: int, character: str) -> Cell:
    shown = escape(character)
    return Cell(offset, shown, len(shown), "escape")


@lru_cache(64)
def _row_starts(block: Draft, width: int) -> list[int]:
    starts = [0]
    while (start := starts[-1] + _row_length(_ahead(block, starts[-1], width), width)) < len(block.text):
        starts.append(start)
    return starts


def _ahead(block: Draft, start: int, width: int) -> Draft:
    """More than fits in a row. Of wide characters a few are enough, and each is costly."""
    few = start + width // 2 + 4
    return block.shape(start, few if cell_len(block.text[start:few]) > width + 4 else start + 3 * width)


@lru_cache(64)  # a dialog draws its rows several times as it opens
def _cells(part: Draft, width: int) -> tuple[Cell, ...]:
    return tuple(cells_of(part, width))


@lru_cache(512)
def _row_length(ahead: Draft, width: int) -> int:
    """Wraps a text of the same shape as the cells, and ends the row at the last cell that fits whole."""
    if not _UNUSUAL.search(ahead.text[: width + 2]):
        return row_spans(ahead.text[: width + 2], width, Breaks.AFTER_SPACES)[0][1]
    cells = list(cells_of(ahead, width))
    shown = [_stand_in(cell) for cell in cells]
    _, end = row_spans("".join(shown), width, Breaks.AFTER_SPACES)[0]
    fitting = max(1, bisect_right(list(accumulate(map(len, shown))), end))
    return cells[fitting].offset if fitting < len(cells) else len(ahead.text)


def _stand_in(cell: Cell) -> str:
    """Text as wide as the cell, beside which a row may break just where it may beside the cell."""
    if cell.shown.isspace():
        return " " * cell.width
    return "字" if cell.kind == "text" and cell.width == 2 else "x" * cell.width


class DraftLayout(Value):
    draft: Draft
    width: int
    """A row may use one more column, for the cursor or a space."""

    def row_at(self, offset: int) -> DraftRow:
        text = self.draft.text
        is_at_end = text[offset : offset + 1] in ("", "\n")
        block = max(0, offset - is_at_end) // _BLOCK * _BLOCK
        start = text.rfind("\n", max(0, block - _BLOCK), offset) + 1 or block
        end = min(len(text), (-(-start // _BLOCK) + 1) * _BLOCK)
        end = end if (line_end := text.find("\n", offset, end)) < 0 else line_end
        starts = _row_starts(self.draft.shape(start, end), self.width)
        index = bisect_right(starts, offset - start)
        row_end = start + starts[index] if index < len(starts) else end
        return DraftRow(start + starts[index - 1], row_end, text[row_end : row_end + 1] in ("", "\n"))

    def above(self, row: DraftRow) -> DraftRow | None:
        return self.row_at(row.start - 1) if row.start else None

    def below(self, row: DraftRow) -> DraftRow | None:
        return self.row_at(row.last_stop + 1) if row.end < len(self.draft.text) else None

    def cells(self, row: DraftRow) -> list[Cell]:
        """Their offsets count from the start of the row."""
        return list(_cells(self.draft.shape(row.start, row.end), self.width))

    def column_of(self, offset: int) -> int:
        row = self.row_at(offset)
        return sum(cell.width for cell in self.cells(row) if row.start + cell.offset < offset)

    def offset_in(self, row: DraftRow, column: int) -> int:
        cells = self.cells(row)
        for cell in cells:
            if (column := column - cell.width) < 0:
                return row.start + cell.offset
        return row.end if row.ends_line else row.start + cells[-1].offset

    def window(self, top: int, cursor: int, height: int) -> list[DraftRow]:
        """Up to `height` rows that hold the cursor, beginning as near to the offset `top` as they can."""
        rows = [self.row_at(cursor)]
        while len(rows) < height and rows[0].start > top and (row := self.above(rows[0])):
            rows.insert(0, row)
        while len(rows) < height and (row := self.below(rows[-1])):
            rows.append(row)
        while len(rows) < height and (row := self.above(rows[0])):
            rows.insert(0, row)
        return rows
