"""Reads a PTY in short steps, and says when its output is worth painting.

After a long step the reader rests, so that keys get their turn, and the kernel blocks the program meanwhile. It holds
one batch at most, so no queue can grow and no byte is dropped.
"""

import asyncio
import errno
import os
import time
from collections.abc import Callable

from signoff.terminal.emulator import Emulator

SMALLEST_BATCH, LARGEST_BATCH = 1 << 12, 1 << 18

_READS = 16
"""In one step. A program that writes in small pieces has more ready after each read, however quick that was."""
_LAST_READS = 256
_LONGEST_READ = 1 << 14
_BATCH_TIME = 0.004
"""A batch is sized to parse in this long, since the effect of a Ctrl+C waits behind it. It may take as long to fill."""
_LONGEST_PARSE = 0.008
_SHORT_STEP = 0.003
"""A key passes the event loop several times. Steps of up to this may come between all of those."""
_LONGEST_REST = 0.008
_BUSY = 1_024
"""Less output than this, such as the echo of a key, is parsed at once."""
_FRAME, _FLOOD_FRAME = 0.008, 0.033
"""The least time between paintings. That of a flood costs more than parsing it."""


class PacedReader:
    def __init__(self, fd: int, emulator: Emulator, on_output: Callable[[], None]) -> None:
        self._fd = fd
        self._emulator = emulator
        self._on_output = on_output
        self._loop = asyncio.get_running_loop()
        self._batch = bytearray()
        self._batch_size = SMALLEST_BATCH
        self._flooding = self._is_shown = False
        self._shown_at = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._loop.add_reader(fd, self._on_readable)

    async def finish(self) -> None:
        """Parse what the program left behind. A job of its that still writes cannot keep us here."""
        self.close()
        self._fill(len(self._batch) + LARGEST_BATCH, _LAST_READS)
        while self._batch:
            self._parse()
            await asyncio.sleep(0)

    def close(self) -> None:
        self._loop.remove_reader(self._fd)
        self._cancel_timer()

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _resume(self) -> None:
        self._timer = None
        self._loop.add_reader(self._fd, self._on_readable)
        if len(self._batch) >= _BUSY:
            self._step()
        else:
            self._timer = self._loop.call_later(_BATCH_TIME, self._step)

    def _on_readable(self) -> None:
        self._fill(self._batch_size, _READS)
        self._flooding = self._flooding or len(self._batch) >= _BUSY
        if self._batch and (len(self._batch) >= self._batch_size or not self._flooding):
            self._step()
        elif self._batch and not self._timer:
            # A read gives 4 KB at most, and the larger the batch, the more of its lines can be skipped.
            self._timer = self._loop.call_later(_BATCH_TIME, self._step)

    def _step(self) -> None:
        self._cancel_timer()
        started = time.monotonic()
        self._flooding = len(self._batch) >= _BUSY
        if self._batch:
            self._parse()
        if not self._is_shown and time.monotonic() >= self._shown_at + (_FLOOD_FRAME if self._flooding else _FRAME):
            self._on_output()
            self._is_shown, self._shown_at = True, time.monotonic()
        if (spent := time.monotonic() - started) > _SHORT_STEP or self._batch:
            self._loop.remove_reader(self._fd)
            self._timer = self._loop.call_later(min(spent / 2, _LONGEST_REST), self._resume)
        elif not self._is_shown:
            self._timer = self._loop.call_later(_BATCH_TIME, self._step)

    def _parse(self) -> None:
        used, size = time.thread_time(), len(self._batch)
        self._batch = bytearray(self._emulator.feed(bytes(self._batch), time.monotonic() + _LONGEST_PARSE))
        self._is_shown = False
        if size >= _BUSY:
            speed = (size - len(self._batch)) / max(time.thread_time() - used, 1e-6)
            self._batch_size = max(SMALLEST_BATCH, min(int(speed * _BATCH_TIME), LARGEST_BATCH))

    def _fill(self, size: int, reads: int) -> None:
        for _ in range(reads):
            if len(self._batch) >= size:
                return
            try:
                chunk = os.read(self._fd, min(size - len(self._batch), _LONGEST_READ))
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
