"""A program that we talk to, under a watchdog: neither it nor any of its descendants outlives us."""

import asyncio
import contextlib
import fcntl
import marshal
import os
import signal
import socket
import subprocess
import termios
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple, Self

from signoff.core.failure import SignoffError
from signoff.processes.enclosure import Enclosure, pid_outside
from signoff.processes.starting import WATCHDOG, cannot_start, resolve_command
from signoff.processes.stderr_log import StderrLog, StderrSink
from signoff.processes.tasks import Tasks

LINE_LIMIT = 64 * 1024 * 1024
_LAST_WORDS_SECONDS = 0.25


class _Sockets(NamedTuple):
    """Not pipes, which any command of the program's could open through /proc, and so speak for either side."""

    control: socket.socket
    stdin: socket.socket
    stdout: socket.socket


class Child:
    pid: int
    """The program's own, not the watchdog's."""
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader

    def __init__(self, watchdog: subprocess.Popen[bytes], sockets: _Sockets, log: StderrSink) -> None:
        self.pid = 0
        self._is_enclosed = False
        self._watchdog = watchdog
        self._control, self._input, self._output = sockets
        self._log = log
        self._outputs: list[asyncio.ReadTransport] = []
        loop = asyncio.get_running_loop()
        self._first_report: asyncio.Future[list[bytes]] = loop.create_future()
        self._status: asyncio.Future[int] = loop.create_future()
        self._tasks = Tasks()
        self._supervisor: asyncio.Task[None]

    @classmethod
    async def start(
        cls,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        log: Path | StderrSink,
        secrets: Iterable[str] = (),
        line_limit: int = LINE_LIMIT,
        enclosure: Enclosure | None = None,
    ) -> Self:
        command = resolve_command(argv, cwd, env)
        try:
            child = cls(*_start_watchdog(cwd, enclosure), StderrLog(log, secrets) if isinstance(log, Path) else log)
        except OSError as error:
            raise SignoffError(f"Could not start {argv[0]}.", f"{error}.", "Put that right, then try again.") from error
        child._is_enclosed = enclosure is not None
        # The environment goes over the socket, so that the watchdog's Python neither reads nor adds to it.
        order = marshal.dumps((command, dict(env)))
        child._supervisor = child._tasks.spawn(child._supervise(order, line_limit))
        try:
            report = await asyncio.shield(child._first_report)
        except asyncio.CancelledError:
            child._release()
            raise
        match report:
            case [b"started", _]:
                return child
            case [b"failed", code]:
                await child.close(0)
                raise cannot_start(command[0], int(code), is_enclosed=child._is_enclosed)
        await child.close(0)
        if enclosure:
            raise enclosure.explain(child.stderr_tail())
        raise SignoffError(f"Could not start {argv[0]}.", f"Its watchdog ended.\n{child.stderr_tail()}", "Try again.")

    @property
    def returncode(self) -> int | None:
        return self._status.result() if self._status.done() else None

    async def wait(self) -> int:
        """The exit status, negative for a signal. By then the tail has what the program wrote to stderr.

        Its descendants are ended next, so that `stdout` reaches its end.
        """
        return await asyncio.shield(self._status)

    async def until_gone(self) -> None:
        """Until its descendants have ended too."""
        await asyncio.wait([self._supervisor])

    def stderr_tail(self) -> str:
        return self._log.tail()

    def note(self, text: str) -> None:
        """Add a line of our own to the log."""
        self._log.note(text)

    async def close(self, grace: float = 0) -> None:
        """Close stdin, and after `grace` seconds end whatever is left. Cancelling only cuts the grace short."""
        self.stdin.close()
        try:
            await asyncio.wait([self._status], timeout=grace)
        finally:
            self._release()
        await self.until_gone()
        for output in self._outputs:
            output.close()

    def _release(self) -> None:
        """To the watchdog this looks just like our death."""
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)

    async def _supervise(self, order: bytes, line_limit: int) -> None:
        loop = asyncio.get_running_loop()
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self._settle)
            cleanup.enter_context(self._control)
            self.stdout = await self._reader(self._output, line_limit)
            stderr = self._tasks.spawn(self._read_stderr(await self._reader(self._watchdog.stderr, 2**16)))
            cleanup.callback(stderr.cancel)
            pipe, protocol = await loop.connect_write_pipe(
                lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), self._input
            )
            self.stdin = asyncio.StreamWriter(pipe, protocol, None, loop)
            with contextlib.suppress(ConnectionError):  # the watchdog is gone, which `_settle` reports
                await loop.sock_sendall(self._control, order)
                await self._follow_reports(stderr)
            if self.pid and not self._status.done():
                # Someone killed the watchdog: the program's group is all that can still be found.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.pid, signal.SIGKILL)
            await asyncio.to_thread(self._watchdog.wait)
            await asyncio.wait([stderr], timeout=1)
            if not pipe.is_closing() or pipe.get_write_buffer_size():
                pipe.abort()
            for output in self._outputs:
                # A process that got away may hold the pipe. One with unread output still has to hand that over.
                if output.is_reading() and not _has_unread(output):
                    output.close()

    async def _follow_reports(self, stderr: asyncio.Task[None]) -> None:
        unread = b""
        while data := await asyncio.get_running_loop().sock_recv(self._control, 256):
            *lines, unread = (unread + data).split(b"\n")
            for kind, number in map(bytes.split, lines):
                if kind == b"exited":
                    await asyncio.wait([stderr], timeout=_LAST_WORDS_SECONDS)
                    self._status.set_result(int(number))
                else:
                    pid = int(number) if kind == b"started" else 0
                    if pid and self._is_enclosed:
                        pid = await asyncio.to_thread(pid_outside, self._watchdog.pid, pid)
                    self.pid = pid
                    self._first_report.set_result([kind, number])

    def _settle(self) -> None:
        if not self._first_report.done():
            self._first_report.set_result([])
        if not self._status.done():
            self._status.set_result(-signal.SIGKILL)

    async def _reader(self, pipe: IO[bytes] | socket.socket | None, limit: int) -> asyncio.StreamReader:
        reader = asyncio.StreamReader(limit)
        loop = asyncio.get_running_loop()
        transport, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
        self._outputs.append(transport)
        return reader

    async def _read_stderr(self, stderr: asyncio.StreamReader) -> None:
        try:
            while data := await stderr.read(4 * 1024):  # up to 3 ms of redacting
                self._log.feed(data)
                await asyncio.sleep(0)  # a read from a full buffer does not yield
        finally:
            self._log.finish()


def _start_watchdog(cwd: Path, enclosure: Enclosure | None) -> tuple[subprocess.Popen[bytes], _Sockets]:
    """Not an asyncio subprocess, whose transport would kill the watchdog when the loop closes."""
    with contextlib.ExitStack() as on_failure, contextlib.ExitStack() as always:
        pairs = []
        for _ in _Sockets._fields:
            near, far = socket.socketpair()
            pairs.append((on_failure.enter_context(near), always.enter_context(far)))
        ours, theirs = (_Sockets(*ends) for ends in zip(*pairs, strict=True))
        control, stdin, stdout = (end.fileno() for end in theirs)
        if enclosure:
            watchdog = enclosure.start("enclosed", control, stdin, stdout, subprocess.PIPE)
        else:
            watchdog = subprocess.Popen(
                [*WATCHDOG, "parent", str(control)],
                cwd=cwd,
                stdin=stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
                bufsize=0,
                pass_fds=[control],
                start_new_session=True,
            )
        on_failure.pop_all()
    ours.control.setblocking(False)
    return watchdog, ours


def _has_unread(output: asyncio.ReadTransport) -> bool:
    return any(fcntl.ioctl(output.get_extra_info("pipe"), termios.FIONREAD, bytes(4)))
