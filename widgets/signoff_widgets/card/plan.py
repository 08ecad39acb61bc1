"""A proposed plan on its card, as Markdown."""

import re
from collections import Counter

from textual.strip import Strip

from signoff.core.text import reveal
from signoff_widgets.drawing.exact import revealed
from signoff_widgets.drawing.lines import WrappedRow, rows_of
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import expand_tabs
from signoff_widgets.markdown.document import Document

_LONGEST = 40_000
"""Characters. Formatting more at once would hold up the screen."""
_DRAWN_AS_SIGNS = re.compile(r"\[[xX]\] |<br ?/?>")


def formatted_plan(plan: str, width: int, styles: Styles) -> list[Strip] | None:
    """None for a plan that must be shown as its source, because Markdown would hide a part, such as a link's title."""
    if len(plan) > _LONGEST:
        return None
    document = Document()
    document.update(plan)
    lines = [line for page in document.pages for line in page.lines(styles, width)]
    for line in lines:
        line.pieces = revealed(line.pieces, styles)
    strips = [_strip(row, width) for row in rows_of(lines, width)]
    written = _letters(reveal(_DRAWN_AS_SIGNS.sub("", plan.replace("\r\n", "\n"))))
    is_whole = written <= _letters("".join(strip.text for strip in strips))
    return strips if is_whole and all(strip.cell_length <= width for strip in strips) else None


def _strip(row: WrappedRow, width: int) -> Strip:
    strip = Strip([*row.gutter, *expand_tabs(row.pieces)])
    return strip.extend_cell_length(width).apply_style(row.line.fill) if row.line.fill else strip


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, text))
