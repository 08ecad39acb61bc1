"""Emphasis, code and links inside a paragraph. A link shows its target: its words alone lead nowhere."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from rich.segment import Segment
from rich.style import Style

from signoff.core.text import printable, reveal
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.markdown.references import Links

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

DEEPEST = 24
_MARKUP = re.compile(r"[*_`~\[<&\\]")
# With more than this a paragraph is data, not prose, and markdown-it would be slow to pair them all.
_MOST_MARKUP, _MOST_BRACKETS = 1200, 150
_EMPHASIS = {"strong_open": Style(bold=True), "em_open": Style(italic=True), "s_open": Style(strike=True)}


@cache
def parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    from signoff_widgets.markdown.rules import keep_code_whole

    class MarkdownParser(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            return url

        def normalizeLinkText(self, link: str) -> str:
            return link

        def validateLink(self, url: str) -> bool:
            return True

    # With HTML on, `Vec<String>` would vanish. Definitions are found by `references`, across pages.
    markdown = MarkdownParser("commonmark", {"html": False, "maxNesting": DEEPEST})
    markdown.enable("strikethrough").disable(["reference", "html_block", "html_inline"])
    markdown.core.ruler.enableOnly(["block"])
    keep_code_whole(markdown)
    return markdown


@lru_cache(maxsize=64)  # a page that grows is drawn again for each piece, and only its last paragraph is new
def inline_lines(source: str, base: Style, styles: Styles, links: Links = ()) -> list[list[Segment]]:
    """The pieces of each line. `source` has been through `printable`. Its line breaks are kept.

    The lists are shared between callers.
    """
    if not 0 < len(_MARKUP.findall(source)) <= _MOST_MARKUP or source.count("[") > _MOST_BRACKETS:
        return [[Segment(line.strip(" \t"), base)] for line in source.split("\n")]
    markdown = parser()
    lines: list[list[Segment]] = [[]]
    references = {label: {"href": target, "title": ""} for label, target in links}
    _add(markdown.inline.parse(source, markdown, {"references": references}, []), lines, base, styles)
    return lines


def _add(tokens: "list[Token]", lines: list[list[Segment]], base: Style, styles: Styles) -> None:
    nesting = [base]
    target, label = "", ""
    for token in tokens:
        match token.type:
            case "text" | "text_special" | "code_inline" if token.content:
                # An entity can spell a control character, so the text is made safe once more.
                text = printable(token.content).replace("\n", " ")
                lines[-1].append(
                    Segment(text, nesting[-1] + styles.code if token.type == "code_inline" else nesting[-1])
                )
                label += text
            case "softbreak" | "hardbreak":
                lines.append([])
            case "strong_open" | "em_open" | "s_open":
                nesting.append(nesting[-1] + _EMPHASIS[token.type])
            case "strong_close" | "em_close" | "s_close":
                nesting.pop()
            case "link_open":
                nesting.append(nesting[-1] + styles.link)
                target, label = str(token.attrs["href"]), ""
            case "link_close":
                nesting.pop()
                if target.removeprefix("mailto:") != label:
                    lines[-1] += _target(target, styles)
            case "image":
                lines[-1].append(Segment("image: ", styles.muted))
                _add(token.children or [], lines, nesting[-1], styles)
                lines[-1] += _target(str(token.attrs["src"]), styles)


def _target(url: str, styles: Styles) -> list[Segment]:
    return [Segment(" (" + reveal(url).replace("\n", "\\n") + ")", styles.muted)] if url else []
