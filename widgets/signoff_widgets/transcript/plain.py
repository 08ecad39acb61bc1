"""The parts of a block that are not Markdown: gaps, labels, and pages of plain text."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import Literal

from rich.segment import Segment
from rich.style import Style

from signoff.core.text import printable, reveal
from signoff.core.value import Value
from signoff_widgets.drawing.lines import Line, margin
from signoff_widgets.drawing.strips import shorten
from signoff_widgets.drawing.styles import Styles

StyleName = Literal["text", "strong", "muted", "aside", "accent", "good", "warning", "bad"]
Words = tuple[tuple[str, StyleName], ...]
RAIL_WIDTH = 4
_PAGE = 3000


class TextRole(Enum):
    MESSAGE = auto()
    """What the user wrote."""
    PROSE = auto()
    COMMAND = auto()
    ARGUMENTS = auto()
    REMARK = auto()
    """Our own words about a call."""


_MADE_SAFE: dict[TextRole, Callable[[str], str]] = {
    TextRole.COMMAND: reveal,
    TextRole.ARGUMENTS: reveal,
}


class Gap(Value):
    rows: int
    text: str = ""

    def lines(self, styles: Styles, width: int) -> list[Line]:
        return [Line()] * self.rows


class Label(Value):
    """One row in our own words, cut to fit."""

    words: Words
    folds: bool = False
    in_message: bool = False
    railed: bool = False
    text: str = ""

    def lines(self, styles: Styles, width: int) -> list[Line]:
        pieces = [Segment(text, getattr(styles, style_name)) for text, style_name in self.words]
        if self.in_message:
            return [
                Line(shorten(pieces, width - 2), [Segment("  ", styles.surface)], fill=styles.surface, folds=self.folds)
            ]
        if self.railed:
            return [Line(shorten(pieces, width - RAIL_WIDTH), rail(styles), folds=self.folds)]
        return [Line(shorten(pieces, width), folds=self.folds)]


class TextPage(Value):
    text: str
    role: TextRole
    style_name: StyleName
    sign: str
    """Stands before the first line."""
    sign_style: StyleName
    last: bool

    def lines(self, styles: Styles, width: int) -> Iterator[Line]:
        style: Style = getattr(styles, self.style_name)
        code = self.role in (TextRole.COMMAND, TextRole.ARGUMENTS)
        is_railed = code or self.role is TextRole.REMARK
        fill = styles.surface if self.role is TextRole.MESSAGE else None
        edge = rail(styles) if is_railed else ()
        hanging = edge if is_railed and self.role is not TextRole.COMMAND else (*edge, Segment("  ", fill))
        gutter = (*edge, Segment(self.sign, getattr(styles, self.sign_style) + fill)) if self.sign else hanging
        *whole, rest = _MADE_SAFE.get(self.role, printable)(self.text).split("\n")
        for text in whole:
            yield Line([Segment(text, style)], gutter, hanging, code, fill)
            gutter = hanging
        if rest or not whole:
            yield Line([Segment(rest, style)], gutter, hanging, code, fill, ending="\n" if self.last else "")


def text_pages(
    text: str, role: TextRole, style_name: StyleName = "text", sign: str = "", sign_style: StyleName = "muted"
) -> list[TextPage]:
    return [
        TextPage(text[start:end], role, style_name, "" if start else sign, sign_style, end >= len(text))
        for start, end in page_spans(text)
    ]


def page_spans(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        end = start + _PAGE
        if end < len(text):
            end = text.rfind("\n", start, end) + 1 or text.rfind(" ", start, end) + 1 or end
        yield start, end
        start = end


def rail(styles: Styles) -> tuple[Segment, ...]:
    """The gutter of whatever stands under a call's line."""
    return (*margin(RAIL_WIDTH - 2), Segment("│ ", styles.border))
