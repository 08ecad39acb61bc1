"""Text picked with the mouse. It comes back as its lines were written: no gutter, no wrap."""

import re
from typing import NamedTuple

from signoff_widgets.drawing.lines import WrappedRow
from signoff_widgets.drawing.wrapping import Span, glyphs, text_of, width_of
from signoff_widgets.transcript.layout import Layout, Spot

_WORD = re.compile(r"[\w~/@$%+=-]+(?:[.:?&#]+[\w~/@$%+=-]+)*|\S")


class Point(NamedTuple):
    spot: Spot
    offset: int
    """In the text of the row's whole line."""


class Selection(NamedTuple):
    start: Point
    end: Point

    def joined(self, other: "Selection") -> "Selection":
        return Selection(min(self.start, other.start), max(self.end, other.end))

    def span(self, spot: Spot, row: WrappedRow) -> Span | None:
        """What it holds of a row, in the text of the row's line."""
        if row.line.ornament or not self.start.spot <= spot <= self.end.spot:
            return None
        start = self.start.offset if spot == self.start.spot else row.start
        return start, self.end.offset if spot == self.end.spot else row.until

    def text(self, layout: Layout) -> str:
        texts = []
        for spot, row in layout.down_from(self.start.spot):
            if spot > self.end.spot:
                break
            if span := self.span(spot, row):
                if span[0] == 0 and self.start.spot != self.end.spot:
                    texts.append(row.line.marker)
                texts.append(row.text[span[0] : span[1]])
                if spot != self.end.spot and row.until == len(row.text):
                    texts.append(row.line.ending)
        return "".join(texts)


def glyph_at(spot: Spot, row: WrappedRow, x: int) -> Selection:
    """The glyph in cell `x` of a row; nothing, at the row's start or end, if `x` is beside the text."""
    x -= width_of(text_of(row.gutter))
    start = end = row.start if x < 0 else row.end
    for first, last, cells in glyphs(row.text[row.start : row.end]):
        if 0 <= x < cells:
            start, end = row.start + first, row.start + last
        x -= cells
    return Selection(Point(spot, start), Point(spot, end))


def word_at(layout: Layout, point: Point, row: WrappedRow) -> Selection | None:
    """A word, a path or a URL."""
    word = next((word for word in _WORD.finditer(row.text) if word.start() <= point.offset < word.end()), None)
    return stretch(layout, point.spot, word.span()) if word else None


def stretch(layout: Layout, spot: Spot, span: Span) -> Selection | None:
    """A span of the line that the row at `spot` belongs to, on however many rows it lies."""
    parts = layout.parts(spot.block)
    rows = layout.rows(parts[spot.part]) if spot.part < len(parts) else []
    touched = [
        spot._replace(row=number)
        for number, row in enumerate(rows)
        if spot.row < len(rows) and row.line is rows[spot.row].line and row.start < span[1] and span[0] < row.until
    ]
    return Selection(Point(touched[0], span[0]), Point(touched[-1], span[1])) if touched else None
