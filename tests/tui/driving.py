"""Runs the whole app without a terminal, on a clock that a test can move."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events
from textual.geometry import Size

from signoff.session.open_sessions import OpenSessions
from signoff.session.opening import SessionOptions
from signoff.tui.app import SignoffApp
from signoff.tui.command_list import load_keymap
from signoff.tui.input_parser import InputParser
from signoff.tui.start import Start
from tests.waiting import until

ESC, TAB, ENTER, SHIFT_TAB = "\x1b", "\t", "\r", "\x1b[Z"
UP, DOWN, RIGHT, LEFT, PAGE_UP, PAGE_DOWN, F1 = (ESC + key for key in ("[A", "[B", "[C", "[D", "[5~", "[6~", "OP"))


def ctrl(letter):
    return chr(ord(letter) & 0x1F)


class Clock:
    """Stands still, so that a slow machine cannot turn a burst of keys into a pause."""

    def __init__(self):
        self.now = time.monotonic() + 10_000

    def __call__(self):
        return self.now


class User:
    def __init__(self, app, pilot, clock):
        self.app, self.pilot, self.clock = app, pilot, clock

    @property
    def tab(self):
        return self.app.main.tabs.current

    @property
    def sessions(self):
        return self.app.main.tabs._sessions

    @property
    def session(self):
        return self.tab.session

    @property
    def draft(self):
        return self.tab.editor.draft

    async def type(self, text, after=0.05):
        """As a terminal sends it, in one burst, `after` seconds after the last."""
        self.clock.now += after
        parser = InputParser()
        for message in [*parser.feed(text.encode()), *parser.expire()]:
            message.time = self.clock.now
            self.app.post_message(message)
        handled = asyncio.Event()
        self.app.call_later(handled.set)
        await handled.wait()

    async def press(self, key):
        """Deliberately: after a good look."""
        await self.drawn()
        await self.type(key, after=2)

    async def key_by_key(self, text):
        for key in text:
            await self.type(key)

    async def resize(self, columns, rows):
        self.app.post_message(events.Resize(Size(columns, rows), Size(columns, rows)))
        await until(lambda: self.app.screen.outer_size == (columns, rows))

    async def paste(self, text):
        await self.type(f"\x1b[200~{text}\x1b[201~")

    async def drawn(self):
        for _ in range(2):
            self.app.main.redraw.if_due()
            await self.app.screen.wait_for_refresh()

    async def look_away(self):
        self.app.post_message(events.AppBlur())
        await until(lambda: not self.app.app_focus)

    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    async def sees(self, *wanted):
        await until(lambda: all(part in self.text() for part in wanted), 60, self.text)
        await self.drawn()

    async def sees_no(self, text):
        await until(lambda: text not in self.text(), 60, self.text)


@asynccontextmanager
async def running(services, project, monkeypatch, size=(80, 24), start=None, agent="opencode", **options):
    clock = Clock()
    monkeypatch.setattr("signoff.tui.answering.monotonic", clock)
    monkeypatch.setattr("signoff.tui.sight.monotonic", clock)
    sessions = OpenSessions(services)
    await sessions.new(SessionOptions(project, agent, **options))
    app = SignoffApp(sessions, load_keymap(services.config), start or Start())
    try:
        async with app.run_test(size=size) as pilot:
            yield User(app, pilot, clock)
    finally:
        await sessions.close_all()
