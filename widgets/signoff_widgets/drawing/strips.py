"""The few ways in which widgets put text on one row."""

from collections.abc import Sequence

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import Breaks, cut, row_spans, text_of, width_of

_PLAIN = Style()


def span(text: str, style: Style = _PLAIN) -> Strip:
    return Strip([Segment(text, style)])


def alert(text: str, styles: Styles) -> Strip:
    """Why a key did nothing."""
    return span(text, styles.warning + styles.bold + styles.cursor)


def fit(line: Strip, width: int) -> Strip:
    """Padded to `width`, or cut to it with an ellipsis."""
    if line.cell_length <= width:
        return line.extend_cell_length(width, _PLAIN)
    return Strip(shorten(list(line), width)).extend_cell_length(width, _PLAIN)


def shorten(pieces: Sequence[Segment], width: int) -> list[Segment]:
    """As much as fits in `width`, with an ellipsis in place of the rest."""
    text = text_of(pieces)[: 8 * max(1, width)]
    if width_of(text) <= width and len(text) == sum(len(piece.text) for piece in pieces):
        return list(pieces)
    kept = cut(pieces, row_spans(text, width - 1, Breaks.ANYWHERE)[:1])[0] if width > 2 else []
    return [*kept, Segment("…", (kept or pieces)[-1].style)] if width > 0 else []


def spread(left: Strip, right: Strip, width: int) -> Strip:
    """One at each end of the line. Where both do not fit, `right` keeps at most half of it."""
    if not right.cell_length:
        return fit(left, width)
    room = min(right.cell_length, max(width - left.cell_length - 2, width // 2))
    return Strip.join([fit(left, width - room - 2), span("  "), fit(right, room)])
