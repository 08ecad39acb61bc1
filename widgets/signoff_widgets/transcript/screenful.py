"""The rows on screen, with everything that is laid over them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from signoff.core.events import Level
from signoff.core.transcript import Notice
from signoff_widgets.drawing.direct import PaintedRow
from signoff_widgets.drawing.lines import Line, WrappedRow, margin, rows_of
from signoff_widgets.drawing.strips import shorten
from signoff_widgets.drawing.wrapping import Span
from signoff_widgets.transcript.browsing import Cursor
from signoff_widgets.transcript.folds import GAP, RANGE_HEADING, Handle
from signoff_widgets.transcript.layout import Spot
from signoff_widgets.transcript.painting import Marks, paint
from signoff_widgets.transcript.search import TranscriptSearch
from signoff_widgets.transcript.selection import Selection
from signoff_widgets.transcript.viewport import Viewport

_BLANK = rows_of([Line()], 1)[0]
_UNMARKED = Marks()


@dataclass(slots=True)
class Overlays:
    cursor: Cursor | None = None
    selection: Selection | None = None
    search: TranscriptSearch | None = None
    match: Selection | None = None
    news: bool = False
    """Something arrived below while the view was scrolled up."""
    welcome: list[Line] = field(default_factory=list)

    @property
    def marks_rows(self) -> bool:
        return any(each is not None for each in (self.cursor, self.selection, self.search, self.match))


class Screenful:
    def __init__(self, viewport: Viewport, overlays: Overlays) -> None:
        self.rows: list[tuple[Spot, WrappedRow]] = []
        self.painted: list[PaintedRow] = []
        self.hint_y: int | None = None
        self._viewport, self._layout, self._overlays = viewport, viewport.layout, overlays
        # By the row's id. The row is kept beside its painting, so that no other can take that id.
        self._known: dict[tuple[int, Marks], tuple[WrappedRow, PaintedRow]] = {}

    def update(self, width: int) -> None:
        self.rows = self._viewport.rows()
        earlier, self._known, self.painted = self._known, {}, []
        for row, marks in self._marked_rows():
            key = id(row), marks
            known = earlier.get(key) or self._known.get(key)
            known = self._known[key] = known or (row, paint(row, marks, self._layout.theme_styles, width))
            self.painted.append(known[1])

    def forget(self) -> None:
        self.painted, self._known = [], {}

    def _marked_rows(self) -> list[tuple[WrappedRow, Marks]]:
        layout, overlays, height = self._layout, self._overlays, self._viewport.height
        start, end = overlays.cursor.extent(layout) if overlays.cursor else (Spot(0), Spot(0))
        position = self._position()
        if position or overlays.marks_rows or any(map(layout.folds.is_dimmed, {spot.block for spot, _ in self.rows})):
            marked = [
                (row, Marks(start <= spot < end, y in position, self._tints(spot, row), self._is_dimmed(spot)))
                for y, (spot, row) in enumerate(self.rows)
            ]
        else:
            marked = [(row, _UNMARKED) for _, row in self.rows]
        if overlays.welcome:
            marked += [(row, _UNMARKED) for row in rows_of([Line(), *overlays.welcome], layout.width)]
        self.hint_y = height - 1 if position and height > 2 else None
        if self.hint_y is not None:
            marked[len(self.rows) - 1] = self._hint(), Marks(position=self.hint_y in position)
        return (marked + [(_BLANK, _UNMARKED)] * height)[:height]

    def _is_dimmed(self, spot: Spot) -> bool:
        folds = self._layout.folds
        is_above = spot.part == GAP and folds.headed_by(Handle(spot.block, RANGE_HEADING)) is not None
        return folds.is_dimmed(spot.block) and not is_above

    def _position(self) -> range:
        """Where the position mark is. A view that follows the end has none."""
        if self._viewport.top is None or not self.rows:
            self._overlays.news = False
            return range(0)
        above, below = self._layout.progress(self.rows[0][0]), 1 - self._layout.progress(self.rows[-1][0])
        size = min(3, len(self.rows))
        top = round((len(self.rows) - size) * above / max(1e-9, above + below)) if self.rows[0][0] > Spot(0) else 0
        return range(top, top + size)

    def _hint(self) -> WrappedRow:
        styles, width = self._layout.theme_styles, self._layout.width
        text, style = (
            (" ↓ new output below ", styles.heading) if self._overlays.news else (" ↓ more below ", styles.muted)
        )
        pieces = [*margin((width - len(text)) // 2), Segment(text, style + styles.surface)]
        return rows_of([Line(shorten(pieces, width), code=True)], width)[0]

    def _tints(self, spot: Spot, row: WrappedRow) -> tuple[tuple[Span, Style], ...]:
        overlays, styles = self._overlays, self._layout.theme_styles
        tints = []
        if overlays.search and not row.line.ornament:
            spans = (match.span() for match in overlays.search.pattern.finditer(row.text))
            tints = [(span, styles.match) for span in spans if span[0] < row.end and row.start < span[1]]
        for marked, style in ((overlays.match, styles.current_match), (overlays.selection, styles.selection)):
            if marked and (span := marked.span(spot, row)):
                tints.append((span, style))
        return tuple(tints)


def has_only_remarks(blocks: Sequence[object]) -> bool:
    """Nothing has been said and nothing has failed, though an agent's start may have raised a warning."""
    return all(isinstance(block, Notice) and block.level is not Level.ERROR for block in blocks)


def lines_of(texts: Sequence[Text], console: Console) -> list[Line]:
    # Rich leaves the style of a text as a whole out of its segments, unless it is a part of another.
    lines = Text("\n").join(texts).split(allow_blank=True)
    return [Line(list(line.render(console))) for line in lines]
