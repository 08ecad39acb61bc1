"""Sentences wrapped to a width. They are shown as text, whatever they hold."""

from collections.abc import Sequence

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from signoff.core.text import printable
from signoff_widgets.drawing.stack import Stack
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.wrapping import row_spans, text_of, wrap_words


def prose(text: str, width: int, style: Style) -> list[Strip]:
    return [row for line in printable(text).split("\n") for row in _wrap([Segment(line, style)], width)]


def long_prose(body: str | Text, width: int) -> Stack:
    """Like `prose`, but only the lines that are looked at get drawn."""
    pieces = [Segment(body)] if isinstance(body, str) else body.render(Console())
    lines = list(Segment.split_lines(Segment(printable(text), style) for text, style, _ in pieces))
    return Stack((_height(text_of(line), width) for line in lines), lambda index: _wrap(lines[index], width))


def hanging(first: Strip, lines: Sequence[Strip]) -> list[Strip]:
    """`first` before the first line, and as much space before each of the others."""
    indent = span(" " * first.cell_length)
    return [Strip.join([indent if index else first, line]) for index, line in enumerate(lines)]


def _indent(text: str, width: int) -> int:
    return min(len(text) - len(text.lstrip(" ")), width // 2)


def _height(text: str, width: int) -> int:
    indent = _indent(text, width)
    return len(row_spans(text[indent:], width - indent))


def _wrap(line: list[Segment], width: int) -> list[Strip]:
    """Every row keeps the line's indent."""
    indent = _indent(text_of(line), width)
    rows = wrap_words(list(Strip(line).crop(indent)) if indent else line, width - indent)
    return hanging(span(" " * indent), [Strip(row) for row in rows])
