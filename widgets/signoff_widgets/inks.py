"""A palette as ready-made styles, for text that is drawn many times a second."""

from functools import cache

from rich.style import Style

from signoff_widgets.palette import Palette


class Inks:
    def __init__(self, palette: Palette) -> None:
        self.palette = palette
        self.tinted = palette.surface != palette.background
        self.page = Style(color=palette.text, bgcolor=palette.background)
        self.surface = Style(bgcolor=palette.surface)
        self.text = Style(color=palette.text)
        self.strong = Style(color=palette.text, bold=True)
        self.muted = Style(color=palette.muted)
        self.aside = Style(color=palette.muted, italic=True)
        self.border = Style(color=palette.border)
        self.accent = Style(color=palette.accent)
        self.heading = Style(color=palette.accent, bold=True)
        self.good = Style(color=palette.good)
        self.warning = Style(color=palette.warning)
        self.bad = Style(color=palette.bad)
        self.code = Style(color=palette.function)
        self.link = Style(color=palette.accent, underline=True)
        self.selection = Style(bgcolor=palette.selection) if self.tinted else Style(reverse=True)
        self.match = Style(color=palette.warning, bold=True, underline=True)
        self.current_match = Style(color=palette.warning, bgcolor=palette.background, bold=True, reverse=True)


@cache
def inks_of(palette: Palette) -> Inks:
    return Inks(palette)
