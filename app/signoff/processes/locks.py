"""File locks between signoff processes, and within one. The system frees them when their holder dies."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from signoff.core.failure import FailureKind, SignoffError
from signoff.processes.identity import identity_of

_NOTE_BYTES = 100


class Lock:
    def __init__(self, path: Path, descriptor: int) -> None:
        self._path = path
        self._descriptor: int | None = descriptor

    @property
    def held(self) -> bool:
        return self._descriptor is not None

    def renew(self) -> bool:
        """Locks the file again if it was deleted or replaced. False if someone else was quicker."""
        if self._descriptor is None or identity_of(self._path) == identity_of(self._descriptor):
            return True
        if (fresh := try_lock(self._path)) is None:
            return False
        self.release()
        self._descriptor = fresh._descriptor
        return True

    def release(self) -> None:
        """Safe to repeat. The file stays: removing it would let two holders lock two different files."""
        if self._descriptor is not None:
            _leave_note(self._descriptor, "")
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)  # a child between fork and exec shares the descriptor
            os.close(self._descriptor)
            self._descriptor = None


def try_lock(path: Path, *, makes_folder: bool = True) -> Lock | None:
    """None if someone else holds it."""
    try:
        if makes_folder:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(descriptor)
            raise
    except BlockingIOError:
        return None
    except OSError as error:
        raise SignoffError(
            f"Could not lock {path}.", f"{error.strerror}.", "Check that its folder can be written."
        ) from error
    _leave_note(descriptor, f"process {os.getpid()} on {os.uname().nodename}")
    return Lock(path, descriptor)


def holder_of(path: Path) -> str:
    """Only for the user to read: the process may be another host's, so nothing is decided by its id."""
    note = ""
    with suppress(OSError):
        note = path.read_bytes()[:_NOTE_BYTES].decode(errors="replace").strip()
    return note or "another process"


def _leave_note(descriptor: int, note: str) -> None:
    with suppress(OSError):  # A lock must work on a full disk too.
        os.pwrite(descriptor, os.fsencode(note).ljust(_NOTE_BYTES), 0)


@asynccontextmanager
async def locked(path: Path, timeout: float = 60) -> AsyncIterator[None]:
    loop = asyncio.get_running_loop()
    deadline = loop.time() + timeout
    while (lock := try_lock(path)) is None:
        if loop.time() >= deadline:
            raise SignoffError(
                f"Timed out waiting for {path}.",
                f"Another session has held it for {timeout:g} s.",
                "Let that session finish or close it, then try again.",
                FailureKind.TIMEOUT,
            )
        await asyncio.sleep(0.05)
    try:
        yield
    finally:
        lock.release()
