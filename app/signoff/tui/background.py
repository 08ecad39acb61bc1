"""Asks the terminal whether its background is dark or light, and again whenever that may have changed.

Each query is followed by one for the device attributes, which every terminal answers, and answers in order. So we know
when no reply is on its way any more, and the terminal can go to a program that would take a reply for typed text.
"""

import asyncio
import threading
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from time import monotonic

from textual.events import AppFocus
from textual.message import Message

from signoff.tui.terminal_reports import BackgroundReported, ColoursChanged, QueryEnded

_QUERY = "\x1b]11;?\x1b\\\x1b[c"
_REPORT_CHANGES_ON, _REPORT_CHANGES_OFF = "\x1b[?2031h", "\x1b[?2031l"
_REPLY_SECONDS = 2.0
"""A later reply still counts, but nothing waits for it."""


class Background:
    """`hear` and `is_awaited` are for the thread that reads the terminal."""

    def __init__(self, theme: str, *, is_followed: bool) -> None:
        self.theme = theme
        """The one that suits the last reply. Until there is one, a guess."""
        self.is_followed = is_followed
        self.on_change: Callable[[], None] = lambda: None
        self._write: Callable[[str], None] | None = None
        self._on_loop: Callable[..., object] = lambda *_: None
        self._has_answered = False
        self._open_queries = 0
        self._deadline = 0.0
        self._counting = threading.Condition()

    @property
    def is_awaited(self) -> bool:
        return self._open_queries > 0 and monotonic() < self._deadline

    def begin(self, write: Callable[[str], None]) -> None:
        """The terminal has become ours. It may be another one than before."""
        self._on_loop = partial(asyncio.get_running_loop().call_soon_threadsafe, context=copy_context())
        self._write, self._has_answered, self._open_queries = write, False, 0
        if self.is_followed:
            write(_REPORT_CHANGES_ON)
            self._ask()

    def stop_asking(self) -> None:
        """The terminal is about to go to another program."""
        if self._write and self.is_followed:
            self._write(_REPORT_CHANGES_OFF)
        self._write = None

    def wait_for_replies(self) -> None:
        with self._counting:
            self._counting.wait_for(lambda: not self._open_queries, self._deadline - monotonic())

    def follow(self, follows: bool) -> None:
        if self._write and follows != self.is_followed:
            self._write(_REPORT_CHANGES_ON if follows else _REPORT_CHANGES_OFF)
        self.is_followed = follows
        self._ask()

    def hear(self, message: Message) -> bool:
        """True if the message is of no use to the app."""
        match message:
            case BackgroundReported():
                self._has_answered = True
                self._on_loop(self._take, "dark" if message.is_dark else "light")
            case QueryEnded():
                with self._counting:
                    self._open_queries = max(0, self._open_queries - 1)
                    self._counting.notify_all()
            case ColoursChanged():  # its own word for dark or light can be the desktop's, and not the terminal's
                self._on_loop(self._ask)
            case _:
                if isinstance(message, AppFocus) and self._has_answered:  # most terminals report no change
                    self._on_loop(self._ask)
                return False
        return True

    def _ask(self) -> None:
        if self._write and self.is_followed:
            with self._counting:
                self._open_queries = self._open_queries * self.is_awaited + 1
                self._deadline = monotonic() + _REPLY_SECONDS
            self._write(_QUERY)

    def _take(self, theme: str) -> None:
        if theme != self.theme:
            self.theme = theme
            self.on_change()
