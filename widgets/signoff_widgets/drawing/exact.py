"""Text that the user is asked to approve: wrapped, never cut, and with every hidden character drawn as an escape."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, groupby

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from signoff.core.text import escape, needing_escapes, reveal
from signoff_widgets.drawing.prose import hanging
from signoff_widgets.drawing.stack import Stack
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import TAB_STOP, Breaks, Span, cut, expand_tabs, row_spans, text_of, wrap_words

CONTINUED = "↪"
PAGE = 60
"""How many lines are coloured at a time."""
_STRETCH = 4000
"""A longer line is wrapped in stretches of at most so many characters."""


def revealed(pieces: Iterable[Segment], styles: Styles) -> list[Segment]:
    """The pieces of one line. A line end in it, as in a file's name, counts as hidden."""
    result = []
    for piece in pieces:
        unseen = needing_escapes(piece.text)
        if "\n" not in piece.text and not unseen:
            result.append(piece)
            continue
        for hidden, run in groupby(piece.text, (unseen | {"\n"}).__contains__):
            text = "".join(run)
            result.append(Segment("".join(map(escape, text)), styles.escape) if hidden else Segment(text, piece.style))
    return result


class ExactRows:
    """Wraps lines of code. It remembers the long ones that it has measured, so that drawing a row wraps one stretch."""

    def __init__(self) -> None:
        self._stretches: dict[tuple[str, int], list[tuple[Span, int]]] = {}

    def height(self, text: str, width: int) -> int:
        """How many rows `rows` gives for one line."""
        if len(text) <= _STRETCH and text.isascii() and text.isprintable():
            return 1 if len(text) <= width else len(_spans(text, width))
        if len(text) > _STRETCH:
            return sum(height for _, height in self._stretches_of(text, width))
        shown = reveal(text)
        return 1 if cell_len(shown) + TAB_STOP * shown.count("\t") <= width else len(_spans(shown, width))

    def rows(
        self, pieces: Sequence[Segment], width: int, styles: Styles, dress: Callable[[int, Strip], Strip]
    ) -> Stack:
        """One line. `dress(index, row)` adds the gutter."""
        if len(text := text_of(pieces)) <= _STRETCH:
            return _rows(pieces, width, styles, dress, 0)
        spans, heights = zip(*self._stretches_of(text, width), strict=True)
        firsts = list(accumulate(heights, initial=0))
        return Stack(heights, lambda n: _rows(cut(pieces, [spans[n]])[0], width, styles, dress, firsts[n]))

    def _stretches_of(self, text: str, width: int) -> list[tuple[Span, int]]:
        if (text, width) not in self._stretches:
            self._stretches[text, width] = list(_stretches(text, width))
        return self._stretches[text, width]


def _stretches(text: str, width: int) -> Iterator[tuple[Span, int]]:
    """Each with its height. One ends with a full row, unless it has escapes, which leave no way back to the text."""
    start = 0
    while start < len(text):
        stretch = text[start : start + _STRETCH]
        if start + _STRETCH < len(text):
            spans = [] if needing_escapes(stretch) else _spans(stretch, width)
            stretch = stretch[: spans[-1][0]] if spans[1:] else stretch.rstrip(" ") or stretch
        yield (start, start + len(stretch)), len(_spans(reveal(stretch), width))
        start += len(stretch)


def _spans(shown: str, width: int) -> list[Span]:
    return row_spans(shown, width, Breaks.BEFORE_SPACES)


def _rows(
    pieces: Sequence[Segment], width: int, styles: Styles, dress: Callable[[int, Strip], Strip], first: int
) -> Stack:
    shown = revealed(pieces, styles)
    spans = _spans(text_of(shown), width)
    return Stack([1] * len(spans), lambda row: [dress(first + row, Strip(expand_tabs(cut(shown, [spans[row]])[0])))])


def labelled(label: Strip, pieces: Sequence[Segment], width: int, styles: Styles) -> list[Strip]:
    """A name or a sentence after a label, broken between words where it can be."""
    return hanging(label, [Strip(row) for row in wrap_words(revealed(pieces, styles), width - label.cell_length)])


def sentences(text: str, style: Style, width: int, styles: Styles, label: Strip | None = None) -> list[Strip]:
    label = label or span("")
    room = width - label.cell_length
    lines = text.split("\n")
    return hanging(label, [row for line in lines for row in labelled(span(""), [Segment(line, style)], room, styles)])
