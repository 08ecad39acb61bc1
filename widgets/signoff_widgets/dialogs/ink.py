"""A palette as styles, and the few ways in which dialogs, cards and diffs put text on a line."""

from functools import cache

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from signoff_widgets.palette import Palette

_PLAIN = Style()


class Ink:
    def __init__(self, palette: Palette) -> None:
        self.palette = palette
        self.text = Style(color=palette.text)
        self.strong = Style(color=palette.text, bold=True)
        self.bold = Style(bold=True)
        self.muted = Style(color=palette.muted)
        self.border = Style(color=palette.border)
        self.accent = Style(color=palette.accent)
        self.key = Style(color=palette.accent, bold=True)
        self.good = Style(color=palette.good)
        self.warning = Style(color=palette.warning)
        self.bad = Style(color=palette.bad)
        self.escape = Style(color=palette.warning, bold=True, reverse=True)
        """A hidden character made visible. Reversed, so that it differs from the same escape typed out."""
        self.cursor = Style(reverse=True)
        self.selected = Style(bold=True) if palette.selection == "default" else Style(bgcolor=palette.selection)


@cache
def ink_of(palette: Palette) -> Ink:
    return Ink(palette)


def span(text: str, style: Style = _PLAIN) -> Strip:
    return Strip([Segment(text, style)])


def alert(text: str, ink: Ink) -> Strip:
    """Why a key did nothing."""
    return span(text, ink.warning + ink.bold + ink.cursor)


def fit(line: Strip, width: int) -> Strip:
    """Padded to `width`, or cut to it with an ellipsis."""
    if line.cell_length <= width:
        return line.extend_cell_length(width, _PLAIN)
    if width < 1:
        return span("")
    kept = line.crop(0, width - 1)
    style = next((segment.style for segment in reversed(kept) if segment.style), _PLAIN)
    return Strip.join([kept, span("…", style)])


def spread(left: Strip, right: Strip, width: int) -> Strip:
    """One at each end of the line. Where both do not fit, `right` keeps at most half of it."""
    if not right.cell_length:
        return fit(left, width)
    room = min(right.cell_length, max(width - left.cell_length - 2, width // 2))
    return Strip.join([fit(left, width - room - 2), span("  "), fit(right, room)])
