"""Writes a widget's changed rows straight to the terminal, for those that change all the time.

Through Textual, a frame waits for a timer, and renders every widget that shares a row with a changed one. Textual
keeps no picture of the screen, so the two ways can be mixed, as long as `render_lines` gives the same rows.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from rich.console import COLOR_SYSTEMS
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

_RESET = "\x1b[0m"
_LINK_END = "\x1b]8;;\x1b\\"
_REMEMBERED_STYLES = 2_048


class DirectOutput:
    """What an app offers for this."""

    def uncovered_region(self, widget: Widget) -> Region | None:
        """Where the terminal shows all of `widget`. None if it does not, or if that is about to change."""
        raise NotImplementedError

    def write_frame(self, codes: str) -> None:
        raise NotImplementedError


class _ShortLivedStrip(Strip):
    """In Textual 8.2 an undivided Strip caches itself, and a flood's frames would pile up until a full collection."""

    __slots__ = ()

    def divide(self, cuts: Iterable[int]) -> Sequence[Strip]:
        cuts = list(cuts)
        return [self] if cuts == [self.cell_length] else super().divide(cuts)


class PaintedRow:
    """A row's segments, and then `blanks` cells of the widget's ground."""

    __slots__ = ("blanks", "codes", "segments", "slack", "strip")

    def __init__(self, segments: list[Segment], blanks: int = 0) -> None:
        self.segments, self.blanks = segments, blanks
        self.codes: str | None = None
        self.slack = 0
        """By how many cells a terminal might make it wider or narrower than we do. Known once it is encoded."""
        self.strip: Strip | None = None

    def looks_like(self, other: "PaintedRow") -> bool:
        return self.segments == other.segments and self.blanks == other.blanks


class _Codes(NamedTuple):
    """The parameters of SGR, and the sequence that opens a link."""

    attributes: str
    foreground: str
    background: str
    link: str


_PLAIN = _Codes("", "39", "49", "")


class RowWriter:
    def __init__(self, widget: Widget) -> None:
        self.rows: Sequence[PaintedRow] = ()
        """What the terminal shows, or what Textual is about to draw."""
        self.width = 0
        self._widget = widget
        self._ground = Style.null()
        self._filters: Sequence[LineFilter] = ()
        self._styles: dict[Style | None, _Codes] = {}

    def restyle(self, width: int, ground: Style, filters: Sequence[LineFilter] = ()) -> bool:
        """True if any of these has changed. Rows keep their encoded forms, so the earlier ones are then of no use."""
        if width == self.width and ground is self._ground and filters == self._filters:
            return False
        self.width, self._ground, self._filters = width, ground, filters
        self.rows, self._styles = (), {}
        return True

    def strips(self, crop: Region) -> list[Strip]:
        """For `render_lines`."""
        rows = (self.rows[y] if y < len(self.rows) else PaintedRow([], self.width) for y in crop.line_range)
        strips = [row.strip or self._strip(row) for row in rows]
        return strips if crop.width == self.width else [strip.crop(crop.x, crop.right) for strip in strips]

    def show(self, rows: Sequence[PaintedRow]) -> None:
        """Where the widget is not in plain view, this is left to Textual."""
        widget, app = self._widget, self._widget.app
        before, self.rows = self.rows, rows
        if len(before) != len(rows):
            widget.refresh()
            return
        pairs = enumerate(zip(before, rows, strict=True))
        changed = [(y, old, new) for y, (old, new) in pairs if old is not new and not old.looks_like(new)]
        if not changed:
            return
        region = app.uncovered_region(widget) if isinstance(app, DirectOutput) else None
        if isinstance(app, DirectOutput) and region and region.size == (self.width, len(rows)):
            top, left = region.y + 1, region.x + 1
            codes = "".join([f"\x1b[{top + y};{left}H{self._replacing(old, new)}" for y, old, new in changed])
            app.write_frame(f"{_RESET}{_change(_PLAIN, self._codes(self._ground))}{codes}{_RESET}")
        else:
            widget.refresh(*(Region(0, y, self.width, 1) for y, _, _ in changed))

    def _strip(self, row: PaintedRow) -> Strip:
        segments = [*row.segments, Segment(" " * row.blanks, self._ground)] if row.blanks else row.segments
        row.strip = _ShortLivedStrip(self._filtered(segments), self.width)
        return row.strip

    def _replacing(self, old: PaintedRow, new: PaintedRow) -> str:
        """Blanks that are there already are left out."""
        codes = new.codes or self._encode(new)
        there = 0 if old.codes is None else max(0, old.blanks - old.slack - new.slack)
        return codes + " " * (new.blanks - there)

    def _encode(self, row: PaintedRow) -> str:
        """It starts and ends in the ground's style."""
        parts: list[str] = []
        now = ground = self._codes(self._ground)
        for text, style, _ in row.segments:
            wanted = self._codes(style)
            parts += _change(now, wanted), f"{wanted.link}{text}{_LINK_END}" if wanted.link else text
            now = wanted
        codes = row.codes = "".join(parts) + _change(now, ground)
        # Terminals agree only on ASCII. UTF-8 has at least one more byte for each cell that they may differ by.
        row.slack = 0 if codes.isascii() else len(codes.encode(errors="surrogatepass")) - len(codes)
        return codes

    def _codes(self, style: Style | None) -> _Codes:
        if known := self._styles.get(style):
            return known
        if len(self._styles) >= _REMEMBERED_STYLES:
            self._styles.clear()
        system = COLOR_SYSTEMS[self._widget.app.console.color_system or "truecolor"]
        shown = self._filtered([Segment("", style)])[0].style or Style.null()
        link, terminator, attributes = shown.without_color.render("\0").partition("\0")[0].rpartition("\x1b\\")
        foreground = ";".join(shown.color.downgrade(system).get_ansi_codes()) if shown.color else _PLAIN.foreground
        background = (
            ";".join(shown.bgcolor.downgrade(system).get_ansi_codes(False)) if shown.bgcolor else _PLAIN.background
        )
        codes = self._styles[style] = _Codes(attributes[2:-1], foreground, background, link + terminator)
        return codes

    def _filtered(self, segments: list[Segment]) -> list[Segment]:
        for line_filter in self._filters:
            segments = line_filter.apply(segments, Color.from_rich_color(self._ground.bgcolor))
        return segments


@lru_cache(_REMEMBERED_STYLES)
def _change(now: _Codes, wanted: _Codes) -> str:
    """Names only what differs. Attributes come first, as they do from Textual."""
    if now.attributes not in ("", wanted.attributes):
        return _RESET + _change(_PLAIN, wanted)
    differing = [new for old, new in zip(now[:3], wanted[:3], strict=True) if old != new]
    return f"\x1b[{';'.join(differing)}m" if differing else ""
