"""The main screen: the tab bar, one tab for each open session, and the status bar."""

import contextvars

from textual.app import ComposeResult
from textual.screen import Screen
from textual.timer import Timer

from signoff.core.guard import AnswerGuard
from signoff.core.status import Activity
from signoff.core.value import replace
from signoff.detach.entry import Entry
from signoff.session.open_sessions import OpenSessions
from signoff.session.session import Session
from signoff.session.status import activity_of, status_of
from signoff.tui.answering import Answering
from signoff.tui.attention import Attention
from signoff.tui.command_runner import CommandRunner
from signoff.tui.commands.agents import first_run
from signoff.tui.commands.clipboard import copy_text
from signoff.tui.commands.opening import new
from signoff.tui.detaching import Detaching
from signoff.tui.flows import Flows
from signoff.tui.focus import Focus
from signoff.tui.keyboard import Keyboard
from signoff.tui.keymap import Keymap
from signoff.tui.mention_sources import MentionSources
from signoff.tui.redraw import Redraw
from signoff.tui.sending import Sending
from signoff.tui.sight import Sight
from signoff.tui.submitting import Submitting
from signoff.tui.tab import Tab
from signoff.tui.tabs import Tabs
from signoff.tui.textual_private import paint_now_if_changed
from signoff.tui.trust_dialog import TrustDialog
from signoff.tui.user_terminal import UserTerminal
from signoff_widgets.markdown.preload import load_parsers
from signoff_widgets.status_bar import StatusBar
from signoff_widgets.tab_bar import TabBar
from signoff_widgets.too_small import TooSmall
from signoff_widgets.transcript.view import TranscriptView

_LIMIT_CHECKED_EVERY = 15
_PRELOAD_AFTER = 0.15
"""Seconds. Until then the rest of the agent's adapter is loading, which is more urgent."""


class MainScreen(Screen[None], inherit_bindings=False):
    """It makes the screen's parts and draws them. None of them knows it as more than a Textual screen."""

    DEFAULT_CSS = "MainScreen { overflow: hidden hidden; }"

    def __init__(self, sessions: OpenSessions, keymap: Keymap, terminal: UserTerminal, entry: Entry) -> None:
        super().__init__()
        services = sessions.services
        mentions = MentionSources(services.store, self)
        guard = AnswerGuard()

        def make_tab(session: Session) -> Tab:
            return Tab(session, services, keymap, mentions, self.redraw)

        self._keymap = keymap
        self._tab_bar = TabBar()
        self._status_bar = StatusBar()
        self._too_small = TooSmall(f"{keymap.label('deny')} denies, {keymap.label('stop')} stops.")
        self._attention = Attention(terminal, services.config.notify)
        self._trust_dialog: TrustDialog | None = None
        self._clock: Timer | None = None
        self._limit_clock: Timer | None = None
        self.redraw = Redraw(self._draw)
        self.tabs = Tabs(self, sessions, make_tab, self.redraw)
        self.sight = Sight(self, self.tabs, terminal, self._too_small, guard)
        self.flows = Flows(self, self.tabs, self.sight, self.redraw)
        self.answering = Answering(guard, self.sight, self.tabs, self.flows, keymap, terminal)
        self.detaching = Detaching(sessions, self.tabs, self.flows, terminal, self.redraw, entry)
        submitting = Submitting(self.flows, keymap, services)
        self.commands = CommandRunner(
            sessions, self.tabs, self.flows, self.answering, submitting, keymap, terminal, self.redraw, self.detaching
        )
        sending = Sending(self.commands, submitting, self.flows, keymap)
        self.keyboard = Keyboard(self, self.tabs, keymap, self.answering, self.commands, sending, self.redraw)
        self.tabs.on_open = self._begin_tab
        sessions.tell = lambda text: self.tabs.current.flash(text)

    def compose(self) -> ComposeResult:
        yield self._tab_bar
        yield from self.tabs.all
        yield self._status_bar
        yield self._too_small

    def on_mount(self) -> None:
        self.redraw.context = contextvars.copy_context()
        self.tabs.show(self.tabs.current)

    def begin(self, *, is_first_run: bool) -> None:
        """Does what can wait until the first frame is up."""
        for tab in self.tabs.all:
            self._begin_tab(tab)
        self.set_timer(_PRELOAD_AFTER, self._preload)
        if is_first_run:
            self.commands.start(first_run)
        elif not self.tabs.current.session.view.last_ending:  # a start ahead of the screen may have failed already
            self.tabs.current.session.start()

    def _begin_tab(self, tab: Tab) -> None:
        tab.look_up_branch(first=True)
        tab.side.begin()
        self.flows.start(tab.composer.load_history)  # as a flow, so that keys typed ahead wait for it

    def _preload(self) -> None:
        self.run_worker(load_parsers, description="load the parsers", thread=True)

    def _draw(self) -> None:
        if not self.is_running:
            return
        tab = self.tabs.current
        tab.draw(self.keyboard.leader)
        status = status_of(tab.session.view)
        if tab.side.column.is_column:
            status = replace(status, check=None)
        activities = {each: activity_of(each.session.view) for each in self.tabs.all}
        self._tab_bar.show([each.label(activities[each]) for each in self.tabs.all], self.tabs.all.index(tab))
        elsewhere = any(activity is Activity.WAITING for other, activity in activities.items() if other is not tab)
        self._status_bar.show(status, tab.branch, self._hint(status.activity, elsewhere))
        self._attention.follow(activities, tab, window_has_focus=self.app.app_focus)
        self.detaching.follow()
        self._follow_trust(tab)
        self.sight.follow()
        if status.rate_limit and not self._limit_clock:  # no event tells of its reset
            self._limit_clock = self.set_interval(_LIMIT_CHECKED_EVERY, self.redraw.now)
        elif self._limit_clock and not status.rate_limit:
            self._limit_clock.stop()
            self._limit_clock = None
        if status.ticking and not self._clock:
            self._clock = self.set_interval(1, self.redraw.now)
        elif self._clock and not status.ticking:
            self._clock.stop()
            self._clock = None
            tab.look_up_branch()

    def _follow_trust(self, tab: Tab) -> None:
        """Shows the trust dialog while the tab waits for it, but not over the shell, where the files can be read."""
        question = None if tab.focus_state.on is Focus.SHELL else tab.session.view.trust_question
        if self._trust_dialog and self._trust_dialog.question is not question:
            self._trust_dialog.dismiss(None)
            self._trust_dialog = None
        if question and not self._trust_dialog and self.app.screen is self:
            self._trust_dialog = TrustDialog(question, self.tabs, self.keyboard, self._keymap)
            self.app.push_screen(self._trust_dialog)

    def _hint(self, activity: Activity, card_elsewhere: bool) -> str:
        if self.tabs.current.focus_state.on is Focus.SHELL:
            name, text = "shell", "chat"
        elif card_elsewhere and activity is not Activity.WAITING:
            name, text = "next_card", "next card"
        elif self.tabs.current.composer.redirect:  # the first Esc only calls that off
            name, text = "help", "help"
        elif self.tabs.current.session.view.record.race and self.tabs.has_something_to_stop():
            name, text = "stop", "Stop all"
        elif activity is Activity.WORKING:
            name, text = "stop", "Stop"
        else:
            name, text = "help", "help"
        return f"{self.tabs.current.key_label(name)} {text}"

    def on_idle(self) -> None:
        # A typed key is drawn at once. Textual would hold it back for up to 1/60 s after each frame of a stream.
        if not self.app.message_queue_size:  # of keys that come in a burst, only the last
            paint_now_if_changed(self, self.tabs.current.editor)

    def on_screen_suspend(self) -> None:
        self.sight.follow()

    def on_screen_resume(self) -> None:
        self.redraw.soon()

    def on_tab_bar_chosen(self, chosen: TabBar.Chosen) -> None:
        if chosen.index is None:
            self.commands.start(new)
        elif chosen.index < len(self.tabs.all):
            self.tabs.show(self.tabs.all[chosen.index])

    def on_transcript_view_copy(self, copy: TranscriptView.Copy) -> None:
        self.commands.start(copy_text, copy.text)

    on_shell_pane_copy = on_transcript_view_copy
