"""A page of a fenced code block."""

from collections.abc import Iterator, Sequence

from rich.segment import Segment

from signoff.core.text import one_line, printable
from signoff.core.value import Value
from signoff_widgets.drawing.lines import Line, margin
from signoff_widgets.drawing.strips import shorten
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.highlight import highlight


class CodePage(Value):
    text: str
    """The source, less the fence's own indentation."""
    language: str = ""
    lead: str = ""
    """What stands before the fence: spaces, and the marker of a list item that starts with it."""
    first: bool = True
    spaced: bool = False
    """A blank line comes before it."""
    inside: str = ""
    """The opening of the long string or comment that the page starts in."""

    def lines(self, styles: Styles, width: int) -> Iterator[Line]:
        indent = margin(len(self.lead))
        if self.spaced:
            yield Line()
        if self.first:
            label = shorten([Segment(one_line(self.language) or "text", styles.aside)], width // 2)
            yield Line(label, (Segment(self.lead, styles.accent), _edge(styles)), fill=styles.surface, ornament=True)
        if self.text:
            lines = code_lines(self.text, self.language, indent, styles, self.inside)
            lines[-1].ending = "\n" if self.text.endswith("\n") else ""
            yield from lines


def code_lines(code: str, language: str, indent: Sequence[Segment], styles: Styles, inside: str = "") -> list[Line]:
    source = printable(code).removesuffix("\n").split("\n")
    coloured = highlight([inside, *source] if inside else source, language, styles.palette)[bool(inside) :]
    gutter = (*indent, _edge(styles))
    continued = (
        *indent,
        Segment("↪", styles.surface + styles.muted) if styles.tinted else Segment("↪ ", styles.border),
    )
    return [Line(pieces, gutter, continued, code=True, fill=styles.surface) for pieces in coloured]


def _edge(styles: Styles) -> Segment:
    return Segment(" ", styles.surface) if styles.tinted else Segment("│ ", styles.border)
