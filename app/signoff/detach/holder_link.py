"""The app's end of its link to the holder."""

import asyncio
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from signoff.core.failure import SignoffError
from signoff.core.value import Value
from signoff.detach.registry import Running
from signoff.detach.wire import Kind, Link

_MOST_MARKS = 16


class NewTerminal(Value):
    variables: Mapping[str, str]
    encoding: str
    token: str
    session: str | None
    """The one that it asks to see."""

    def let_through(self) -> None:
        """Until this is called, the holder discards the app's output and the terminal's keys."""
        with suppress(OSError):  # the holder has gone
            os.write(2, self.token.encode())


class HolderLink:
    def __init__(self, link: Link) -> None:
        self.on_attached: Callable[[NewTerminal], None] = NewTerminal.let_through
        self.on_detached: Callable[[bool], None] = lambda by_hang_up: None
        self.on_behind: Callable[[bool], None] = lambda is_behind: None
        self.is_detached = False
        self._link = link
        self._marks: dict[int, Callable[[], None]] = {}
        self._last_mark = 0
        self._listening: asyncio.Future[str | None] | None = None
        self._loop = asyncio.get_running_loop()
        self.hear_in_this_context()

    @property
    def is_gone(self) -> bool:
        return not self._link.is_open

    def hear_in_this_context(self) -> None:
        """The callbacks run with the caller's context variables, in which Textual finds its app."""
        if self._link.is_open:
            self._loop.add_reader(self._link.fileno(), self._read)

    def after_output(self, callback: Callable[[], None]) -> None:
        """Once a terminal has taken all that is in the PTY now. Never if it does not, or many later ones are due."""
        self._last_mark += 1
        self._marks[self._last_mark] = callback
        self._marks.pop(self._last_mark - _MOST_MARKS, None)
        self._send(Kind.MARK, self._last_mark)

    async def listen(self, folder: str) -> None:
        if not self._listening:
            self._listening = self._loop.create_future()
            self._send(Kind.LISTEN, folder)
        if trouble := await asyncio.shield(self._listening):
            self._listening = None
            remedy = "The data folder must be on a file system that can hold a socket."
            raise SignoffError("signoff cannot detach", f"No socket could be made in {folder}: {trouble}.", remedy)

    def stay_on_hang_up(self) -> None:
        self._send(Kind.STAY)

    def detach(self, words: str) -> None:
        self._send(Kind.END, (0, words))

    def move_client_to(self, running: Running) -> None:
        """Takes effect when this signoff detaches or quits."""
        self._send(Kind.MOVE, (running.folder, running.id))

    def release_terminal(self) -> None:
        self._send(Kind.RELEASE)

    def _send(self, kind: Kind, value: object = None) -> None:
        self._link.send(kind, value)
        self._flush()

    def _flush(self) -> None:
        if self._link.unsent:
            self._link.flush()
            self._loop.add_writer(self._link.fileno(), self._flush)
        else:
            self._loop.remove_writer(self._link.fileno())

    def _read(self) -> None:
        for kind, value in self._link.receive():
            self._hear(kind, value)
        if not self._link.is_open:  # the PTY has gone with the holder, which the app hears as a hang-up
            self._loop.remove_reader(self._link.fileno())

    def _hear(self, kind: int, value: Any) -> None:
        match kind:
            case Kind.MARK if callback := self._marks.pop(value, None):
                callback()
            case Kind.LISTEN if self._listening:
                self._listening.set_result(value)
            case Kind.ATTACHED:
                self.is_detached = False
                self.on_attached(
                    NewTerminal(value["variables"], value["encoding"], value["token"], value.get("session"))
                )
            case Kind.DETACHED:
                self.is_detached = True
                self.on_detached(value)
            case Kind.BEHIND:
                self.on_behind(value)
