"""Turns the emulator's rows into segments, in the colours of a theme."""

from typing import NamedTuple

from rich.color import Color
from rich.console import COLOR_SYSTEMS
from rich.segment import Segment
from rich.style import Style

from signoff.terminal import style as bits
from signoff.terminal.row import GridRow, Marks
from signoff_widgets.drawing.direct import PaintedRow
from signoff_widgets.palette import TERMINAL, Palette

_REMEMBERED_STYLES = 2_048
_LEAST_CONTRAST = 3
_LUMINANCE = (0.2126, 0.7152, 0.0722)
# fmt: off
_FLAGS = {
    "bold": bits.BOLD, "dim": bits.DIM, "italic": bits.ITALIC, "underline": bits.UNDERLINE, "blink": bits.BLINK,
    "underline2": bits.DOUBLE_UNDERLINE, "reverse": bits.REVERSE, "conceal": bits.CONCEAL, "strike": bits.STRIKE,
    "overline": bits.OVERLINE,
}
# fmt: on
_SELECTED = 1 << 62
"""A bit that no cell's style uses."""


class ShellLine(NamedTuple):
    """All that decides how a row looks."""

    text: str
    styles: bytes
    marks: Marks
    selected: tuple[int, int] | None = None
    cursor: tuple[int, int] | None = None
    """Its column, and the style bits that it flips."""
    flipped: int = 0
    """Style bits flipped in the whole row."""


class Painter:
    def __init__(self, palette: Palette, coloured: bool, colour_system: str | None) -> None:
        self._colour_system = COLOR_SYSTEMS[colour_system or "truecolor"]
        self.palette = palette
        self._coloured = coloured
        self._tinted = coloured and palette is not TERMINAL
        self._sixteen = [Color.parse(colour) for colour in _sixteen_colours(palette)]
        self._styles: dict[int, Style] = {}
        self.ground = self._style(0)

    def row(self, line: ShellLine, width: int) -> PaintedRow:
        row = GridRow(line.text, line.styles, line.marks)
        row.truncate(width)
        if line.selected or line.cursor or line.flipped:
            row.pad(width)
        if line.selected:
            row.flip(*line.selected, _SELECTED if self._tinted else bits.REVERSE)
        if line.cursor:
            row.flip(line.cursor[0], line.cursor[0] + 1, line.cursor[1])
        known, flipped = self._styles.get, line.flipped
        segments = [
            Segment(row.plain(start, end), known(style ^ flipped) or self._style(style ^ flipped))
            for start, end, style in row.runs()
        ]
        return PaintedRow(segments, width - len(row.text))

    def chrome(self, colour: str, bold: bool = False) -> Style:
        if not self._coloured:
            return Style(bold=bold)
        return Style(color=colour, bgcolor=self.palette.background, bold=bold)

    def legible_style(self, style: int) -> Style:
        """For text that is only read: a colour that would not show on its background gives way."""
        made = self._styles.get(style) or self._style(style)
        if not (self._tinted and made.color and made.bgcolor) or style & bits.FOREGROUND <= len(self._sixteen):
            return made
        return made + Style(color=self._legible(made.color, made.bgcolor))

    def _style(self, style: int) -> Style:
        if len(self._styles) >= _REMEMBERED_STYLES:
            self._styles.clear()
        palette = self.palette
        foreground = self._colour(style & bits.FOREGROUND, palette.text)
        background = self._colour((style & bits.BACKGROUND) >> bits.BACKGROUND_SHIFT, palette.background)
        flags = {name: True for name, bit in _FLAGS.items() if style & bit}
        if style & _SELECTED:
            background = Color.parse(palette.selection)
            flags.pop("reverse", None)
        if self._tinted and style & bits.FOREGROUND <= len(self._sixteen):
            foreground = self._legible(foreground, background)
        if not self._coloured and style & bits.BACKGROUND:
            flags["reverse"] = "reverse" not in flags  # or a menu's chosen entry would look like the others
        made = self._styles[style] = Style(color=foreground, bgcolor=background, **flags)  # type: ignore[arg-type]
        # Rendered once, a style knows its codes, and stays out of Textual's cache, which true colour fills with 8 MB.
        made.render(" ", color_system=self._colour_system)
        return made

    def _legible(self, foreground: Color, background: Color) -> Color:
        """A program that picks from the sixteen cannot know what they look like in this theme."""
        if _contrast(foreground, background) >= _LEAST_CONTRAST:
            return foreground
        choices = map(Color.parse, (self.palette.text, self.palette.background))
        return max(choices, key=lambda choice: _contrast(choice, background))

    def _colour(self, colour: int, default: str) -> Color:
        if not self._coloured:
            return Color.default()
        if colour & bits.TRUE_COLOUR:
            return Color.from_rgb(*(colour ^ bits.TRUE_COLOUR).to_bytes(3))
        if colour > len(self._sixteen):
            return Color.from_ansi(colour - 1)
        return self._sixteen[colour - 1] if colour else Color.parse(default)


def _contrast(first: Color, second: Color) -> float:
    """WCAG's ratio, with a plain gamma curve."""
    darker, lighter = sorted(
        sum(weight * (part / 255) ** 2.2 for weight, part in zip(_LUMINANCE, colour.get_truecolor(), strict=True))
        for colour in (first, second)
    )
    return float((lighter + 0.05) / (darker + 0.05))


def _sixteen_colours(palette: Palette) -> list[str]:
    if palette is TERMINAL:
        return [f"color({number})" for number in range(16)]
    hues = [palette.bad, palette.good, palette.warning, palette.accent, palette.keyword, palette.function]
    black, white = (palette.surface, palette.text) if palette.dark else (palette.text, palette.border)
    return [black, *hues, white, palette.muted, *hues, "#ffffff"]
