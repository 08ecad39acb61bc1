"""A scrolling diff. It has no keys of its own: its screen passes them to `press`."""

from collections.abc import Callable, Mapping, Sequence, Set

from rich.segment import Segment
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from signoff.core.diffs import FileDiff
from signoff.core.value import Value
from signoff_widgets.dialogs.dialog import Scrolled
from signoff_widgets.dialogs.page import pager_key
from signoff_widgets.diff.lines import DiffAnchor, DiffLines, DiffPosition, HunkId
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import Styles, styles_in, styles_of
from signoff_widgets.drawing.window import Window
from signoff_widgets.palette import DARK, Palette

_CHROME = 4
"""The cursor's margin and the scroll bar."""
_NARROWEST_SIDE_BY_SIDE = 60


class Layout(Value):
    """All that decides which row a line is in."""

    diffs: Sequence[FileDiff]
    width: int
    palette: Palette
    side_by_side: bool
    comments: Mapping[DiffAnchor, str]

    def lines(self) -> DiffLines:
        return DiffLines(
            self.diffs,
            self.width,
            self.palette,
            hunk_headings=True,
            side_by_side=self.side_by_side,
            comments=self.comments,
        )


class DiffView(Scrolled):
    """There is always a current spot. With `line_cursor` the arrows move it; without, it follows the scrolling.

    `preface(width, styles)` gives lines to show above the first file.
    """

    DEFAULT_CSS = "DiffView { width: 1fr; height: 1fr; }"

    class Moved(Message):
        """The cursor, the scrolling or the layout changed."""

    def __init__(
        self,
        diffs: Sequence[FileDiff] = (),
        *,
        line_cursor: bool = False,
        side_by_side: bool = False,
        preface: Callable[[int, Styles], Sequence[Strip]] = lambda width, styles: (),
        id: str | None = None,
    ) -> None:
        super().__init__(id=id)
        self.diffs = diffs
        self.side_by_side = side_by_side
        self._line_cursor = line_cursor
        self._draw_preface = preface
        self._ticks: Set[HunkId] | None = None
        self._comments: Mapping[DiffAnchor, str] = {}
        self._theme_styles = styles_of(DARK)
        self._window = Window(height=20)
        self._preface: Sequence[Strip] = ()
        self._lines = DiffLines((), 0, DARK)
        self._laid_out_at: int | None = None
        self._block = 0
        self._awaited: tuple[DiffAnchor | None, DiffAnchor | None, int] | None = None
        """While the lines are being measured: where the cursor and the top row will be."""

    def show(self, diffs: Sequence[FileDiff]) -> None:
        """The cursor stays on its spot, or near where that was."""
        self.diffs = diffs
        self._lay_out()

    def set_ticks(self, ticks: Set[HunkId] | None) -> None:
        """A box before each hunk, ticked for these. None draws no boxes."""
        self._ticks = None if ticks is None else frozenset(ticks)
        self._lines.set_ticks(self._ticks)
        self._changed()

    def set_comments(self, comments: Mapping[DiffAnchor, str]) -> None:
        """Each is drawn under its line."""
        self._comments = dict(comments)
        self._lay_out()

    def toggle_layout(self) -> None:
        self.side_by_side = not self.side_by_side
        self._lay_out()

    @property
    def place(self) -> DiffPosition | None:
        spots = self._ready().spots
        return self._lines.place(spots[self._block]) if spots else None

    @property
    def hunk(self) -> HunkId | None:
        """On a file's heading, its first hunk."""
        place = self.place
        return (place.spot.file, place.spot.hunk or 0) if place and self.diffs[place.spot.file].hunks else None

    @property
    def position(self) -> str:
        parts = []
        if (place := self.place) and len(self.diffs) > 1:
            parts.append(f"file {place.spot.file + 1:,} of {len(self.diffs):,}")
        if self._window.overflows:
            parts.append(self._window.position)
        return " · ".join(parts)

    @property
    def unseen(self) -> str:
        return self._window.unseen

    @property
    def needed(self) -> Size:
        """The size that its lines and `unseen` were worked out for."""
        return Size(self._laid_out_at or 80, self._window.height)

    def hints(self) -> list[Hint]:
        hints = [("n/p", "Hunk")] * (sum(len(diff.hunks) for diff in self.diffs) > 1)
        hints += [("]/[", "File")] * (len(self.diffs) > 1)
        return hints + [("s", "Unified" if self.side_by_side else "Split")] * any(diff.hunks for diff in self.diffs)

    def press(self, event: events.Key) -> bool:
        """The arrows and page keys, and those of `hints`. False for any other."""
        self._ready()
        if event.character in ("n", "p"):
            self.step_hunk(1 if event.character == "n" else -1)
        elif event.character in ("]", "["):
            self.step_file(1 if event.character == "]" else -1)
        elif event.character == "s":
            self.toggle_layout()
        elif (distance := self._window.distance(pager_key(event.key))) is None:
            return False
        elif self._line_cursor and self._lines.spots:
            self._move_cursor(distance)
        else:
            self.scroll_lines(distance)
        return True

    def step_hunk(self, direction: int) -> None:
        hunks = [(file, hunk) for file, diff in enumerate(self.diffs) for hunk in range(len(diff.hunks))]
        if place := self.place:
            here = (place.spot.file, place.spot.hunk or 0)
            ahead = [hunk for hunk in hunks if (hunk > here if direction > 0 else hunk < here)]
            if ahead:
                self.go_to(DiffAnchor(*ahead[0 if direction > 0 else -1]))

    def step_file(self, direction: int) -> None:
        if (place := self.place) and 0 <= place.spot.file + direction < len(self.diffs):
            self.go_to(DiffAnchor(place.spot.file + direction))

    def go_to(self, spot: DiffAnchor) -> None:
        if (block := self._ready().block_of(spot)) is None:
            self._awaited = self._awaited and (spot, None, 0)
            return
        self._block = block
        if spot.hunk is None:
            self._window.scroll(self._rows_of(block).start + bool(spot.file) - self._window.top)
        else:
            # A file's first hunk brings the file's name along.
            first = block - (spot.hunk == 0 and spot.line is None)
            rows = self._rows_of(block) if spot.line is not None else self._hunk_rows()
            self._window.reveal(self._rows_of(first).start, rows.stop - 1)
        self._changed()

    def hunk_goes_on(self, direction: int) -> bool:
        """Whether the current hunk has lines out of view in that direction."""
        if self.hunk is None:
            return False
        rows, seen = self._hunk_rows(), self._window.rows
        return rows.stop > seen.stop if direction > 0 else rows.start < seen.start

    def scroll_lines(self, lines: int) -> None:
        self._ready()
        self._window.scroll(lines)
        if self._lines.spots:
            seen = self._window.rows
            self._block = min(max(self._block, self._block_at(seen.start)), self._block_at(seen.stop - 1))
        self._changed()

    def _move_cursor(self, distance: int) -> None:
        rows, seen = self._rows_of(self._block), self._window.rows
        if abs(distance) == 1 and (rows.stop > seen.stop if distance > 0 else rows.start < seen.start):
            # One line can wrap to more rows than the screen has.
            self.scroll_lines(distance)
            return
        self._block = self._block_at((rows.stop - 1 if distance > 0 else rows.start) + distance)
        if abs(distance) > 1:
            self._window.scroll(distance)
        rows = self._rows_of(self._block)
        self._window.reveal(rows.start if self._block else 0, rows.stop - 1)
        self._changed()

    def _rows_of(self, block: int) -> range:
        rows = self._lines.rows_of(block)
        return range(rows.start + len(self._preface), rows.stop + len(self._preface))

    def _block_at(self, row: int) -> int:
        return self._lines.block_at(max(0, min(row - len(self._preface), len(self._lines) - 1)))

    def _hunk_rows(self) -> range:
        assert self.hunk
        blocks = self._lines.blocks_of(*self.hunk)
        return range(self._rows_of(blocks[0]).start, self._rows_of(blocks[-1]).stop)

    def _ready(self) -> DiffLines:
        """Keys can come before the first layout."""
        if self._laid_out_at is None:
            self._lay_out()
        return self._lines

    def _lay_out(self) -> None:
        old, window = self._lines, self._window
        cursor = old.spots[self._block] if old.spots else None
        top = old.spots[self._block_at(window.top)] if old.spots and window.top > len(self._preface) else None
        into_top = window.top - self._rows_of(self._block_at(window.top)).start if top else 0
        self._laid_out_at = self.size.width if self.is_mounted else 0
        self._theme_styles = styles_in(self.app) if self.is_attached else self._theme_styles
        width = max(12, (self._laid_out_at or 80) - _CHROME)
        self._preface = self._draw_preface(width, self._theme_styles)
        side_by_side = self.side_by_side and width >= _NARROWEST_SIDE_BY_SIDE
        lines = self._measure(Layout(self.diffs, width, self._theme_styles.palette, side_by_side, self._comments))
        self._lines = DiffLines((), width, self._theme_styles.palette) if lines is None else lines
        if self._awaited:
            cursor, top, into_top = self._awaited
        self._awaited = (cursor, top, into_top) if lines is None else None
        self._lines.set_ticks(self._ticks)
        block = self._lines.block_of(cursor) if cursor else None
        self._block = max(0, min(self._block, len(self._lines.spots) - 1)) if block is None else block
        if top and (block := self._lines.block_of(top)) is not None:
            rows = self._rows_of(block)
            window.top = min(rows.start + into_top, rows.stop - 1)
        window.resize(len(self._preface) + len(self._lines), window.height)
        self._reveal_cursor()
        self._changed()

    def _reveal_cursor(self) -> None:
        if self._line_cursor and self._block:
            rows = self._rows_of(self._block)
            self._window.reveal(rows.start, rows.stop - 1)

    def _measure(self, layout: Layout) -> DiffLines | None:
        """None if they will come later."""
        return layout.lines()

    def _changed(self) -> None:
        if self.is_attached:
            self.refresh()
            self.post_message(self.Moved())

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._lay_out())

    def on_resize(self) -> None:
        self._window.resize(self._window.total, self.size.height)
        if self.size.width != self._laid_out_at:
            self._lay_out()
        self._reveal_cursor()
        self._changed()

    def on_click(self, event: events.Click) -> None:
        if self._lines.spots:
            self._block = self._block_at(self._window.top + event.y)
            self._changed()

    def render_line(self, y: int) -> Strip:
        row = self._window.top + y - len(self._preface)
        margin, line = span("  "), span("")
        if row < 0:
            line = self._preface[row]
        elif row < len(self._lines):
            margin, line = self._with_marks(row)
        body = fit(line, max(0, self.size.width - _CHROME))
        return Strip.join([margin, body, self._scroll_bar(y)]).apply_style(self.rich_style)

    def _with_marks(self, row: int) -> tuple[Strip, Strip]:
        styles, line, block = self._theme_styles, self._lines[row], self._lines.block_at(row)
        spot, current = self._lines.spots[block], self._lines.spots[self._block]
        in_hunk = spot.hunk is not None and spot[:2] == (current.file, current.hunk or 0)
        if self._ticks is not None and spot.line is not None and spot[:2] not in self._ticks and not in_hunk:
            line = Strip(Segment.apply_style(line, post_style=styles.muted), line.cell_length)
        if self._line_cursor and block == self._block and line.cell_length:
            line = fit(line, max(0, self.size.width - _CHROME))
            return span("› ", styles.key), Strip(
                Segment.apply_style(line, post_style=styles.selected), line.cell_length
            )
        return span("▎ " if in_hunk else "  ", styles.accent), line

    def _scroll_bar(self, y: int) -> Strip:
        window = self._window
        if not window.overflows:
            return span("  ")
        size = max(1, window.height * window.height // window.total)
        start = round((window.height - size) * window.top / (window.total - window.height))
        return span(" ▐" if start <= y < start + size else "  ", self._theme_styles.muted)
