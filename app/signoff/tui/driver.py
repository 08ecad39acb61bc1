"""Textual's driver for Linux and macOS, with our parser, a reader that sleeps while idle, and a safe hang-up."""

import asyncio
import contextlib
import locale
import os
import select
import signal
import sys
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from typing import Any, TextIO

from textual import constants
from textual.app import App

from signoff.core.text import set_undrawable
from signoff.tui.background import Background
from signoff.tui.input_parser import InputParser
from signoff.tui.terminal_limits import InputRecoder, Limits, limits_of
from signoff.tui.textual_private import BaseDriver

# Textual asks kitty's protocol to encode every key. We ask only for those that are ambiguous, so that text from input
# methods and dead keys stays plain text.
_KITTY_KEYS_ON = "\x1b[<u\x1b[>5u"
_OTHER_KEYS_ON, _OTHER_KEYS_OFF = "\x1b[>4;2m", "\x1b[>4m"
_MOST_WAITING_EVENTS = 1000


class _Mark(str):
    """An empty text, which takes its turn in the writer's queue to tell when all before it has been written."""

    reached: Callable[[], object]


class _Output:
    """Drops what is written after a hang-up. Otherwise Textual's writer dies, and its full queue blocks the app."""

    def __init__(self, file: TextIO, limits: Callable[[], Limits]) -> None:
        self._limits = limits
        self.fileno = file.fileno

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            if isinstance(text, _Mark):
                text.reached()
            else:
                limits = self._limits()
                rest = memoryview(limits.fitted(text).encode(limits.encoding, "replace"))
                while rest:
                    rest = rest[os.write(self.fileno(), rest) :]

    def flush(self) -> None:
        """Nothing is buffered: a signal's handler may write in the middle of a write, which a buffer refuses."""


class InputDriver(BaseDriver):
    """When the terminal goes away the process gets SIGHUP, even where the system would send none."""

    def __init__(
        self, app: App[Any], background: Background | None = None, *, is_held: bool = False, **options: Any
    ) -> None:
        super().__init__(app, **options)
        assert sys.__stderr__
        self.set_limits(limits_of(os.environ, locale.getencoding()))
        self._output = _Output(sys.__stderr__, lambda: self.limits)
        self.write_to(self._output)
        self._is_held = is_held
        self._receiver = app
        self._background = background or Background("dark", is_followed=False)
        self._stop_requested, self._request_stop = os.pipe()
        self.takeovers = 0
        """How often the terminal has become ours. Each time, nothing that we drew before is on it."""

    def set_limits(self, limits: Limits) -> None:
        self.limits = limits
        set_undrawable(None if limits.encoding == "utf-8" else limits.lacks)

    def write(self, data: str) -> None:
        # A holder always drains the PTY. Only a terminal that may stall is worth waking Textual's writer thread for.
        if self._is_held and self.is_writing:
            self._output.write(data)
        else:
            super().write(data)

    def after_output(self, callback: Callable[[], None]) -> None:
        """Calls `callback`, on the loop, once the terminal has taken all that was written so far."""
        mark = _Mark()
        mark.reached = partial(asyncio.get_running_loop().call_soon_threadsafe, callback, context=copy_context())
        self.write(mark)

    def start_application_mode(self) -> None:
        self.takeovers += 1
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self.has_terminal = self.is_reading
        if self.has_terminal and not constants.DISABLE_KITTY_KEY:
            self.write(_OTHER_KEYS_ON + _KITTY_KEYS_ON)
        if self.has_terminal:
            self._background.begin(self.write)

    def take_again(self, in_between: Callable[[], None]) -> None:
        """For a new terminal: drops pending input and the parser's state, and sends every mode again.

        The PTY stays raw throughout, or a Ctrl+C would become a signal.
        """
        line_modes = self.attrs_before
        self.disable_input()
        self.close()
        in_between()
        self.start_application_mode()
        self.attrs_before = line_modes

    def stop_application_mode(self) -> None:
        self.has_terminal = False
        self._background.stop_asking()
        if self.is_reading:
            self._background.wait_for_replies()
        self.write(_OTHER_KEYS_OFF)
        super().stop_application_mode()

    def disable_input(self) -> None:
        os.write(self._request_stop, b".")
        super().disable_input()
        os.read(self._stop_requested, 1)

    def run_input_thread(self) -> None:
        parser, recoder = InputParser(), InputRecoder(self.limits.encoding)
        while True:
            # Leave a flood in the terminal's own buffer until the app has caught up.
            behind = self._receiver.message_queue_size > _MOST_WAITING_EVENTS
            sources = [self._stop_requested] if behind else [self._stop_requested, self.fileno]
            ready, _, _ = select.select(sources, [], [], 0.01 if behind else parser.flush_after)
            if self._stop_requested in ready:
                return
            if behind:
                continue
            data = self._read() if ready else None
            if data == b"":
                os.kill(os.getpid(), signal.SIGHUP)
                return
            parser.awaits_reply = self._background.is_awaited
            for message in parser.feed(recoder.recode(data)) if data else parser.expire():
                if not self._background.hear(message):
                    self.process_message(message)

    def _read(self) -> bytes | None:
        try:
            return os.read(self.fileno, 64 * 1024)
        except BlockingIOError:
            return None
        except OSError:
            return b""
