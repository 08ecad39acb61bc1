"""The parts of a block that are not Markdown: gaps, labels, and pages of plain text."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import Literal

from rich.segment import Segment
from rich.style import Style

from signoff.core.text import plain_output, printable, reveal
from signoff.core.value import Value
from signoff_widgets.drawing.lines import Line, margin
from signoff_widgets.drawing.strips import shorten
from signoff_widgets.drawing.styles import Styles

StyleName = Literal["text", "strong", "muted", "aside", "accent", "good", "warning", "bad"]
_PAGE = 3000


class TextRole(Enum):
    MESSAGE = auto()
    """What the user wrote."""
    PROSE = auto()
    COMMAND = auto()
    ARGUMENTS = auto()
    OUTPUT = auto()


_MADE_SAFE: dict[TextRole, Callable[[str], str]] = {
    TextRole.COMMAND: reveal,
    TextRole.ARGUMENTS: reveal,
    TextRole.OUTPUT: plain_output,
}


class Gap(Value):
    rows: int
    text: str = ""

    def lines(self, styles: Styles, width: int) -> list[Line]:
        return [Line()] * self.rows


class Label(Value):
    """One row in our own words, cut to fit."""

    words: tuple[tuple[str, StyleName], ...]
    folds: bool = False
    in_message: bool = False
    text: str = ""

    def lines(self, styles: Styles, width: int) -> list[Line]:
        pieces = [Segment(text, getattr(styles, style_name)) for text, style_name in self.words]
        if self.in_message:
            return [
                Line(shorten(pieces, width - 2), [Segment("  ", styles.surface)], fill=styles.surface, folds=self.folds)
            ]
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
        code = self.role not in (TextRole.MESSAGE, TextRole.PROSE)
        fill = styles.surface if self.role is TextRole.MESSAGE else None
        rail = (*margin(2), Segment("│ ", styles.border)) if code else ()
        hanging = rail if code and self.role is not TextRole.COMMAND else (*rail, Segment("  ", fill))
        gutter = (*rail, Segment(self.sign, getattr(styles, self.sign_style) + fill)) if self.sign else hanging
        *whole, rest = _MADE_SAFE.get(self.role, printable)(self.text).split("\n")
        for text in whole:
            yield Line([Segment(text, style)], gutter, hanging, code, fill)
            gutter = hanging
        if rest or not whole:
            yield Line([Segment(rest, style)], gutter, hanging, code, fill, ending="\n" if self.last else "")


def text_pages(
    text: str, role: TextRole, style_name: StyleName = "text", sign: str = "", sign_style: StyleName = "muted"
) -> list[TextPage]:
    pages, start = [], 0
    while start < len(text):
        end = start + _PAGE
        if end < len(text):
            end = text.rfind("\n", start, end) + 1 or text.rfind(" ", start, end) + 1 or end
        pages.append(TextPage(text[start:end], role, style_name, "" if start else sign, sign_style, end >= len(text)))
        start = end
    return pages
