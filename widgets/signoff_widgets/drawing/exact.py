"""Text that the user is asked to approve: wrapped, never cut, and with every hidden character drawn as an escape."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from signoff.core.text import escape, has_hidden, is_hidden, reveal
from signoff_widgets.drawing.prose import hanging
from signoff_widgets.drawing.stack import Stack
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import TAB_STOP, Breaks, cut, expand_tabs, row_spans, text_of, wrap_words

CONTINUED = "↪"
PAGE = 60
"""How many lines are coloured at a time."""


def revealed(pieces: Iterable[Segment], styles: Styles) -> list[Segment]:
    """The pieces of one line. A line end in it, as in a file's name, counts as hidden."""
    result = []
    for piece in pieces:
        if "\n" not in piece.text and not has_hidden(piece.text):
            result.append(piece)
            continue
        for hidden, run in groupby(piece.text, lambda character: character == "\n" or is_hidden(character)):
            text = "".join(run)
            result.append(Segment("".join(map(escape, text)), styles.escape) if hidden else Segment(text, piece.style))
    return result


def exact_height(text: str, width: int) -> int:
    """How many rows `exact_rows` gives for one line."""
    if len(text) <= width and text.isascii() and text.isprintable():
        return 1
    shown = reveal(text)
    return (
        1
        if cell_len(shown) + TAB_STOP * shown.count("\t") <= width
        else len(row_spans(shown, width, Breaks.BEFORE_SPACES))
    )


def exact_rows(pieces: Iterable[Segment], width: int, styles: Styles, dress: Callable[[int, Strip], Strip]) -> Stack:
    """One line of code. `dress(index, row)` adds the gutter. Lazy, since one minified line can be 50,000 rows."""
    shown = revealed(pieces, styles)
    spans = row_spans(text_of(shown), width, Breaks.BEFORE_SPACES)
    return Stack([1] * len(spans), lambda row: [dress(row, Strip(expand_tabs(cut(shown, [spans[row]])[0])))])


def labelled(label: Strip, pieces: Sequence[Segment], width: int, styles: Styles) -> list[Strip]:
    """A name or a sentence after a label, broken between words where it can be."""
    return hanging(label, [Strip(row) for row in wrap_words(revealed(pieces, styles), width - label.cell_length)])


def sentences(text: str, style: Style, width: int, styles: Styles, label: Strip | None = None) -> list[Strip]:
    label = label or span("")
    room = width - label.cell_length
    lines = text.split("\n")
    return hanging(label, [row for line in lines for row in labelled(span(""), [Segment(line, style)], room, styles)])
