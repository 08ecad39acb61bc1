"""The process that the user started. It copies bytes between the terminal and a holder, and ends as the app does.

It never blocks on either side, so Esc and signals get through while the terminal takes no output.
"""

import os
import select
import signal
import time
from contextlib import suppress

from signoff.detach.registry import connect
from signoff.detach.signals import PASSED_ON, Signals
from signoff.detach.terminal import ScreenModes, Terminal
from signoff.detach.wire import INPUT_WINDOW, READ_SIZE, Kind, Link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_READER_TIMEOUT = 0.25
"""Seconds that a stalled terminal gets for the last output, once a signal has told us to end."""
_LOST = (
    "signoff: The process that held the screen has gone, so signoff is ending. Your sessions and drafts are kept.\n"
    "To go on: signoff -c"
)


class Client:
    def __init__(self, terminal: Terminal, link: Link) -> None:
        """`link` leads to the holder that was just started for this terminal."""
        self._terminal = terminal
        self._link = link
        self._screen = ScreenModes()
        self._signals = Signals((*PASSED_ON, signal.SIGWINCH, signal.SIGCONT))
        self._output = bytearray()
        self._input_ahead = 0
        self._is_told_to_end = False
        self._has_hung_up = False
        self._is_released = False
        self._is_suspended = False
        self._next: tuple[str, str | None] | None = None
        """The folder of the signoff to attach to after this one, and the session to show."""
        self._ending: tuple[int, str] | None = None

    def run(self) -> int:
        try:
            self._terminal.take()
            self._link.send(Kind.RESIZE, self._terminal.size)  # it may have changed before we could hear of it
            status = self._relay()
            while self._next and status == 0 and not self._is_told_to_end:
                status = self._attach(*self._next)
        finally:
            self._terminal.give_back()
        if status < 0:
            with suppress(OSError):  # SIGKILL has no handler to reset
                signal.signal(-status, signal.SIG_DFL)
            signal.raise_signal(-status)
        return status if status >= 0 else 128 - status

    def _attach(self, folder: str, session: str | None) -> int:
        self._next = self._ending = None
        self._input_ahead, self._is_released = 0, False
        try:
            self._link = connect(folder)
        except OSError as error:
            self._say(f"signoff: Could not attach\n{error.strerror}.\nsignoff sessions shows what still runs.")
            return 1
        self._terminal.take()
        self._introduce(session)
        return self._relay()

    def _relay(self) -> int:
        while not self._ending:
            self._step()
        self._link.close()
        self._write_all()
        self._leave_screen()
        status, words = self._ending
        self._say(words)
        return status

    def _introduce(self, session: str | None = None) -> None:
        self._terminal.discard_input()
        self._link.send(Kind.ATTACH, self._terminal.describe() | {"session": session})

    def _step(self) -> None:
        link, terminal = self._link, self._terminal
        takes_keys = terminal.is_raw and not self._has_hung_up and self._input_ahead < INPUT_WINDOW
        sources: list[Any] = [link, self._signals, *[terminal.input] * takes_keys]
        sinks: list[Any] = [link] * bool(link.unsent) + [terminal.output] * bool(self._output)
        readable, writable, _ = select.select(sources, sinks, [])
        keys = self._read() if terminal.input in readable else b""
        # Ahead of the keys: those that come after a suspension were not typed at the card that was shown before it.
        if self._signals.has_any or self._signals in readable:
            continued = signal.SIGCONT in self._pass_on_signals()
            if continued and not (self._is_told_to_end or self._is_released):
                self._continue()
        if keys:
            self._input_ahead += len(keys)
            link.send(Kind.DATA, keys)
        if link in writable:
            link.flush()
        if link in readable:
            for kind, value in link.receive():
                self._hear(kind, value)
            if not (link.is_open or self._ending):
                self._ending = 1, _LOST
        if self._output and (written := self._write()):
            link.send(Kind.TAKEN, written)

    def _hear(self, kind: int, value: "Any") -> None:
        match kind:
            case Kind.DATA if self._is_suspended:  # it is ending in the background, and the shell has the terminal
                self._link.send(Kind.TAKEN, len(value))
            case Kind.DATA:
                self._output += value
                self._screen.follow(value)
            case Kind.TAKEN:
                self._input_ahead -= value
            case Kind.SUSPEND if not self._is_told_to_end:
                self._link.send(Kind.TAKEN, len(self._output))
                self._write_all()
                self._leave_screen()
                self._is_suspended = True
                if not self._is_told_to_end:
                    os.kill(os.getpid(), signal.SIGSTOP)
            case Kind.RELEASE:  # what is typed from now on is for the user's shell
                self._is_released = True
                self._terminal.give_back()
            case Kind.MOVE:
                self._next = value[0], value[1]
            case Kind.END:
                self._ending = value[0], value[1]

    def _pass_on_signals(self) -> bytes:
        numbers = self._signals.take()
        for number in numbers:
            if number == signal.SIGWINCH:
                self._link.send(Kind.RESIZE, self._terminal.size)
            elif number != signal.SIGCONT:
                self._is_told_to_end |= number in (signal.SIGHUP, signal.SIGTERM)
                self._link.send(Kind.SIGNAL, number)
        return numbers

    def _continue(self) -> None:
        if self._terminal.is_in_background:
            self._terminal.is_raw = False
            os.kill(os.getpid(), signal.SIGSTOP)
            return
        self._terminal.take()
        if self._is_suspended:
            self._is_suspended = False
            self._link.send(Kind.RESIZE, self._terminal.size)
            self._link.send(Kind.CONTINUE)
        else:
            self._introduce()  # SIGSTOP stopped this process alone, and the shell has had the terminal since

    def _read(self) -> bytes:
        try:
            keys = os.read(self._terminal.input, READ_SIZE)
        except BlockingIOError:
            return b""
        except OSError:
            keys = b""
        if not keys:  # the system sends no SIGHUP to a process that its shell has disowned
            self._has_hung_up = True
            signal.raise_signal(signal.SIGHUP)
        return keys

    def _write(self) -> int:
        """How much the terminal took. After a hang-up the output is dropped, and does not count as shown."""
        try:
            written = os.write(self._terminal.output, self._output)
        except BlockingIOError:
            return 0
        except OSError:
            self._output.clear()
            return 0
        del self._output[:written]
        return written

    def _write_all(self) -> None:
        deadline = time.monotonic() + _READER_TIMEOUT
        while self._output:
            left = max(0.0, deadline - time.monotonic()) if self._is_told_to_end else None
            if select.select([self._signals], [self._terminal.output], [], left)[1]:
                self._write()
            elif self._is_told_to_end and not left:
                self._output.clear()
            self._is_told_to_end |= signal.SIGINT in self._pass_on_signals()

    def _leave_screen(self) -> None:
        if reset := self._screen.reset():
            self._output += reset
            self._write_all()
            self._terminal.discard_input()  # such as mouse reports, which the shell would take for text
        self._terminal.give_back()

    def _say(self, words: str) -> None:
        if words:
            self._output += f"{words}\n".encode(errors="replace")
            self._write_all()
