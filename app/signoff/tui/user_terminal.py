"""The terminal that signoff runs in, for what goes past Textual's drawing."""

import asyncio
import os
import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from time import monotonic

from signoff.core.component import Component, field
from signoff.core.value import replace
from signoff.detach.holder_link import HolderLink, NewTerminal
from signoff.detach.terminal import ENTER_SCREEN, VARIABLES
from signoff.tui.arrival import ArrivalGuard
from signoff.tui.background import Background
from signoff.tui.driver import InputDriver
from signoff.tui.terminal_limits import fewer_colours, limits_of
from signoff.tui.textual_private import BaseApp

_READ_BY_TEXTUAL = ("COLUMNS", "LINES", "TERM_PROGRAM")


class UserTerminal(Component):
    _app: BaseApp
    environment: Mapping[str, str]
    """With the variables of the terminal that is attached now."""
    background: Background
    holder: HolderLink | None = None
    is_lent: bool = False
    """Another program has it, such as the user's editor."""
    is_away: bool = False
    """signoff is detached."""
    is_leaving: bool = False
    """The user has asked to detach."""
    attachments: int = 0
    arrival: ArrivalGuard = field(default_factory=ArrivalGuard)
    _is_behind: bool = False

    @property
    def driver(self) -> InputDriver | None:
        """None where the app runs without a terminal."""
        return self._app.driver if isinstance(self._app.driver, InputDriver) else None

    def write(self, sequence: str) -> None:
        if self.driver and not (self.is_lent or self.is_away):
            self.driver.write(sequence)

    def after_output(self, callback: Callable[[], None]) -> None:
        """Calls `callback` once the user's terminal, and not just the holder, has taken all that was written."""
        if self.driver:
            self.driver.after_output(partial(self.holder.after_output, callback) if self.holder else callback)
        else:
            callback()

    def full_frame_sent(self) -> None:
        if self.arrival.awaits_picture:
            self.after_output(partial(self._frame_taken, self.attachments))

    def _frame_taken(self, attachment: int) -> None:
        if attachment == self.attachments:
            self.arrival.show(monotonic())

    def set_behind(self, is_behind: bool) -> None:
        self._is_behind = is_behind
        self._app.skip_frames(self._is_behind or self.is_away)

    async def take_replies(self) -> None:
        """Before detaching: one that is still on its way would reach the user's shell."""
        if self.background.is_awaited:
            await asyncio.to_thread(self.background.wait_for_replies)

    def leave(self) -> None:
        self.is_away = True
        self._app.skip_frames(True)

    def come_back(self, new: NewTerminal) -> None:
        self.is_away = self.is_leaving = False
        self.attachments += 1
        self.arrival.hide()
        self._app.awaits_size = self.driver is not None
        changing = set(VARIABLES) - {"SSH_AUTH_SOCK"}  # which is a link of ours
        arrived = {name: value for name, value in new.variables.items() if name in changing}
        self.environment = {name: value for name, value in self.environment.items() if name not in changing} | arrived
        for name in _READ_BY_TEXTUAL:
            os.environ[name] = arrived.get(name, "")
        if self.driver:
            limits = limits_of(self.environment, new.encoding)
            self.driver.set_limits(replace(limits, colours=fewer_colours(self._app.console, self.environment)))
        if self.driver and self.driver.has_terminal:
            self.driver.take_again(new.let_through)
        else:
            new.let_through()
        if self.is_lent:
            _show_editor_again()
        self._app.skip_frames(self._is_behind)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """No exception may pass through this block, because Textual would then not take the terminal back."""
        self.is_lent = True
        try:
            with self._app.batch_update(), self._app.suspend():
                yield
        finally:
            self.is_lent = False
            self._app.screen.refresh(layout=True)


def _show_editor_again() -> None:
    """Only the editor knows what it had drawn. Most draw it all again on this signal."""
    with suppress(OSError):  # the holder has gone
        note = b"Your editor is still open. If it is not drawn, press its key to redraw, often Ctrl+L.\r\n"
        os.write(2, ENTER_SCREEN + b"\x1b[H" + note)
    os.killpg(0, signal.SIGWINCH)
