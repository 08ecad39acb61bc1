"""A palette's colours as the styles that every widget draws with."""

from functools import cache
from typing import Any

from rich.style import Style
from textual.app import App

from signoff_widgets.palette import Palette, palette_of


class Styles:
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
        self.tinted = palette.surface != palette.background
        self.page = Style(color=palette.text, bgcolor=palette.background)
        self.surface = Style(bgcolor=palette.surface)
        self.aside = Style(color=palette.muted, italic=True)
        self.heading = Style(color=palette.accent, bold=True)
        self.code = Style(color=palette.function)
        self.link = Style(color=palette.accent, underline=True)
        self.selection = Style(bgcolor=palette.selection) if self.tinted else Style(reverse=True)
        self.match = Style(color=palette.warning, bold=True, underline=True)
        self.current_match = Style(color=palette.warning, bgcolor=palette.background, bold=True, reverse=True)


@cache
def styles_of(palette: Palette) -> Styles:
    return Styles(palette)


def styles_in(app: App[Any]) -> Styles:
    """Those of the app's current theme."""
    return styles_of(palette_of(app))
