"""Text that the user is asked to approve: wrapped, never cut, and with every hidden character drawn as an escape."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, groupby

from rich.cells import cell_len, get_character_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from signoff.core.text import escape, has_hidden, is_hidden, reveal
from signoff_widgets.dialogs.ink import Ink, span
from signoff_widgets.dialogs.prose import hanging
from signoff_widgets.dialogs.stack import Stack
from signoff_widgets.wrapping import TAB_STOP, Span, cell_spans, cut, expand_tabs, text_of, wrap_words

CONTINUED = "↪"
PAGE = 60
"""How many lines are coloured at a time."""
_LONGEST_WORD = 20
_FIRST_EMOJI = "\U0001f000"


def revealed(pieces: Iterable[Segment], ink: Ink) -> list[Segment]:
    """The pieces of one line. A line end in it, as in a file's name, counts as hidden."""
    result = []
    for piece in pieces:
        if "\n" not in piece.text and not has_hidden(piece.text):
            result.append(piece)
            continue
        for hidden, run in groupby(piece.text, lambda character: character == "\n" or is_hidden(character)):
            text = "".join(run)
            result.append(Segment("".join(map(escape, text)), ink.escape) if hidden else Segment(text, piece.style))
    return result


def _spans(text: str, width: int) -> list[Span]:
    """Rows end before a space, never after one: unseen at a row's end, it would make "/ tmp" read as "/tmp"."""
    spans, start = [], 0
    while start < len(text):
        end = start + _fitting(text[start : start + width + _LONGEST_WORD], width)
        space = text.rfind(" ", max(start, end - min(_LONGEST_WORD, width // 2)), end + 1)
        if end < len(text) and space > start:
            end = start + (len(text[start:space].rstrip(" ")) or end - start)
        spans.append((start, start := end))
    return spans or [(0, 0)]


def _fitting(text: str, width: int) -> int:
    """How many characters fill a row."""
    if not text.isascii() and max(text) < _FIRST_EMOJI:
        # Where each character is a glyph of its own, as in CJK, this is several times faster.
        sizes = list(map(get_character_cell_size, text))
        if all(sizes):
            return max(1, bisect_right(list(accumulate(sizes)), width))
    return cell_spans(text, width)[0][1]


def exact_height(text: str, width: int) -> int:
    """How many rows `exact_rows` gives for one line."""
    if len(text) <= width and text.isascii() and text.isprintable():
        return 1
    shown = reveal(text)
    return 1 if cell_len(shown) + TAB_STOP * shown.count("\t") <= width else len(_spans(shown, width))


def exact_rows(pieces: Iterable[Segment], width: int, ink: Ink, dress: Callable[[int, Strip], Strip]) -> Stack:
    """One line of code. `dress(index, row)` adds the gutter. Lazy, since one minified line can be 50,000 rows."""
    shown = revealed(pieces, ink)
    spans = _spans(text_of(shown), width)
    return Stack([1] * len(spans), lambda row: [dress(row, Strip(expand_tabs(cut(shown, [spans[row]])[0])))])


def labelled(label: Strip, pieces: Sequence[Segment], width: int, ink: Ink) -> list[Strip]:
    """A name or a sentence after a label, broken between words where it can be."""
    return hanging(label, [Strip(row) for row in wrap_words(revealed(pieces, ink), width - label.cell_length)])


def sentences(text: str, style: Style, width: int, ink: Ink, label: Strip | None = None) -> list[Strip]:
    label = label or span("")
    room = width - label.cell_length
    lines = text.split("\n")
    return hanging(label, [row for line in lines for row in labelled(span(""), [Segment(line, style)], room, ink)])
