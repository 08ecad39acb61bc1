"""Styled lines, and the rows that they wrap into. A row knows its line, so a copy has no gutter and no wrap."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from rich.segment import Segment
from rich.style import Style

from signoff_widgets.drawing.links import linked
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import Breaks, cut, row_spans, text_of, width_of

NARROWEST = 8
"""The least room that text gets, however deep it is nested."""


@dataclass(slots=True)
class Line:
    pieces: Sequence[Segment] = ()
    gutter: Sequence[Segment] = ()
    """Drawn before the first row."""
    hanging: Sequence[Segment] | None = None
    """Drawn before the other rows; spaces, if None."""
    code: bool = False
    """Wraps at any character, and keeps every space."""
    fill: Style | None = None
    """The background, from the text to the right edge."""
    marker: str = ""
    """What a copy has in place of the gutter: a list item's "- "."""
    ending: str = "\n"
    """What a copy has after it. Empty where a page ends inside a very long line."""
    ornament: bool = False
    """Left out of a copy."""
    folds: bool = False
    """A click on it folds or unfolds its block."""


class WrappedRow(NamedTuple):
    line: Line
    text: str
    """Of the whole line."""
    start: int
    end: int
    until: int
    """Where the next row starts: past `end` by the spaces that the wrap left out."""
    gutter: Sequence[Segment]
    pieces: list[Segment]


class Part(Protocol):
    """A slice of a block, small enough to draw within a frame. It is a hashable value: equal parts look the same."""

    @property
    def text(self) -> str:
        """What a search looks through."""

    def lines(self, styles: Styles, width: int) -> Iterable[Line]: ...


def rows_of(lines: Iterable[Line], width: int) -> list[WrappedRow]:
    rows = []
    for line in lines:
        text = text_of(line.pieces)
        whole = linked(line.pieces) if "://" in text else line.pieces
        gutter, hanging = line.gutter, line.hanging
        indent = width_of(text_of(gutter))
        if indent > (deepest := max(0, width - NARROWEST)):
            gutter, hanging, indent = Segment.adjust_line_length(list(gutter), deepest), None, deepest
        spans = row_spans(text, width - indent, Breaks.ANYWHERE if line.code else Breaks.WORDS)
        if spans == [(0, len(text))]:
            rows.append(WrappedRow(line, text, 0, len(text), len(text), gutter, list(whole)))
            continue
        untils = [start for start, _ in spans[1:]] + [len(text)]
        for (start, end), until, pieces in zip(spans, untils, cut(whole, spans), strict=True):
            rows.append(WrappedRow(line, text, start, end, until, gutter, pieces))
            gutter = [Segment(" " * indent)] if hanging is None else hanging
    return rows


def margin(cells: int) -> tuple[Segment, ...]:
    return (Segment(" " * cells),) if cells > 0 else ()
