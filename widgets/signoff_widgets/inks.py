"""The styles that the transcript needs, on top of those that it shares with cards and dialogs."""

from functools import cache

from rich.style import Style

from signoff_widgets.dialogs.ink import Ink
from signoff_widgets.palette import Palette


class Inks(Ink):
    def __init__(self, palette: Palette) -> None:
        super().__init__(palette)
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
def inks_of(palette: Palette) -> Inks:
    return Inks(palette)
