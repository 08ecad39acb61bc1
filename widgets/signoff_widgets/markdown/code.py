"""A page of a fenced code block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.segment import Segment

from signoff.core.text import one_line, printable
from signoff_widgets.highlight import highlight
from signoff_widgets.inks import Inks
from signoff_widgets.lines import Line, margin, shorten


@dataclass(frozen=True, slots=True)
class CodePage:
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

    def lines(self, inks: Inks, width: int) -> Iterator[Line]:
        indent = margin(len(self.lead))
        if self.spaced:
            yield Line()
        if self.first:
            label = shorten([Segment(one_line(self.language) or "text", inks.aside)], width // 2)
            yield Line(label, (Segment(self.lead, inks.accent), _edge(inks)), fill=inks.surface, ornament=True)
        if self.text:
            lines = code_lines(self.text, self.language, indent, inks, self.inside)
            lines[-1].ending = "\n" if self.text.endswith("\n") else ""
            yield from lines


def code_lines(code: str, language: str, indent: Sequence[Segment], inks: Inks, inside: str = "") -> list[Line]:
    source = printable(code).removesuffix("\n").split("\n")
    coloured = highlight([inside, *source] if inside else source, language, inks.palette)[bool(inside) :]
    gutter = (*indent, _edge(inks))
    continued = (*indent, Segment("↪", inks.surface + inks.muted) if inks.tinted else Segment("↪ ", inks.border))
    return [Line(pieces, gutter, continued, code=True, fill=inks.surface) for pieces in coloured]


def _edge(inks: Inks) -> Segment:
    return Segment(" ", inks.surface) if inks.tinted else Segment("│ ", inks.border)
