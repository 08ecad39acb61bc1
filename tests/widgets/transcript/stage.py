"""A transcript view alone in an app."""

from contextlib import asynccontextmanager

from textual import events
from textual.app import App

from signoff.core.transcript import Transcript
from signoff_widgets.themes import install_themes
from signoff_widgets.transcript.view import TranscriptView
from tests.waiting import until


class Stage(App):
    def __init__(self, blocks=(), theme="dark", transcript=None):
        super().__init__()
        install_themes(self, theme)
        self.transcript = transcript or Transcript(list(blocks))
        self.view = TranscriptView(self.transcript)
        self.copies = []

    def compose(self):
        yield self.view

    def on_transcript_view_copy(self, message):
        self.copies.append(message.text)

    def strip(self, y):
        return self.view.render_lines(self.view.outer_size.region)[y]

    def rows(self):
        return [strip.text.rstrip() for strip in self.view.render_lines(self.view.outer_size.region)]

    def text(self):
        return "\n".join(self.rows())

    async def shows(self, text):
        await until(lambda: text in self.text(), explain=self.text)

    def find(self, text):
        """The cell where `text` starts, in a row of narrow characters."""
        return next((row.index(text), y) for y, row in enumerate(self.rows()) if text in row)

    def keys(self, *keys):
        return [self.view.press(events.Key(key, None)) for key in keys]

    async def settled(self):
        await until(lambda: all(worker.is_finished for worker in self.workers))

    async def search(self, query):
        """Returns how many matches there are."""
        self.view.search(query)
        await self.settled()
        return self.view.match_position[1]

    async def step_match(self, direction):
        self.view.step_match(direction)
        await self.settled()

    async def mouse(self, kind, cell, button=1):
        """As the terminal's driver reports it."""
        self.post_message(kind(None, *cell, 0, 0, button, False, False, False))
        for target in (self, self.view, self.view):
            passed = []
            target.call_later(passed.append, True)
            await until(passed.copy)

    async def click(self, cell):
        await self.mouse(events.MouseDown, cell)
        await self.mouse(events.MouseUp, cell)

    async def drag(self, start, end):
        await self.mouse(events.MouseDown, start)
        await self.mouse(events.MouseMove, end)
        await self.mouse(events.MouseUp, end)


@asynccontextmanager
async def staged(*blocks, size=(80, 24), theme="dark", transcript=None):
    app = Stage(blocks, theme, transcript)
    async with app.run_test(size=size) as app.pilot:
        await app.pilot.pause()
        yield app
