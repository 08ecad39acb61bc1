"""A process group for short-lived programs that a thread runs, such as git. It ends with us, even after SIGKILL."""

import asyncio
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from signoff.core.failure import SignoffError
from signoff.processes.worker import Worker

T = TypeVar("T")
# SIGTERM lets git remove its lock files. SIGKILL is for bubblewrap's child: if its parent ends while it starts, it
# waits for ever, and as the first process of its namespace it takes no other signal.
_LEADER = "read -r _; trap '' TERM; kill 0; sleep 1; kill -KILL 0"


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
                ["/bin/sh", "-c", _LEADER],
                cwd="/",
                env={},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
            yield self._leader.pid

    def release(self) -> None:
        """Once every call has returned, ends the group, so that nothing runs while we are idle."""
        with self._lock:
            if self._leader:
                with suppress(ProcessLookupError, PermissionError):  # macOS gives the second if all of it has ended
                    os.killpg(self._leader.pid, signal.SIGKILL)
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
