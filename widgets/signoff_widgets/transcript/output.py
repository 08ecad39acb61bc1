"""A call's output in its own colours: the last lines under a command, and all of it in pages."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from rich.segment import Segment
from rich.style import Style

from signoff.core.output import COLOUR, colours_after, settled, uncoloured
from signoff.core.slicing import line_slices
from signoff.core.text import printable
from signoff.core.tools import OUTPUT_LIMIT
from signoff.core.value import Value
from signoff_widgets.drawing.lines import Line
from signoff_widgets.drawing.strips import shorten
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.palette import Palette
from signoff_widgets.transcript.plain import RAIL_WIDTH, StyleName, page_spans, rail

if TYPE_CHECKING:
    from signoff_widgets.shell.painter import Painter

_STRETCH = 32_000
"""Characters. While an output grows, only its last stretch is settled again."""


class Tail(Value):
    """Settled lines, each cut to one row."""

    shown: tuple[str, ...]
    style_name: StyleName
    text: str = ""

    def lines(self, styles: Styles, width: int) -> Iterator[Line]:
        for line in self.shown:
            [pieces] = _coloured(line, styles, getattr(styles, self.style_name))
            yield Line(shorten(pieces, width - RAIL_WIDTH), rail(styles), code=True)


class OutputPage(Value):
    source: str
    """Settled. It starts with the colours that the pages before it left in force."""
    last: bool

    @property
    def text(self) -> str:
        return uncoloured(self.source)

    def lines(self, styles: Styles, width: int) -> Iterator[Line]:
        gutter = rail(styles)
        *whole, rest = _coloured(self.source, styles, styles.text)
        for pieces in whole:
            yield Line(pieces, gutter, gutter, code=True)
        if rest:
            yield Line(rest, gutter, gutter, code=True, ending="\n" if self.last else "")


def output_pages(output: str) -> list[OutputPage]:
    text, pages, colours, start = "".join(map(_settled, line_slices(output, _STRETCH))), [], "", 0
    for _, end in page_spans(text):
        if (sequence := text.rfind("\x1b", start, end)) >= 0 and (colour := COLOUR.match(text, sequence)):
            end = max(end, colour.end())  # a page that ends inside a very long line must not end inside a sequence
        pages.append(OutputPage(colours + text[start:end], end >= len(text)))
        colours, start = colours_after(pages[-1].source), end
    return pages


_settled = lru_cache(maxsize=OUTPUT_LIMIT // _STRETCH + 2)(settled)


def _coloured(source: str, styles: Styles, plain: Style) -> list[list[Segment]]:
    """The pieces of each line."""
    lines: list[list[Segment]] = [[]]
    for text, style in _styled(source, styles.palette, plain) if "\x1b" in source else [(source, plain)]:
        for number, piece in enumerate(printable(text).split("\n")):
            if number:
                lines.append([])
            if piece:
                lines[-1].append(Segment(piece, style))
    return lines


def _styled(source: str, palette: Palette, plain: Style) -> Iterator[tuple[str, Style]]:
    from signoff.terminal.style import BLINK, CONCEAL, parse_sgr

    first, *rest = COLOUR.split(source)
    yield first, plain
    bits = 0
    for parameters, text in zip(rest[::2], rest[1::2], strict=True):
        keep, add = parse_sgr(parameters)
        bits = (bits & keep | add) & ~(BLINK | CONCEAL)
        if text:
            yield text, _painter(palette).legible_style(bits) if bits else plain


@cache
def _painter(palette: Palette) -> "Painter":
    """The shell pane's, so that a command has the same colours in both."""
    from signoff_widgets.shell.painter import Painter

    return Painter(palette, coloured=True, colour_system=None)
