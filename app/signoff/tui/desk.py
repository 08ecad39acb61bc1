"""The main screen: the tab bar, one tab for each open session, and the status bar."""

import asyncio
import contextvars
from functools import partial

from textual.app import ComposeResult
from textual.geometry import Size
from textual.screen import Screen
from textual.timer import Timer

from signoff.core.status import Activity
from signoff.session.open_sessions import OpenSessions
from signoff.session.session import Session
from signoff.session.status import activity_of, status_of
from signoff.tui.attention import Attention
from signoff.tui.flow_runner import FlowRunner
from signoff.tui.focus import Focus
from signoff.tui.keyboard import Keyboard
from signoff.tui.keymap import Keymap
from signoff.tui.mention_sources import MentionSources
from signoff.tui.start import Start
from signoff.tui.tab import Tab
from signoff.tui.trusting import Trusting
from signoff_widgets.markdown.preload import load_parsers
from signoff_widgets.status_bar import StatusBar
from signoff_widgets.tab_bar import TabBar
from signoff_widgets.too_small import TooSmall

_PRELOAD_AFTER = 0.15
"""Seconds. Until then the agent's adapter is loading, which is more urgent."""
_BAR_ROWS = 3
"""Of the tab bar and the status bar."""


class Desk(Screen[None], inherit_bindings=False):
    DEFAULT_CSS = "Desk { overflow: hidden hidden; }"

    def __init__(self, sessions: OpenSessions, keymap: Keymap, start: Start) -> None:
        super().__init__()
        self.sessions, self.services, self.keymap, self._start = sessions, sessions.services, keymap, start
        self.flows = FlowRunner(self)
        self.keyboard = Keyboard(self)
        self.mention_sources = MentionSources(self)
        self.tabs = [Tab(self, session) for session in sessions.all]
        self.tab = self.tabs[0]
        self.suspended = False
        """The terminal belongs to $EDITOR."""
        self._attention, self._trusting = Attention(self), Trusting(self)
        self._tab_bar, self._status_bar = TabBar(), StatusBar()
        self.too_small = TooSmall(f"{keymap.label('deny')} denies, {keymap.label('stop')} stops.")
        self._stale = False
        self._clock: Timer | None = None
        self._app_context: contextvars.Context | None = None
        sessions.tell = lambda text: self.tab.flash(text)

    def compose(self) -> ComposeResult:
        yield self._tab_bar
        yield from self.tabs
        yield self._status_bar
        yield self.too_small

    @property
    def room(self) -> Size:
        """For a tab. Its own size is known only once it has been laid out, which a hidden tab is not."""
        columns, rows = self.app.size
        return Size(columns, max(0, rows - _BAR_ROWS))

    def on_mount(self) -> None:
        # Textual finds its app in a context variable, which a session's own tasks may lack.
        self._app_context = contextvars.copy_context()
        self.show_tab(self.tab)

    def begin(self) -> None:
        """Whatever can wait until the first frame is up."""
        self.tab.begin()
        self.set_timer(_PRELOAD_AFTER, self._preload)
        if self._start.first_run:
            self.flows.start("first_run")
        else:
            self.tab.session.start()

    def _preload(self) -> None:
        self.run_worker(load_parsers, description="load the parsers", thread=True)

    async def open_tab(self, session: Session) -> Tab:
        tab = Tab(self, session)
        tab.display = False
        await self.mount(tab, before=self._status_bar)
        self.tabs.append(tab)
        self.show_tab(tab)
        tab.begin()
        return tab

    async def close_tab(self, tab: Tab) -> None:
        """There must be another."""
        index = self.tabs.index(tab)
        self.tabs.remove(tab)
        if tab is self.tab:
            self.show_tab(self.tabs[min(index, len(self.tabs) - 1)])
        self.sessions.close(tab.session)
        self.mark_stale()
        await tab.remove()

    def show_tab(self, tab: Tab) -> None:
        self.tab.display = False
        self.tab, tab.display = tab, True
        if tab.focus_on is Focus.CARD:
            tab.focus_on = Focus.PROMPT
        tab.look_up_branch()
        self.redraw()

    def mark_stale(self) -> None:
        """Changes come in bursts, and in the middle of a session's step: they are drawn once, after it."""
        if not self._stale:
            self._stale = True
            asyncio.get_running_loop().call_soon(partial(self.redraw, only_if_stale=True), context=self._app_context)

    def redraw(self, *, only_if_stale: bool = False) -> None:
        if (only_if_stale and not self._stale) or not self.is_running:
            return
        self._stale = False
        tab, status = self.tab, status_of(self.tab.session)
        tab.redraw()
        activities = {other: activity_of(other.session) for other in self.tabs}
        self._tab_bar.show([(other.name_shown, activities[other]) for other in self.tabs], self.tabs.index(tab))
        elsewhere = any(activity is Activity.WAITING for other, activity in activities.items() if other is not tab)
        self._status_bar.show(status, tab.branch, self._hint(status.activity, elsewhere))
        self._attention.follow(activities)
        self._trusting.follow()
        self.keyboard.answering.sight.follow()
        if status.ticking and not self._clock:
            self._clock = self.set_interval(1, self.redraw)
        elif self._clock and not status.ticking:
            self._clock.stop()
            self._clock = None
            tab.look_up_branch()

    def _hint(self, activity: Activity, card_elsewhere: bool) -> str:
        label = partial(self.keymap.label, short=True)
        if self.tab.focus_on is Focus.SHELL:
            return f"{label('shell')} chat"
        if card_elsewhere and activity is not Activity.WAITING:
            return f"{label('next_card')} next card"
        return f"{label('stop')} Stop" if activity is Activity.WORKING else f"{label('help')} help"

    def on_idle(self) -> None:
        # A typed key is drawn at once. Textual would hold it back for up to 1/60 s after each frame of a stream.
        if self.tab.editor in self._dirty_widgets:
            self._on_timer_update()

    def on_screen_suspend(self) -> None:
        self.keyboard.answering.sight.follow()

    def on_screen_resume(self) -> None:
        self.mark_stale()

    def on_tab_bar_chosen(self, chosen: TabBar.Chosen) -> None:
        if chosen.index is None:
            self.flows.start("new")
        elif chosen.index < len(self.tabs):
            self.show_tab(self.tabs[chosen.index])
