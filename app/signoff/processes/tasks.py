"""Background work with an owner."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from signoff.core.failure import Failure, SignoffError


class Tasks:
    """Keeps tasks until they end. A `SignoffError` in one is shown to the user; anything else is a bug of ours."""

    def __init__(self, on_failure: Callable[[Failure], None] | None = None) -> None:
        self._on_failure = on_failure
        self._running: set[asyncio.Task[object]] = set()

    def __bool__(self) -> bool:
        return bool(self._running)

    def spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._done)
        return task

    async def finish(self) -> None:
        while self._running:
            await asyncio.wait(self._running)

    async def cancel(self) -> None:
        for task in self._running:
            task.cancel()
        await self.finish()

    def _done(self, task: asyncio.Task[object]) -> None:
        self._running.discard(task)
        if task.cancelled() or (error := task.exception()) is None:
            return
        if not (isinstance(error, SignoffError) and self._on_failure):
            raise error  # to the loop's exception handler, which ends the program with a log
        self._on_failure(error.failure)
