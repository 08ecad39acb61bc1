"""The holder's account of one client: what it has typed, and how much of the output its terminal has taken."""

import os
from collections import deque
from contextlib import suppress

from signoff.detach.terminal import Rescue
from signoff.detach.wire import INPUT_WINDOW, Kind, Link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BEHIND = 128 * 1024
"""Bytes on their way to the terminal, from which on the app is asked to skip frames."""
_MOST_BEHIND = 4 * 1024 * 1024
"""From here on output is dropped. Only a program that does not skip frames gets so far, such as the user's editor."""
_MOST_MARKS = 16


class Attachment:
    def __init__(self, link: Link, description: "dict[str, Any]") -> None:
        self.link = link
        self.description = description
        self.rescue = Rescue(description)
        self.input = bytearray()
        self.is_behind = False
        self._passed = 0
        self._sent = self._taken = 0
        self._marks: deque[tuple[int, int]] = deque(maxlen=_MOST_MARKS)
        self._has_dropped = False
        self._token = self._before_token = b""

    def start_anew(self) -> str:
        """Input and output are discarded until the app writes the token that this returns, ahead of a new picture."""
        self._has_dropped = False
        self._send(self.rescue.screen.reset())  # some modes are a stack, and the app is about to set them all
        self._token, self._before_token = os.urandom(16).hex().encode(), b""
        self._marks.clear()
        self._forget_input(len(self.input))
        return self._token.decode()

    def add_input(self, keys: bytes) -> None:
        self.input += keys
        if self._token:
            self._forget_input(len(self.input))

    def pass_input(self, master: int) -> None:
        """In one write, so that keys which came together are read together: the guard goes by that."""
        with suppress(OSError):  # the PTY is full, or the app has just ended
            self._forget_input(os.write(master, self.input))

    def show(self, output: bytes) -> None:
        if self._token:
            before, found, output = (self._before_token + output).partition(self._token)
            self._before_token = before[-len(self._token) :]
            self._token = b"" if found else self._token
        self._has_dropped |= self._sent - self._taken > _MOST_BEHIND
        if not self._has_dropped:
            self._send(output)

    def note_taken(self, count: int) -> None:
        self._taken += count
        self.is_behind &= self._taken < self._sent

    @property
    def needs_new_picture(self) -> bool:
        return self._has_dropped and not self.is_behind

    def mark(self, number: int) -> None:
        """A mark behind output that was dropped is never reached."""
        if not (self._token or self._has_dropped):
            self._marks.append((self._sent, number))

    def marks_reached(self) -> list[int]:
        reached = []
        while self._marks and self._marks[0][0] <= self._taken:
            reached.append(self._marks.popleft()[1])
        return reached

    def _send(self, output: bytes) -> None:
        if output:
            self.link.send(Kind.DATA, output)
            self.rescue.screen.follow(output)
            self._sent += len(output)
            self.is_behind |= self._sent - self._taken > _BEHIND

    def _forget_input(self, count: int) -> None:
        del self.input[:count]
        self._passed += count
        if self._passed >= INPUT_WINDOW // 4:
            self.link.send(Kind.TAKEN, self._passed)
            self._passed = 0
