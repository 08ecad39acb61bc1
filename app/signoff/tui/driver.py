"""Textual's driver for Linux and macOS, with our parser, a reader that sleeps while idle, and a safe hang-up."""

import contextlib
import os
import select
import signal
import sys
from typing import Any, TextIO, cast

from textual import constants
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from signoff.tui.input_parser import InputParser

# Textual asks kitty's protocol to encode every key. We ask only for those that are ambiguous, so that text from input
# methods and dead keys stays plain text.
_KITTY_KEYS_ON = "\x1b[<u\x1b[>5u"
_OTHER_KEYS_ON, _OTHER_KEYS_OFF = "\x1b[>4;2m", "\x1b[>4m"
_MOST_WAITING_EVENTS = 1000


class _Output:
    """Drops what is written after a hang-up. Otherwise Textual's writer dies, and its full queue blocks the app."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.fileno = file.fileno

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._file.flush()


class InputDriver(LinuxDriver):
    """When the terminal goes away the process gets SIGHUP, even where the system would send none."""

    def __init__(self, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        assert sys.__stderr__
        self._file = cast(Any, _Output(sys.__stderr__))
        self._stop_requested, self._request_stop = os.pipe()

    def start_application_mode(self) -> None:
        super().start_application_mode()  # type: ignore[no-untyped-call]
        if self._key_thread and self._key_thread.is_alive() and not constants.DISABLE_KITTY_KEY:
            self.write(_OTHER_KEYS_ON + _KITTY_KEYS_ON)

    def stop_application_mode(self) -> None:
        self.write(_OTHER_KEYS_OFF)
        super().stop_application_mode()

    def disable_input(self) -> None:
        os.write(self._request_stop, b".")
        super().disable_input()
        os.read(self._stop_requested, 1)

    def run_input_thread(self) -> None:
        parser = InputParser()
        while True:
            # Leave a flood in the terminal's own buffer until the app has caught up.
            behind = self._app.message_queue_size > _MOST_WAITING_EVENTS
            sources = [self._stop_requested] if behind else [self._stop_requested, self.fileno]
            ready, _, _ = select.select(sources, [], [], 0.01 if behind else parser.patience)
            if self._stop_requested in ready:
                return
            if behind:
                continue
            data = self._read() if ready else None
            if data == b"":
                os.kill(os.getpid(), signal.SIGHUP)
                return
            for message in parser.feed(data) if data else parser.expire():
                self.process_message(message)

    def _read(self) -> bytes | None:
        try:
            return os.read(self.fileno, 64 * 1024)
        except BlockingIOError:
            return None
        except OSError:
            return b""
