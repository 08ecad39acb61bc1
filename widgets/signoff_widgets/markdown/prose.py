"""A page of headings, paragraphs, lists, quotes and rules, drawn from markdown-it's tokens.

Spacing, indentation and numbering follow the source, so that it does not show where one page ends and the next begins.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.segment import Segment
from rich.style import Style

from signoff.core.text import printable
from signoff.core.value import Value
from signoff_widgets.drawing.lines import Line, margin
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import text_of
from signoff_widgets.markdown.code import code_lines
from signoff_widgets.markdown.inline import DEEPEST, inline_lines, parser
from signoff_widgets.markdown.references import Links, without_definitions

if TYPE_CHECKING:
    from markdown_it.token import Token

_TASK = re.compile(r"\[([ xX])\] +")
_TITLE = Style(underline=True)


class ProsePage(Value):
    text: str
    """The source, less `indent`."""
    indent: int = 0
    """Not zero where the page goes on inside a list item."""
    spaced: bool = False
    quiet: bool = False
    """Reasoning, which stands back from the reply."""
    links: Links = ()
    """The reference links that it uses."""
    shown_elsewhere: Links = ()
    """Its definitions that a link uses. The link shows the target, so they are left out."""

    def lines(self, styles: Styles, width: int) -> Iterable[Line]:
        source = printable(without_definitions(self.text, self.shown_elsewhere))
        if self.shown_elsewhere and not source.strip():
            return []
        writer = _Writer(self, source.split("\n"), styles, width)
        tokens = parser().parse(source)
        if any(token.level >= DEEPEST - 1 for token in tokens):  # markdown-it drops what is nested deeper
            return [*writer.lines, *(Line([Segment(line, styles.text)]) for line in source.rstrip("\n").split("\n"))]
        for token in tokens:
            writer.take(token)
        return writer.lines


@dataclass(slots=True)
class _Container:
    """A quote or a list item."""

    first: Segment | None
    """Its marker, until a line has shown it."""
    rest: Segment
    copied: str


class _Writer:
    def __init__(self, page: ProsePage, source: list[str], styles: Styles, width: int) -> None:
        self.lines = [Line()] if page.spaced else []
        self._source, self._theme_styles, self._width, self._indent = source, styles, width, page.indent
        self._base = styles.aside if page.quiet else styles.text
        self._style = self._base
        self._containers: list[_Container] = []
        self._spaced_at = 0
        self._links = page.links

    def take(self, token: "Token") -> None:
        styles = self._theme_styles
        if token.map and token.type != "inline":
            self._space(token.map[0])
        match token.type:
            case "heading_open":
                self._style = {"h1": styles.heading + _TITLE, "h2": styles.heading}.get(token.tag, styles.strong)
            case "heading_close":
                self._style = self._base
            case "blockquote_open":
                self._containers.append(_Container(None, Segment("▎ ", styles.muted), "> "))
            case "list_item_open":
                self._open_item(token)
            case "blockquote_close" | "list_item_close":
                if self._containers[-1].first:
                    self._add([])
                self._containers.pop()
            case "inline":
                for pieces in inline_lines(self._after_checkbox(token.content), self._style, styles, self._links):
                    self._add(pieces)
            case "hr":
                self._add([Segment("─" * (self._width - len(text_of(self._hanging()))), styles.border)])
            case "fence" | "code_block":
                if self._containers and self._containers[-1].first:
                    self._add([])
                self.lines += code_lines(token.content, token.info.strip().partition(" ")[0], self._hanging(), styles)

    def _space(self, number: int) -> None:
        if number > self._spaced_at and not self._source[number - 1].strip(" \t>"):
            self.lines.append(Line((), self._hanging()))
        self._spaced_at = number

    def _open_item(self, token: "Token") -> None:
        line = self._source[token.map[0]] if token.map else ""
        depth = len(text_of(self._hanging()))
        lead = " " * (self._indent + len(line) - len(line.lstrip(" ")) - depth)
        numbered = f"{token.info}{token.markup} "
        shown = lead + (numbered if token.info else "◦ " if depth + len(lead) > 1 else "• ")
        copied = lead + (numbered if token.info else "- ")
        self._containers.append(
            _Container(Segment(shown, self._theme_styles.accent), Segment(" " * len(shown)), copied)
        )

    def _after_checkbox(self, source: str) -> str:
        """Turns the marker of an item that starts with "[ ]" or "[x]" into a box. Returns the rest."""
        item = self._containers[-1] if self._containers else None
        if not (item and item.first and (task := _TASK.match(source))):
            return source
        done = task[1] != " "
        shown = item.first.text.removesuffix("• ").removesuffix("◦ ") + ("☑ " if done else "☐ ")
        item.first, item.rest = (
            Segment(shown, self._theme_styles.good if done else self._theme_styles.muted),
            Segment(" " * len(shown)),
        )
        item.copied += task[0]
        return source[task.end() :]

    def _hanging(self) -> list[Segment]:
        return [*margin(self._indent), *(container.rest for container in self._containers)]

    def _add(self, pieces: list[Segment]) -> None:
        gutter, marker = list(margin(self._indent)), " " * self._indent
        for container in self._containers:
            gutter.append(container.first or container.rest)
            marker += container.rest.text if not container.first and container.rest.text.isspace() else container.copied
            container.first = None
        self.lines.append(Line(pieces, gutter, self._hanging(), marker=marker))
