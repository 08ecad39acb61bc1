"""Signals as one more source for a `select` loop."""

import os
import signal
from collections.abc import Iterable
from contextlib import suppress

PASSED_ON = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGTSTP)
"""What the client and the holder hand to the app."""


class Signals:
    def __init__(self, numbers: Iterable[int]) -> None:
        self._woken, wake = os.pipe()
        for descriptor in (self._woken, wake):
            os.set_blocking(descriptor, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        self.has_any = False
        for number in numbers:
            signal.signal(number, self._note)

    def fileno(self) -> int:
        return self._woken

    def take(self) -> bytes:
        """The numbers of those that have arrived."""
        self.has_any = False
        with suppress(BlockingIOError):
            return os.read(self._woken, 4096)
        return b""

    def _note(self, *_: object) -> None:
        self.has_any = True
