"""File locks between signoff processes, and within one. The system frees them when their holder dies."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from signoff.core.failure import FailureKind, SignoffError


class Lock:
    def __init__(self, descriptor: int) -> None:
        self._descriptor: int | None = descriptor

    @property
    def held(self) -> bool:
        return self._descriptor is not None

    def release(self) -> None:
        """Safe to repeat. The file stays: removing it would let two holders lock two different files."""
        if self._descriptor is not None:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)  # a child between fork and exec shares the descriptor
            os.close(self._descriptor)
            self._descriptor = None


def try_lock(path: Path) -> Lock | None:
    """None if someone else holds it."""
    try:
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
    return Lock(descriptor)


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
