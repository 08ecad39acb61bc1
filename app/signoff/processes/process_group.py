"""A process group for short-lived programs that a thread runs, such as git. It ends with us, even after SIGKILL."""

import asyncio
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from signoff.core.failure import SignoffError
from signoff.processes.worker import Worker

T = TypeVar("T")


class ProcessGroup:
    """The group's leader waits on a pipe from us, and ends the group when that pipe closes.

    Cheaper than a watchdog for each call, of which a checkpoint makes several.
    """

    def __init__(self) -> None:
        self._leader: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self.is_cancelled = False

    @contextmanager
    def joined(self) -> Iterator[int]:
        with self._lock:
            if self.is_cancelled:
                raise SignoffError("git was cancelled")
            self._leader = self._leader or subprocess.Popen(
                ["/bin/sh", "-c", "read -r _; kill 0"],
                cwd="/",
                env={},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
            yield self._leader.pid

    def release(self) -> None:
        """Ends the group, so that nothing runs while we are idle. The next call starts another."""
        with self._lock:
            if self._leader:
                self._leader.communicate()
                self._leader = None

    def cancel(self) -> None:
        """Ends every call and refuses new ones. From any thread."""
        self.is_cancelled = True
        with self._lock:
            if self._leader and self._leader.stdin:
                self._leader.stdin.close()
                self._leader.stdin = None


async def in_thread(work: Callable[[ProcessGroup], T]) -> T:
    """Cancelling ends whatever git `work` runs."""
    processes = ProcessGroup()

    def run() -> T:
        try:
            return work(processes)
        finally:
            processes.release()

    worker = Worker("git", lambda failure: None)  # Once it is cancelled, git fails because we ended it.
    try:
        return await worker.ask(run)
    except asyncio.CancelledError:
        processes.cancel()
        raise
    finally:
        worker.close()
