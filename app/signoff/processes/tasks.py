"""Background work with an owner. Every asyncio task is started here, which a lint rule enforces."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from signoff.core.failure import Failure, SignoffError

T = TypeVar("T")
_CANCEL_AGAIN = 0.1


class Tasks:
    """Keeps tasks until they end. A `SignoffError` in one goes to `on_failure`. Anything else is a bug of ours."""

    def __init__(self, on_failure: Callable[[Failure], None] | None = None) -> None:
        self._on_failure = on_failure
        self._running: set[asyncio.Task[Any]] = set()

    def __bool__(self) -> bool:
        return bool(self._running)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)  # noqa: TID251
        self._running.add(task)
        task.add_done_callback(self._done)
        return task

    async def finish(self) -> None:
        while self._running:
            await asyncio.wait(self._running)

    def cancel_now(self) -> None:
        """All but the task that calls it."""
        for task in self._running - {asyncio.current_task()}:
            task.cancel()

    async def cancel(self, *, insist: bool = False) -> None:
        """`insist` is for work with httpx, which can lose a cancellation that lands as it connects."""
        self.cancel_now()
        while others := self._running - {asyncio.current_task()}:
            await asyncio.wait(others, timeout=_CANCEL_AGAIN if insist else None)
            if insist:
                self.cancel_now()

    def _done(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if task.cancelled() or (error := task.exception()) is None:
            return
        if not (isinstance(error, SignoffError) and self._on_failure):
            raise error  # to the loop's exception handler, which ends the program with a log
        self._on_failure(error.failure)
