"""Turns a row and its marks into the cells of the screen."""

from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style

from signoff_widgets.drawing.direct import PaintedRow
from signoff_widgets.drawing.lines import WrappedRow
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import Span, cut, expand_tabs, text_of, width_of

MARGIN = 2
"""On each side. The left one holds the browse cursor, the right one the position mark."""


class Marks(NamedTuple):
    cursor: bool = False
    position: bool = False
    tints: tuple[tuple[Span, Style], ...] = ()
    """Styles laid over spans of the row's line."""
    dimmed: bool = False


def paint(row: WrappedRow, marks: Marks, styles: Styles, width: int) -> PaintedRow:
    page, pieces, gutter, fill = styles.page, row.pieces, row.gutter, row.line.fill
    if marks.dimmed:
        pieces, gutter = ([Segment(piece.text, styles.muted) for piece in each] for each in (pieces, gutter))
        fill = None
    edge = Segment("┊ ", page + styles.muted) if marks.dimmed else Segment("  ", page)
    for (start, end), tint in marks.tints:
        start, end = max(0, start - row.start), max(0, end - row.start)
        before, inside, after = cut(pieces, [(0, start), (start, end), (end, len(row.text))])
        pieces = [*before, *(Segment(text, style + tint if style else tint) for text, style, _ in inside), *after]
    pieces = expand_tabs(pieces)
    ground = page + fill
    spare = width - 2 * MARGIN - width_of(text_of(row.gutter)) - width_of(text_of(pieces))
    segments = [
        Segment("▌ ", page + styles.accent) if marks.cursor else edge,
        *[Segment(text, page + style) for text, style, _ in gutter if text],
        *[Segment(text, ground + style) for text, style, _ in pieces if text],
    ]
    if spare > 0 and (fill or marks.position):
        segments.append(Segment(" " * spare, ground))
        spare = 0
    if marks.position:
        segments.append(Segment(" ▐", page + styles.muted))
    if spare < 0:
        return PaintedRow(Segment.adjust_line_length(segments, width, page))
    return PaintedRow(segments, 0 if marks.position else spare + MARGIN)
