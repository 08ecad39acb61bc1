"""A program on a pseudo-terminal of ours, in a sandbox. All that it started ends with it."""

import asyncio
import contextlib
import marshal
import os
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from typing import Self

from signoff.processes.enclosure import Enclosure, pid_outside
from signoff.processes.pty_child import OnTerminal
from signoff.processes.starting import cannot_start
from signoff.processes.tasks import Tasks


class EnclosedPty(OnTerminal):
    def __init__(self, enclosure: Enclosure, columns: int, rows: int) -> None:
        master, terminal = os.openpty()
        self._master = open(master, "rb", buffering=0)  # noqa: SIM115
        super().__init__(0, master)
        self.resize(columns, rows)
        self._control, theirs = socket.socketpair()
        self._control.setblocking(False)
        self._tasks = Tasks()
        try:
            self._sandbox = enclosure.start("terminal", theirs.fileno(), terminal, terminal, subprocess.PIPE)
        except OSError as error:
            self._master.close()
            self._control.close()
            raise enclosure.explain(str(error)) from error
        finally:
            theirs.close()
            os.close(terminal)

    @classmethod
    async def start(
        cls, enclosure: Enclosure, command: Sequence[str], *, env: Mapping[str, str], columns: int, rows: int
    ) -> Self:
        child = cls(enclosure, columns, rows)
        first: asyncio.Future[list[bytes]] = asyncio.get_running_loop().create_future()
        child._tasks.spawn(child._follow(marshal.dumps((list(command), dict(env))), first))
        try:
            match await asyncio.shield(first):
                case [b"started", number]:
                    child.pid = await asyncio.to_thread(pid_outside, child._sandbox.pid, int(number))
                    return child
                case [b"failed", code]:
                    raise cannot_start(command[0], int(code), is_enclosed=True)
                case said:
                    raise enclosure.explain(b"".join(said).decode(errors="replace"))
        except BaseException:
            child._hang_up()
            raise

    def _hang_up(self) -> None:
        self._is_closed = True
        self._master.close()
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)

    async def _follow(self, order: bytes, first: asyncio.Future[list[bytes]]) -> None:
        loop, unread = asyncio.get_running_loop(), b""
        with self._control, contextlib.suppress(ConnectionError):
            await loop.sock_sendall(self._control, order)
            while data := await loop.sock_recv(self._control, 256):
                *lines, unread = (unread + data).split(b"\n")
                for kind, number in map(bytes.split, lines):
                    if kind == b"exited":
                        self._status.set_result(int(number))
                    else:
                        first.set_result([kind, number])
        _, said = await asyncio.to_thread(self._sandbox.communicate)
        if not first.done():
            first.set_result([said])
        if not self._status.done():
            self._status.set_result(-signal.SIGKILL)
        self._swept.set_result(0)
