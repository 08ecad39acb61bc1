"""A bare app to show a widget or a dialog in."""

from contextlib import asynccontextmanager

from textual.app import App
from textual.events import Key

from signoff_widgets.themes import install_themes

HOSTILE = "[/] [b + [a=1,b=2] Vec<String> \x1b]52;c;eA==\x07"
HOSTILE_SHOWN = "[/] [b + [a=1,b=2] Vec<String> \\e]52;c;eA==\\x07"


def key(name):
    return Key(name, " " if name == "space" else name if len(name) == 1 else None)


class Stage(App):
    def __init__(self, widgets, theme):
        super().__init__()
        install_themes(self, theme)
        self.widgets = widgets
        self.results = []

    def compose(self):
        yield from self.widgets

    def open(self, dialog):
        self.push_screen(dialog, self.results.append)
        return dialog

    def send(self, *names):
        """In one burst, as a terminal would deliver them."""
        for name in names:
            self.post_message(key(name))

    async def look(self):
        """The screen's text, once all that was sent has been handled."""
        await self.pilot.pause()
        await self.pilot.pause()
        return "\n".join(strip.text for strip in self.screen._compositor.render_strips())


@asynccontextmanager
async def stage(*widgets, size=(80, 24), theme="dark"):
    app = Stage(widgets, theme)
    async with app.run_test(size=size) as app.pilot:
        yield app
