"""Writes to a PTY without ever blocking. What the program does not take at once waits in a bounded queue."""

import asyncio
import contextlib
import errno
import fcntl
import os
import sys
import termios

from signoff.core.failure import SignoffError
from signoff.terminal.encoding import PASTE_END, PASTE_START

QUEUE_LIMIT = 11 * 1024 * 1024
"""The largest paste, and the keys typed after it."""
REPLY_LIMIT = 1 << 16
INTERRUPT = b"\x03"

_KERNEL_LINE = 4_000
"""A terminal that holds this much unread input takes no more, not even a Ctrl+C."""
_CHUNK = 1 << 16
_TIOCGPTPEER = 0x5441


class BoundedWriter:
    def __init__(self, fd: int) -> None:
        self.queue = bytearray()
        self._fd = fd
        self._loop = asyncio.get_running_loop()
        self._since_interrupt = 0

    def write(self, data: bytes) -> None:
        if data == INTERRUPT:
            self._discard()
        elif len(self.queue) + len(data) > QUEUE_LIMIT:
            raise SignoffError(
                "Nothing was sent to the shell.",
                f"More than {QUEUE_LIMIT >> 20} MB would be waiting for the program to read it.",
                "Ctrl+C discards what is waiting.",
            )
        waiting = bool(self.queue)
        self.queue += data
        self._since_interrupt += len(data)
        if not waiting:
            self._flush()

    def reply(self, data: bytes) -> None:
        """A program that asks and asks without reading gets no more answers."""
        if len(self.queue) < REPLY_LIMIT:
            self.write(data)

    def close(self) -> None:
        self.queue.clear()
        self._loop.remove_writer(self._fd)

    def _flush(self) -> None:
        try:
            del self.queue[: os.write(self._fd, self.queue[:_CHUNK])]
        except BlockingIOError:
            pass
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            self.queue.clear()  # the program has gone, which its owner is about to report
        if self.queue:
            self._loop.add_writer(self._fd, self._flush)
        else:
            self._loop.remove_writer(self._fd)

    def _discard(self) -> None:
        """Clear the way for Ctrl+C. A paste that is cut short is closed, or the program would wait for its end."""
        end = self.queue.find(PASTE_END)
        in_paste = end >= 0 and self.queue.find(PASTE_START, 0, end) < 0
        with contextlib.suppress(termios.error, OSError):  # the program has gone
            signals = termios.tcgetattr(self._fd)[3] & termios.ISIG
            if self.queue or (signals and self._since_interrupt >= _KERNEL_LINE):
                _drop_unread_input(self._fd)
        self.queue.clear()
        self._since_interrupt = 0
        if in_paste:
            self.write(PASTE_END)


def _drop_unread_input(master: int) -> None:
    if sys.platform != "linux":
        termios.tcflush(master, termios.TCIFLUSH)
        return
    # On Linux the master's input is the program's output, so this needs the other end.
    slave = fcntl.ioctl(master, _TIOCGPTPEER, os.O_RDWR | os.O_NOCTTY | os.O_CLOEXEC)
    try:
        termios.tcflush(slave, termios.TCIFLUSH)
    finally:
        os.close(slave)
