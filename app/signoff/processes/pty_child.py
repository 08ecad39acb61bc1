"""A program on a pseudo-terminal. Its whole terminal session ends when it exits, when we close it, or when we die."""

import asyncio
import contextlib
import errno
import os
import subprocess
import termios
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Self

from ptyprocess import PtyProcess

from signoff.processes.starting import WATCHDOG, cannot_start, resolve_command
from signoff.processes.watchdog import restore_signals

# A waiting `sh` takes a tenth of the memory of a waiting Python.
_AFTER_END_OF_INPUT = ("/bin/sh", "-c", 'read -r _; exec "$@"', "signoff-watchdog")


class OnTerminal(ABC):
    def __init__(self, pid: int, fd: int) -> None:
        self.pid = pid
        self.fd = fd
        """The non-blocking master. It stays open until `close`, so the last output can be read after `wait`."""
        os.set_inheritable(fd, False)
        os.set_blocking(fd, False)
        self._is_closed = False
        self._status: Future[int] = Future()
        self._swept: Future[int] = Future()
        for future in (self._status, self._swept):
            future.set_running_or_notify_cancel()  # so that a cancelled waiter does not cancel it for the others

    def resize(self, columns: int, rows: int) -> None:
        if not self._is_closed:
            termios.tcsetwinsize(self.fd, _dimensions(columns, rows))

    async def wait(self) -> int:
        """The exit status, negative for a signal."""
        return await asyncio.wrap_future(self._status)

    def foreground(self) -> str | None:
        """The name of the job that has the terminal; None if the program itself has it, or has ended."""
        import psutil

        if self._is_closed or self._status.done():
            return None
        try:
            group = os.tcgetpgrp(self.fd)
        except OSError:
            return None  # it has just ended
        if group in (0, self.pid):
            return None
        # A pipeline's first program may have ended, so any member will do.
        for pid in (group, *psutil.pids()):
            with contextlib.suppress(psutil.Error, OSError):
                if os.getpgid(pid) == group:
                    return psutil.Process(pid).name()
        return "a program"

    async def close(self) -> None:
        """Hang up, and wait for the session to end. Stop watching `fd` first. Safe to repeat and to cancel."""
        self._hang_up()
        await asyncio.wait([asyncio.wrap_future(self._swept)], timeout=5)

    async def until_gone(self) -> None:
        """Until all that it started has ended too."""
        await asyncio.wrap_future(self._swept)

    @abstractmethod
    def _hang_up(self) -> None: ...


class PtyChild(OnTerminal):
    def __init__(self, command: list[str], cwd: Path, env: Mapping[str, str], columns: int, rows: int) -> None:
        """Blocks while it forks: use `start`."""
        self._process = PtyProcess.spawn(
            command, cwd=cwd, env=dict(env), dimensions=_dimensions(columns, rows), preexec_fn=restore_signals
        )
        super().__init__(self._process.pid, self._process.fd)
        self._watchdog = subprocess.Popen(
            [*_AFTER_END_OF_INPUT, *WATCHDOG, "session", str(self.pid)],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=self._follow, name=f"pty-{self.pid}", daemon=True).start()

    @classmethod
    async def start(cls, argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], columns: int, rows: int) -> Self:
        command = resolve_command(argv, cwd, env)
        starting = asyncio.get_running_loop().run_in_executor(None, cls, command, cwd, env, columns, rows)
        try:
            return await asyncio.shield(starting)
        except OSError as error:
            raise cannot_start(command[0], error.errno or errno.EACCES) from error
        except asyncio.CancelledError:
            starting.add_done_callback(lambda done: done.exception() or done.result()._hang_up())
            raise

    def _hang_up(self) -> None:
        # ptyprocess's own close() sleeps, and races with `_follow` for the exit status.
        self._is_closed = self._process.closed = True
        self._process.fileobj.close()
        self._release()

    def _release(self) -> None:
        assert self._watchdog.stdin
        self._watchdog.stdin.close()

    def _follow(self) -> None:
        self._status.set_result(os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1]))
        self._process.terminated = True
        self._release()  # now, while the session's id cannot yet belong to a stranger
        self._swept.set_result(self._watchdog.wait())


def _dimensions(columns: int, rows: int) -> tuple[int, int]:
    return max(1, rows), max(1, columns)
