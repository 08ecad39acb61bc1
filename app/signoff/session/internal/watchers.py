"""Tells whoever watches a session that its view has changed."""

import asyncio
from collections.abc import Callable


class Watchers:
    def __init__(self) -> None:
        self._callbacks: list[Callable[[], object]] = []

    def watch(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Calls `callback` when anything but the transcript changes. Returns the function that ends that.

        The call can come in the middle of a step, so `callback` may only take note, and must give no command.
        """
        self._callbacks.append(callback)
        return lambda: self._callbacks.remove(callback)

    async def until(self, condition: Callable[[], object]) -> None:
        changed = asyncio.Event()
        unwatch = self.watch(changed.set)
        try:
            while not condition():
                await changed.wait()
                changed.clear()
        finally:
            unwatch()

    def changed(self) -> None:
        for callback in self._callbacks:
            callback()
