"""Notices when a check's result turns stale, or fresh again, while its tab is in view."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from textual.widget import Widget

from signoff.core.component import Component
from signoff.session.session import Session

_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 15.0
_PAUSE_PER_SECOND_OF_LOOKING = 30


class CheckWatch(Component):
    """It polls, because an editor or a shell changes files without a word. A large project is polled less often."""

    _session: Session
    _tab: Widget
    _is_in_view: Callable[[], bool]
    _is_running: bool = False

    def follow(self) -> None:
        if self._session.view.has_check_results and not self._is_running:
            self._is_running = True
            poll: Callable[[], Awaitable[None]] = self._poll
            self._tab.run_worker(poll, description="watch the checked files")

    async def _poll(self) -> None:
        while self._is_in_view():
            began = time.monotonic()
            await self._session.look_at_check()
            pause = (time.monotonic() - began) * _PAUSE_PER_SECOND_OF_LOOKING
            await asyncio.sleep(min(_LONGEST_PAUSE, max(_SHORTEST_PAUSE, pause)))
        self._is_running = False
