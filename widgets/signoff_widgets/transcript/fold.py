"""A range of blocks that folds under a heading."""

from collections.abc import Iterator

from rich.segment import Segment

from signoff.core.text import one_line
from signoff.core.value import Value
from signoff_widgets.drawing.lines import Line
from signoff_widgets.drawing.strips import shorten
from signoff_widgets.drawing.styles import Styles

WIDEST = 110
"""Any further right, and the eye loses the line between a title and its result."""


class Heading(Value):
    title: str
    glimpse: str = ""
    """Of what is hidden. It is cut to fit, and left out once the fold is open."""
    name: str = ""
    """Whose work it is."""


class Fold(Value):
    start: int
    end: int
    """The index after its last block."""
    headings: tuple[Heading, ...]
    """A row each. With none, it is too small to be worth folding."""
    kept: tuple[int, ...] = ()
    """The blocks that stay in sight under the heading, in order."""
    dimmed: bool = False
    """Its blocks no longer count. Open, they are drawn without colour and marked in the margin."""


class Headings(Value):
    headings: tuple[Heading, ...]
    is_open: bool
    text: str = ""

    def lines(self, styles: Styles, width: int) -> Iterator[Line]:
        for heading in self.headings:
            pieces = [Segment("▾ " if self.is_open else "▸ ", styles.muted)]
            if heading.name:
                pieces += shorten([Segment(one_line(heading.name), styles.accent)], width // 4)
                pieces.append(Segment(" › ", styles.muted))
            pieces.append(Segment(one_line(heading.title), styles.text))
            if heading.glimpse and not self.is_open:
                pieces.append(Segment(f"  {one_line(heading.glimpse)}", styles.muted))
            yield Line(shorten(pieces, min(width, WIDEST)), code=True, folds=True)
