"""Runs a command's handler, with each of its parameters supplied by name."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from textual.events import Key

from signoff.core.component import Component
from signoff.session.open_sessions import OpenSessions
from signoff.session.session import Session
from signoff.tui.answering import Answering
from signoff.tui.command import Command
from signoff.tui.detaching import Detaching
from signoff.tui.flows import Flows
from signoff.tui.keymap import Keymap
from signoff.tui.redraw import Redraw
from signoff.tui.submitting import Submitting
from signoff.tui.tab import Tab
from signoff.tui.tabs import Tabs
from signoff.tui.user_terminal import UserTerminal


class CommandRunner(Component):
    _sessions: OpenSessions
    _tabs: Tabs
    _flows: Flows
    _answering: Answering
    _submitting: Submitting
    _keymap: Keymap
    _terminal: UserTerminal
    _redraw: Redraw
    _detaching: Detaching

    def supplies(self, tab: Tab, argument: str = "", key: Key | None = None) -> dict[str, object]:
        """The parameters that a handler may have."""
        return {
            # How it was called
            "argument": argument,  # str: what was typed after the slash name
            "key": key,  # Key: only for a command that nothing but a key can run
            # The tab in which it was called
            "session": tab.session,  # Session
            "flash": tab.flash,  # Flash: shows a passing message
            "composer": tab.composer,  # Composer: the prompt
            "transcript": tab.transcript,  # TranscriptView
            "card": tab.card,  # CardView
            "focus": tab.focus_state,  # TabFocus
            "shell": tab.shell,  # ShellDock
            # The whole app
            "flows": self._flows,  # Flows: shows dialogs
            "run": partial(self._call, tab),  # Run: calls another handler
            "run_in": self._call_in,  # RunIn: the same, in another tab
            "tabs": self._tabs,  # Tabs
            "sessions": self._sessions,  # OpenSessions
            "services": self._sessions.services,  # Services: the config, the store and the agents
            "keymap": self._keymap,  # Keymap
            "answering": self._answering,  # Answering: answers a card under its guard
            "submitting": self._submitting,  # Submitting: sends a tab's draft
            "terminal": self._terminal,  # UserTerminal
            "detaching": self._detaching,  # Detaching
            "app": tab.app,  # App
        }

    async def run(self, command: Command, argument: str = "", key: Key | None = None) -> None:
        """Returns when the command has ended or waits for the user, so that later keys find its dialog open."""
        if inspect.iscoroutinefunction(command.handler) and not command.holds_keys:
            self.start(command.handler, argument)
            await self._flows.settle()
        else:
            await self._call(self._tabs.current, command.handler, argument, key)
        self._redraw.soon()

    def start(self, handler: Callable[..., object], argument: str = "") -> None:
        """Runs any handler as a flow of its own, in the current tab."""
        self._flows.start(partial(self._call, self._tabs.current, handler, argument))

    async def _call_in(self, session: Session, handler: Callable[..., object], argument: str = "") -> Any:
        tab = self._tabs.find(session.id)
        assert tab
        return await self._call(tab, handler, argument)

    async def _call(self, tab: Tab, handler: Callable[..., object], argument: str = "", key: Key | None = None) -> Any:
        supplies = self.supplies(tab, argument, key)
        result = handler(**{name: supplies[name] for name in inspect.signature(handler).parameters})
        return await result if inspect.iscoroutine(result) else result
