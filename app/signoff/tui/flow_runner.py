"""Runs flows: the commands that talk with the user through dialogs, and so cannot finish within one key."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from textual.screen import Screen

from signoff.core.events import Level
from signoff.core.failure import SignoffError

if TYPE_CHECKING:
    from signoff.tui.desk import Desk
    from signoff.tui.tab import Tab

Result = TypeVar("Result")
# Keys typed ahead wait this long for the dialog that they are meant for.
_PATIENCE = 0.3


class FlowRunner:
    def __init__(self, desk: "Desk") -> None:
        self._desk = desk
        self._busy = 0
        self._all_waiting = asyncio.Event()
        self._all_waiting.set()

    def start(self, name: str, argument: str = "") -> None:
        from signoff.tui.flows.table import FLOWS

        self.run(partial(FLOWS[name], self._desk.tab, argument))

    def run(self, flow: Callable[[], Awaitable[object]]) -> None:
        self._count(1)
        work: Callable[[], Awaitable[None]] = partial(self._run, self._desk.tab, flow)
        self._desk.run_worker(work, description="flow")

    async def settle(self) -> None:
        """Returns when each flow has ended or waits for the user."""
        for _ in range(3):  # a dialog's result takes that many turns of the loop to reach its flow
            await asyncio.sleep(0)
        if self._busy:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._all_waiting.wait(), _PATIENCE)

    async def ask(self, dialog: Screen[Result]) -> Result:
        """Show a dialog, from within a flow, and return what it is dismissed with."""
        answer = self._desk.app.push_screen(dialog, wait_for_dismiss=True)
        self._desk.keyboard.answering.sight.follow()
        return await self.idle_while(asyncio.shield(answer))

    async def idle_while(self, waiting: Awaitable[Result]) -> Result:
        """A long wait within a flow, which keys need not wait for."""
        self._count(-1)
        try:
            return await waiting
        finally:
            self._count(1)

    async def _run(self, tab: "Tab", flow: Callable[[], Awaitable[object]]) -> None:
        try:
            await flow()
        except SignoffError as error:
            (tab if tab in self._desk.tabs else self._desk.tab).flash(str(error), Level.ERROR)
        finally:
            self._count(-1)
            self._desk.mark_stale()

    def _count(self, change: int) -> None:
        self._busy += change
        (self._all_waiting.clear if self._busy else self._all_waiting.set)()
