"""Holds the app's PTY, so that the app outlives a terminal. It serves one client at a time, and ends with the app.

It leads the PTY's session, as a shell would. So it sees the app stop, and the kernel hangs up on the app if it dies.
It always drains the PTY and never blocks, so no client can hold up a turn.
"""

import _socket
import os
import re
import select
import signal
import termios
import time
from contextlib import suppress

from signoff.detach import peers, registry
from signoff.detach.attachment import Attachment
from signoff.detach.signals import PASSED_ON, Signals
from signoff.detach.terminal import LEAVE_SCREEN
from signoff.detach.wire import PROTOCOL, READ_SIZE, Kind, Link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_VISITORS = 16
_MOST_READS = 64
"""The PTY's buffer is empty after far fewer, unless something goes on writing."""
_MOST_UNSEEN = 8192
_SEQUENCE = r"\x1b(\[[0-?]*[@-~]|\][^\x1b]*\x1b\\)"
_STOP_SECONDS = 10
_LAST_WORDS_SECONDS = 2.0
_TAKEN_OVER = "signoff: Another terminal has taken over\nTo take it back, in its folder: signoff -c"
_OTHER_PROTOCOL = "It was started by a version of signoff that this one cannot show. End it with signoff stop ID."


class Holder:
    def __init__(self, master: int, app: int, to_app: Link, first: Attachment) -> None:
        os.set_blocking(master, False)
        self._master: int | None = master
        self._app = app
        self._to_app = to_app
        self._client: Attachment | None = first
        self._visitors: list[Link] = []
        """Connections of the user's that have not said yet what they want."""
        self._parting: list[Link] = []
        """Those that are only waiting for their last words. Whatever they send is ignored."""
        self._stoppers: list[Link] = []
        self._listener: _socket.socket | None = None
        self._folder: str | None = None
        self._signals = Signals((*PASSED_ON, signal.SIGCHLD, signal.SIGALRM))
        self._unseen = b""
        """The end of what the app wrote to no terminal, which holds its last words."""
        self._stays = False
        self._is_left_running = True
        self._is_stopped = False
        self._is_behind = False
        self._status: int | None = None

    def run(self) -> None:
        self._reap()
        while self._status is None:
            self._step()
        self._hear_app()
        self._drain()
        self._say_goodbye(self._status)

    def _say_goodbye(self, status: int) -> None:
        unseen = self._unseen.rpartition(LEAVE_SCREEN)[2].decode(errors="replace").replace("\r", "")
        unseen = re.sub(_SEQUENCE, "", unseen).strip() if status >= 0 else ""
        if self._folder:
            registry.remove(self._folder)
        if self._client:
            self._dismiss(status, "signoff: Ended by signoff stop" if self._stoppers else "")
        elif status and self._folder and self._is_left_running and not self._stoppers:
            cause = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
            registry.leave_note(self._folder, f"A signoff {cause} while it was detached.\n{unseen}")
        for stopper in self._stoppers:
            stopper.send(Kind.END, (0, unseen))
        deadline = time.monotonic() + _LAST_WORDS_SECONDS
        while (unsent := [each for each in self._parting if each.unsent]) and time.monotonic() < deadline:
            for link in select.select([], unsent, [], _LAST_WORDS_SECONDS / 10)[1]:
                link.flush()

    def _step(self) -> None:
        client = self._client
        links = [
            *self._visitors,
            *self._parting,
            *([client.link] if client else []),
            *[self._to_app] * self._to_app.is_open,
        ]
        sources: list[Any] = [self._signals, *links, *filter(None, (self._master, self._listener))]
        sinks: list[Any] = [link for link in links if link.unsent]
        if client and client.input and self._master:
            sinks.append(self._master)
        readable, writable, _ = select.select(sources, sinks, [])
        if client and client.link in readable:
            self._hear_client(client)
        if self._client and self._client.input and self._master:
            self._client.pass_input(self._master)
        if self._master in readable:
            self._read_output()
        if self._to_app in readable:
            self._hear_app()
        for link in links:
            if link in writable and link.is_open:
                link.flush()
            if link in readable and (link in self._visitors or link in self._parting):
                self._hear_visitor(link)
        if self._listener and self._listener in readable:
            self._accept(self._listener)
        if self._signals in readable:
            self._take_signals()
        self._report_progress()

    # The app

    def _read_output(self) -> bool:
        if self._master is None:
            return False
        try:
            output = os.read(self._master, READ_SIZE)
        except BlockingIOError:
            return False
        except OSError:
            output = b""
        if not output:
            self._master = None  # left open, since closing it would hang up on us
        elif self._client:
            self._client.show(output)
        else:
            self._unseen = (self._unseen + output)[-_MOST_UNSEEN:]
        return bool(output)

    def _drain(self) -> None:
        for _ in range(_MOST_READS):
            if not self._read_output():
                return

    def _hear_app(self) -> None:
        for kind, value in self._to_app.receive():
            self._drain()  # what it wrote before it spoke
            if kind == Kind.LISTEN:
                self._to_app.send(Kind.LISTEN, self._listen(value))
            elif kind == Kind.STAY:
                self._stays = True
            elif kind == Kind.RELEASE and self._listener:
                self._listener.close()
                self._listener = None
            if not self._client:
                continue
            if kind == Kind.MARK:
                self._client.mark(value)
            elif kind in (Kind.RELEASE, Kind.MOVE):
                self._client.link.send(Kind(kind), value)
            elif kind == Kind.END:
                self._dismiss(*value)
                self._to_app.send(Kind.DETACHED, False)

    def _report_progress(self) -> None:
        client = self._client
        for mark in client.marks_reached() if client else ():
            self._to_app.send(Kind.MARK, mark)
        if client and client.needs_new_picture:
            self._announce(client)
        if (is_behind := bool(client and client.is_behind)) != self._is_behind:
            self._is_behind = is_behind
            self._to_app.send(Kind.BEHIND, is_behind)

    def _announce(self, client: Attachment) -> None:
        self._resize(client.description["size"])
        self._to_app.send(Kind.ATTACHED, client.description | {"token": client.start_anew()})
        client.description.pop("session", None)
        self._continue()

    def _resize(self, size: list[int]) -> None:
        if self._master and all(size):
            termios.tcsetwinsize(self._master, (size[0], size[1]))

    def _take_signals(self) -> None:
        for number in self._signals.take():
            if number == signal.SIGCHLD:
                self._reap()
            else:
                self._signal(signal.SIGKILL if number == signal.SIGALRM else number)

    def _reap(self) -> None:
        while self._status is None and (change := os.waitpid(self._app, os.WNOHANG | os.WUNTRACED))[0]:
            if not os.WIFSTOPPED(change[1]):
                self._status = os.waitstatus_to_exitcode(change[1])
                continue
            self._is_stopped = True
            self._drain()
            if self._client:
                self._client.link.send(Kind.SUSPEND)

    def _signal(self, number: int) -> None:
        if self._status is None:
            # As from a terminal, these two also reach the user's editor.
            with suppress(PermissionError):  # macOS, for a group that has just ended
                (os.killpg if number in (signal.SIGHUP, signal.SIGTSTP) else os.kill)(self._app, number)
            self._continue()

    def _continue(self) -> None:
        if self._is_stopped and self._status is None:
            self._is_stopped = False
            os.killpg(self._app, signal.SIGCONT)

    # The client

    def _hear_client(self, client: Attachment) -> None:
        for kind, value in client.link.receive():
            if client is self._client:
                self._obey(client, kind, value)
        if client is self._client and not client.link.is_open:
            client.rescue.restore()
            if self._stays:
                self._hang_up()
            else:
                self._is_left_running = False
                self._dismiss(1, "")
                self._signal(signal.SIGKILL)  # only that can have ended the client, and it was meant for signoff

    def _obey(self, client: Attachment, kind: int, value: "Any") -> None:
        match kind:
            case Kind.DATA:
                client.add_input(value)
            case Kind.TAKEN:
                client.note_taken(value)
            case Kind.RESIZE:
                client.description["size"] = value
                self._resize(value)
            case Kind.SIGNAL if value == signal.SIGHUP and self._stays:
                self._hang_up()
            case Kind.SIGNAL:
                self._signal(value)
            case Kind.CONTINUE:
                self._continue()
            case Kind.ATTACH:
                client.description = value
                self._announce(client)

    def _hang_up(self) -> None:
        self._dismiss(128 + signal.SIGHUP, "signoff: Detached by a hang-up\nTo come back, in its folder: signoff -c")
        self._to_app.send(Kind.DETACHED, True)
        self._continue()

    def _dismiss(self, status: int, words: str) -> None:
        assert self._client
        client, self._client = self._client, None
        client.rescue.close()
        client.link.send(Kind.END, (status, words))
        _keep(client.link, self._parting)

    # Visitors

    def _listen(self, folder: str) -> str | None:
        """Returns what went wrong."""
        try:
            self._listener, self._folder = registry.listen(folder), folder
        except OSError as error:
            return error.strerror or str(error)
        return None

    def _accept(self, listener: _socket.socket) -> None:
        try:
            link = Link(_socket.socket(fileno=listener._accept()[0]))  # type: ignore[attr-defined]  # noqa: SLF001
        except OSError:
            return  # it has given up already
        if refusal := peers.refusal(link.connection, self._app):
            self._refuse(link, refusal)
        else:
            _keep(link, self._visitors)

    def _refuse(self, link: Link, why: str) -> None:
        link.send(Kind.END, (1, f"signoff: The running signoff refused\n{why}"))
        _keep(link, self._parting)

    def _hear_visitor(self, link: Link) -> None:
        for kind, value in link.receive():
            if self._client and self._client.link is link:
                self._obey(self._client, kind, value)
            elif link in self._visitors and kind in (Kind.ATTACH, Kind.STOP):
                self._visitors.remove(link)
                self._serve(link, kind, value)
        for links in (self._visitors, self._parting, self._stoppers):
            if link in links and not link.is_open:
                links.remove(link)
                link.close()

    def _serve(self, link: Link, kind: int, value: "Any") -> None:
        if kind == Kind.STOP:
            self._stoppers.append(link)
            _keep(link, self._parting)
            self._signal(signal.SIGTERM)
            signal.alarm(_STOP_SECONDS)
        elif not (isinstance(value, dict) and value.get("protocol") == PROTOCOL):
            self._refuse(link, _OTHER_PROTOCOL)
        else:
            if self._client:
                self._dismiss(0, _TAKEN_OVER)
            self._client = Attachment(link, value)
            self._announce(self._client)


def _keep(link: Link, among: list[Link]) -> None:
    among.append(link)
    if len(among) > _MOST_VISITORS:
        among.pop(0).close()
