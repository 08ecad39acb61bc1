"""Runs flows: the commands that talk with the user through dialogs, and so cannot finish within one key."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

from textual.screen import Screen

from signoff.core.component import Component, field
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.session.session import Session
from signoff.tui.redraw import Redraw
from signoff.tui.sight import Sight
from signoff.tui.tab import Tab
from signoff.tui.tabs import Tabs

Result = TypeVar("Result")
# Keys typed ahead wait this long for the dialog that they are meant for.
_TIMEOUT = 0.3
_MOMENT = 0.04


class Flows(Component):
    _screen: Screen[Any]
    """The main screen, whose workers the flows are."""
    _tabs: Tabs
    _sight: Sight
    _redraw: Redraw
    _running: int = 0
    _waits: set[asyncio.Future[Any]] = field(default_factory=set)
    """One for each flow that keys need not wait for. It is done from the moment that its dialog is dismissed."""
    _changed: asyncio.Event = field(default_factory=asyncio.Event)

    def start(self, flow: Callable[[], Awaitable[object]]) -> None:
        """Runs `flow` in the background. A `SignoffError` from it is shown in the tab that is current now."""
        self._running += 1
        work: Callable[[], Awaitable[None]] = partial(self._run, self._tabs.current, flow)
        self._screen.run_worker(work, description="flow")

    async def settle(self) -> None:
        """Returns when each flow has ended or waits for the user."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_TIMEOUT):
                while self._running > sum(not wait.done() for wait in self._waits):
                    self._changed.clear()
                    await self._changed.wait()

    async def ask(
        self, dialog: Screen[Result], following: tuple[Session, Callable[[], object]] | None = None
    ) -> Result:
        """Shows a dialog, from within a flow, and returns what it is dismissed with.

        `following` is a session, and what to call after each of its changes while the dialog is open.
        """
        with ExitStack() as stack:
            if following:
                session, update = following
                stack.callback(session.watch(partial(dialog.call_later, update)))
            answer = self._screen.app.push_screen(dialog, wait_for_dismiss=True)
            self._sight.follow()
            return await self._wait(answer, asyncio.shield(answer))

    async def idle_while(self, waiting: Awaitable[Result]) -> Result:
        """Marks a long wait within a flow, which keys need not wait for."""
        return await self._wait(asyncio.get_running_loop().create_future(), waiting)

    async def idle_if_long(self, waiting: Awaitable[Result], doing: str) -> Result:
        """For work that is mostly over in a moment. If not, keys stop waiting for it, and the tab says what goes on."""
        loop, flash = asyncio.get_running_loop(), self._tabs.current.flash
        wait = loop.create_future()

        def let_keys_go() -> None:
            flash(doing, lasts=True)
            self._waits.add(wait)
            self._changed.set()

        timer = loop.call_later(_MOMENT, let_keys_go)
        try:
            return await waiting
        finally:
            timer.cancel()
            self._waits.discard(wait)
            if flash.message == (Level.INFO, doing):
                flash.clear()

    async def _wait(self, wait: asyncio.Future[Any], waiting: Awaitable[Result]) -> Result:
        self._waits.add(wait)
        self._changed.set()
        try:
            return await waiting
        finally:
            self._waits.remove(wait)

    async def _run(self, tab: Tab, flow: Callable[[], Awaitable[object]]) -> None:
        try:
            await flow()
        except SignoffError as error:
            shown_in = tab if tab in self._tabs.all else self._tabs.current
            shown_in.flash(str(error), Level.ERROR)
        finally:
            self._running -= 1
            self._changed.set()
            self._redraw.soon()
