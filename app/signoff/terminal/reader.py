"""Reads a PTY at the pace of repaints.

After a frame's share of time the reader stops until it is resumed, and the kernel blocks the program meanwhile. It
holds one batch at most, so no queue can grow and no byte is dropped.
"""

import asyncio
import errno
import os
import time
from collections.abc import Callable

from signoff.terminal.emulator import Emulator

SMALLEST_BATCH, LARGEST_BATCH = 1 << 12, 1 << 16

_BUDGET = 0.008
"""Parsing counts by the clock, since keys wait for it. Reading, in short turns, counts only its CPU time."""
_LONGEST_PAUSE = 0.05
"""A repaint that never comes must not stop the program."""
_BATCH_TIME = 0.004
"""A batch is sized to parse in this long, since the effect of a Ctrl+C waits behind it. It may take as long to fill."""
_BUSY = 1_024
"""Less output than this, such as the echo of a key, is shown at once."""
_FLOOD_FRAME = 0.033
"""Painting a flood costs more than parsing it, so it is shown only this often, and when it ends."""
_MOST_LEFT_BEHIND = 1 << 18


class PacedReader:
    def __init__(self, fd: int, emulator: Emulator, on_output: Callable[[], None]) -> None:
        self._fd = fd
        self._emulator = emulator
        self._on_output = on_output
        self._loop = asyncio.get_running_loop()
        self._batch = b""
        self._batch_size = SMALLEST_BATCH
        self._flooding = False
        self._spent = self._shown_at = 0.0
        self._filling: asyncio.TimerHandle | None = None
        self._pause: asyncio.TimerHandle | None = None
        self._loop.add_reader(fd, self._on_readable)

    def next_frame(self, delay: float = 0) -> None:
        """The last output has been painted, or needs no painting: a new share of time begins after `delay`."""
        if self._pause:
            self._pause.cancel()
            self._pause = self._loop.call_later(delay, self._resume)
        elif not delay:
            self._spent = 0

    async def finish(self) -> None:
        """Parse what the program left behind. A job of its that still writes cannot keep us here."""
        self.close()
        self._fill(_MOST_LEFT_BEHIND)
        while self._batch:
            self._batch = self._emulator.feed(self._batch, time.monotonic() + _BUDGET)
            await asyncio.sleep(0)

    def close(self) -> None:
        self._loop.remove_reader(self._fd)
        for timer in (self._filling, self._pause):
            if timer:
                timer.cancel()
        self._filling = self._pause = None

    def _resume(self) -> None:
        self._pause = None
        self._spent = 0
        self._loop.add_reader(self._fd, self._on_readable)
        if self._batch:
            self._parse()

    def _on_readable(self) -> None:
        started = time.thread_time()
        self._fill(self._batch_size)
        self._spent += time.thread_time() - started
        self._flooding = self._flooding or len(self._batch) >= _BUSY
        if self._batch and (len(self._batch) >= self._batch_size or not self._flooding):
            self._parse()
        elif self._batch and not self._filling:
            # A read gives 4 KB at most, and the larger the batch, the more of its lines can be skipped.
            self._filling = self._loop.call_later(_BATCH_TIME, self._parse)

    def _parse(self) -> None:
        if self._filling:
            self._filling.cancel()
            self._filling = None
        started, used, size = time.monotonic(), time.thread_time(), len(self._batch)
        self._batch = self._emulator.feed(self._batch, started + max(_BUDGET - self._spent, _BATCH_TIME / 2))
        self._spent += time.monotonic() - started
        self._flooding = size >= _BUSY
        if self._flooding:
            speed = (size - len(self._batch)) / max(time.thread_time() - used, 1e-6)
            self._batch_size = max(SMALLEST_BATCH, min(int(speed * _BATCH_TIME), LARGEST_BATCH))
        if self._spent >= _BUDGET or self._batch:
            self._loop.remove_reader(self._fd)
            self._pause = self._loop.call_later(_LONGEST_PAUSE, self._resume)
        elif self._flooding and self._loop.time() < self._shown_at + _FLOOD_FRAME:
            self._filling = self._loop.call_later(_BATCH_TIME, self._parse)
            return
        self._shown_at = self._loop.time()
        self._on_output()

    def _fill(self, size: int) -> None:
        while len(self._batch) < size:
            try:
                chunk = os.read(self._fd, size - len(self._batch))
            except BlockingIOError:
                return
            except OSError as error:
                if error.errno != errno.EIO:  # how Linux says that nobody has the other end open
                    raise
                chunk = b""
            if not chunk:
                self._loop.remove_reader(self._fd)
                return
            self._batch += chunk
