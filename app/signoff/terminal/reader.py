"""Reads a PTY at the pace of repaints.

After a frame's share of time the reader stops until it is resumed, and the kernel blocks the program meanwhile. It
never reads while it holds bytes that are not parsed yet, so no queue can grow and no byte is dropped.
"""

import asyncio
import errno
import os
import select
import time
from collections.abc import Callable

from signoff.terminal.emulator import Emulator

LARGEST_BATCH = 1 << 16

_BUDGET = 0.008
_LONGEST_PAUSE = 0.05
"""A repaint that never comes must not stop the program."""
_SMALL_BATCH = 1 << 13
"""Unless lines are being skipped: what has been read must be parsed before the effect of a Ctrl+C can show."""
_BUSY_READ = 1_024
_REFILL = 0.001


class PacedReader:
    def __init__(self, fd: int, emulator: Emulator, on_output: Callable[[], None]) -> None:
        self.backlog = b""
        self._fd = fd
        self._emulator = emulator
        self._on_output = on_output
        self._loop = asyncio.get_running_loop()
        self._batch = _SMALL_BATCH
        self._spent = 0.0
        self._pause: asyncio.TimerHandle | None = None
        self._loop.add_reader(fd, self._work)

    def next_frame(self, delay: float = 0) -> None:
        """The last output has been painted, or needs no painting: a new share of time begins after `delay`."""
        if self._pause:
            self._pause.cancel()
            self._pause = self._loop.call_later(delay, self._resume)
        elif not delay:
            self._spent = 0

    async def finish(self) -> None:
        """Parse what the program left behind. A job of its that still holds the terminal cannot keep us here."""
        for _ in range(LARGEST_BATCH // _SMALL_BATCH * 4):
            self.close()
            self.backlog = self.backlog or self._read(_SMALL_BATCH, until=0)
            if not self.backlog:
                break
            while self.backlog:
                self.backlog = self._emulator.feed(self.backlog, time.monotonic() + _BUDGET)
                await asyncio.sleep(0)

    def close(self) -> None:
        self._loop.remove_reader(self._fd)
        if self._pause:
            self._pause.cancel()
            self._pause = None

    def _resume(self) -> None:
        self._pause = None
        self._spent = 0
        self._loop.add_reader(self._fd, self._work)
        if self.backlog:
            self._work()

    def _work(self) -> None:
        started = time.monotonic()
        deadline = started + _BUDGET - self._spent
        while batch := self.backlog or self._read(self._batch, deadline):
            skipped = self._emulator.fast_forward.skipped
            self.backlog = self._emulator.feed(batch, deadline)
            self._batch = LARGEST_BATCH if self._emulator.fast_forward.skipped > skipped else _SMALL_BATCH
            if len(batch) < _BUSY_READ or time.monotonic() >= deadline:
                break
        self._spent += time.monotonic() - started
        if self._spent >= _BUDGET or self.backlog:
            self._loop.remove_reader(self._fd)
            self._pause = self._loop.call_later(_LONGEST_PAUSE, self._resume)
        self._on_output()

    def _read(self, wanted: int, until: float) -> bytes:
        """A read gives 4 KB at most. In a flood it pays to wait a moment for more, since more lines can be skipped."""
        data = bytearray()
        while len(data) < wanted:
            try:
                chunk = os.read(self._fd, wanted - len(data))
            except BlockingIOError:
                if (
                    len(data) >= _BUSY_READ
                    and time.monotonic() < until
                    and select.select([self._fd], [], [], _REFILL)[0]
                ):
                    continue
                break
            except OSError as error:
                if error.errno != errno.EIO:  # how Linux says that nobody has the other end open
                    raise
                chunk = b""
            if not chunk:
                self._loop.remove_reader(self._fd)
                break
            data += chunk
        return bytes(data)
