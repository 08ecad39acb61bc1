"""Lays out in a thread what is too long for one frame, so that no key waits for it."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

from textual.widget import Widget

Result = TypeVar("Result")
LINES_AT_ONCE = 2000
CHARACTERS_AT_ONCE = 50_000


class Background(Generic[Result]):
    """Keeps the latest result. One job runs at a time, so that a held key or a resize piles up no threads."""

    def __init__(self, owner: Widget, on_done: Callable[[], None]) -> None:
        self._owner, self._on_done = owner, on_done
        self._wanted: tuple[object, Callable[[], Result]] | None = None
        self._done: tuple[object, Result] | None = None
        self._is_working = False

    @property
    def is_awaited(self) -> bool:
        return self._wanted is not None

    def get(self, key: object, work: Callable[[], Result], *, is_short: bool) -> Result | None:
        """What `work` gives, which only `key` decides. None until then, and `on_done` says when to ask again."""
        self._wanted = None
        if not (self._done and self._done[0] == key):
            self._done = (key, work()) if is_short else None
        if self._done:
            return self._done[1]
        self._wanted = key, work
        if self._owner.is_attached and not self._is_working:
            self._is_working = True
            self._owner.run_worker(self._catch_up(), description="lay out a long text")
        return None

    def forget(self) -> None:
        self._wanted = self._done = None

    async def _catch_up(self) -> None:
        while wanted := self._wanted:
            result = await asyncio.to_thread(wanted[1])
            if self._wanted and self._wanted[0] == wanted[0]:
                self._done, self._wanted = (wanted[0], result), None
                self._on_done()
        self._is_working = False
