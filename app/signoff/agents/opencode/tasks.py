"""The adapter's background work, and its one lane for calls that must arrive in order."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from signoff.agents.opencode.client import Unreachable, understood
from signoff.agents.port import Emit
from signoff.core.events import Level, NoticeRaised
from signoff.core.failure import SignoffError
from signoff.processes.tasks import Tasks

RETRY_PAUSE = 0.5


class AdapterTasks:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._tasks = Tasks()
        self._in_lane: set[asyncio.Task[None]] = set()
        self._lane = asyncio.Lock()
        self._closed = False

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """A failure becomes a notice, but for a lost connection, which the event stream reports."""
        task = self._tasks.spawn(self._reported(work))
        task.add_done_callback(lambda _: work.close())  # a task cancelled before it starts never awaits it
        if self._closed:
            task.cancel()
        return task

    def in_order(self, call: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """After those given before, and again and again while the server cannot be reached."""
        task = self.spawn(self._insist(call))
        task.add_done_callback(self._in_lane.discard)
        self._in_lane.add(task)
        return task

    async def clear_lane(self) -> None:
        while self._in_lane:
            await asyncio.wait(self._in_lane)

    async def close(self) -> None:
        self._closed = True
        await self._tasks.cancel(insist=True)

    async def _insist(self, call: Callable[[], Awaitable[None]]) -> None:
        async with self._lane:
            while True:
                try:
                    return await call()
                except Unreachable:
                    await asyncio.sleep(RETRY_PAUSE)

    async def _reported(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            with understood("OpenCode's answer"):
                await work
        except Unreachable:
            pass
        except SignoffError as error:
            self._emit(NoticeRaised(Level.WARNING, error.failure.what, error.failure.why, error.failure.remedy))
