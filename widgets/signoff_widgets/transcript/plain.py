"""The parts of a block that are not Markdown: gaps, labels, and pages of plain text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from rich.segment import Segment
from rich.style import Style

from signoff.core.text import plain_output, printable, reveal
from signoff_widgets.inks import Inks
from signoff_widgets.lines import Line, margin, shorten

Ink = Literal["text", "strong", "muted", "aside", "accent", "good", "warning", "bad"]
_PAGE = 3000


class Role(Enum):
    MESSAGE = auto()
    """What the user wrote."""
    PROSE = auto()
    COMMAND = auto()
    ARGUMENTS = auto()
    OUTPUT = auto()


_MADE_SAFE: dict[Role, Callable[[str], str]] = {
    Role.COMMAND: reveal,
    Role.ARGUMENTS: reveal,
    Role.OUTPUT: plain_output,
}


@dataclass(frozen=True, slots=True)
class Gap:
    rows: int
    text: str = ""

    def lines(self, inks: Inks, width: int) -> list[Line]:
        return [Line()] * self.rows


@dataclass(frozen=True, slots=True)
class Label:
    """One row in our own words, cut to fit."""

    words: tuple[tuple[str, Ink], ...]
    folds: bool = False
    in_message: bool = False
    text: str = ""

    def lines(self, inks: Inks, width: int) -> list[Line]:
        pieces = [Segment(text, getattr(inks, ink)) for text, ink in self.words]
        if self.in_message:
            return [
                Line(shorten(pieces, width - 2), [Segment("  ", inks.surface)], fill=inks.surface, folds=self.folds)
            ]
        return [Line(shorten(pieces, width), folds=self.folds)]


@dataclass(frozen=True, slots=True)
class TextPage:
    text: str
    role: Role
    ink: Ink
    sign: str
    """Stands before the first line."""
    sign_ink: Ink
    last: bool

    def lines(self, inks: Inks, width: int) -> Iterator[Line]:
        style: Style = getattr(inks, self.ink)
        code = self.role not in (Role.MESSAGE, Role.PROSE)
        fill = inks.surface if self.role is Role.MESSAGE else None
        rail = (*margin(2), Segment("│ ", inks.border)) if code else ()
        hanging = rail if code and self.role is not Role.COMMAND else (*rail, Segment("  ", fill))
        gutter = (*rail, Segment(self.sign, getattr(inks, self.sign_ink) + fill)) if self.sign else hanging
        *whole, rest = _MADE_SAFE.get(self.role, printable)(self.text).split("\n")
        for text in whole:
            yield Line([Segment(text, style)], gutter, hanging, code, fill)
            gutter = hanging
        if rest or not whole:
            yield Line([Segment(rest, style)], gutter, hanging, code, fill, ending="\n" if self.last else "")


def text_pages(text: str, role: Role, ink: Ink = "text", sign: str = "", sign_ink: Ink = "muted") -> list[TextPage]:
    pages, start = [], 0
    while start < len(text):
        end = start + _PAGE
        if end < len(text):
            end = text.rfind("\n", start, end) + 1 or text.rfind(" ", start, end) + 1 or end
        pages.append(TextPage(text[start:end], role, ink, "" if start else sign, sign_ink, end >= len(text)))
        start = end
    return pages
