"""The Textual app. It hands each key to whoever has the keyboard, and ends cleanly whatever happens."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

from rich.console import RenderableType
from textual import events
from textual.app import App
from textual.filter import Monochrome, NoColor
from textual.screen import Screen

from signoff.core.events import Level
from signoff.session.open_sessions import OpenSessions
from signoff.tui.attention import RESTORE_TITLE, SAVE_TITLE
from signoff.tui.desk import Desk
from signoff.tui.driver import InputDriver
from signoff.tui.focus import Focus
from signoff.tui.keymap import Keymap
from signoff.tui.start import Start
from signoff_widgets.dialogs.allowing import Allowing
from signoff_widgets.keys import PASTE_LIMIT, PasteTooLong
from signoff_widgets.themes import install_themes


@runtime_checkable
class TakesKeys(Protocol):
    def press(self, event: events.Key) -> None: ...

    def paste(self, text: str) -> None: ...


@runtime_checkable
class RoutesKeys(Protocol):
    """A dialog that leaves most keys to the main screen."""

    async def route(self, event: events.Key) -> None: ...


class SignoffApp(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = ""

    def __init__(self, sessions: OpenSessions, keymap: Keymap, start: Start) -> None:
        super().__init__(driver_class=InputDriver)
        install_themes(self, start.theme)
        # Textual's own answer to NO_COLOR is shades of grey, in which the terminal's default colours are both black.
        self.no_color = bool(sessions.services.environment.get("NO_COLOR"))
        self._filters = [each for each in self._filters if not isinstance(each, Monochrome)]
        if self.no_color:
            self._filters.append(NoColor())
        self.animation_level = "none"
        self._disable_tooltips = self._disable_notifications = True
        self.desk = Desk(sessions, keymap, start)
        self.crash: Exception | None = None
        self.after_first_frame: Callable[[], None] = lambda: None

    def get_default_screen(self) -> Screen[Any]:
        return self.desk

    async def on_event(self, event: events.Event) -> None:
        # Textual passes keys along the queues of several widgets, where one can overtake another: Ctrl+Y could get
        # ahead of the Esc before it. Here each key is dealt with completely before the next is looked at.
        if isinstance(event, events.Key):
            self.app_focus = True
            await self._press(event)
        elif isinstance(event, events.Paste):
            target = self.screen
            (target if isinstance(target, TakesKeys) else self.desk.keyboard).paste(event.text)
        else:
            await super().on_event(event)
            if isinstance(event, events.Resize):
                self._draw_anew()

    def _draw_anew(self, *_: object) -> None:
        """After a suspension or a resize, even to the same size, the terminal may have lost any of its rows."""
        if self.screen_stack and self.desk.is_mounted:
            self.screen.refresh()
            self.desk.redraw()
            self.desk.keyboard.answering.sight.follow(anew=True)

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        super()._display(screen, renderable)
        if renderable is not None and not self._batch_count and self.desk.is_running:
            self.desk.keyboard.answering.sight.frame_sent(renderable)

    async def _press(self, event: events.Key) -> None:
        dialog = self.screen
        if dialog is self.desk:
            await self.desk.keyboard.press(event)
        elif isinstance(dialog, Allowing) and self.desk.keymap.command(event.key) == "allow":
            self.desk.keyboard.answering.confirm(dialog, event)
            await self.desk.flows.settle()
        elif isinstance(dialog, RoutesKeys):
            await dialog.route(event)
        elif isinstance(dialog, TakesKeys):
            self.desk.keyboard.overhear(event)
            to_shell = self.desk.keymap.command(event.key) == "shell"
            dialog.press(events.Key("escape", None) if to_shell else event)
            if self.screen is not dialog:
                await self.desk.flows.settle()
            if to_shell and self.screen is self.desk and self.desk.tab.focus_on is not Focus.SHELL:
                await self.desk.keyboard.press(event)

    def on_mount(self) -> None:
        self.write_to_terminal(SAVE_TITLE)
        self.app_resume_signal.subscribe(self, self._draw_anew, immediate=True)

    def on_unmount(self) -> None:
        self.write_to_terminal(RESTORE_TITLE)

    def on_ready(self) -> None:
        self.after_first_frame()
        self.desk.begin()

    def on_paste_too_long(self, message: PasteTooLong) -> None:
        sizes = f"{message.size / 2**20:.1f} MB; the limit is {PASTE_LIMIT // 2**20} MB"
        self.desk.tab.flash(f"The paste was dropped: it is {sizes}. Save it as a file instead.", Level.ERROR)

    def watch_app_focus(self) -> None:
        if self.desk.is_mounted:
            self.desk.mark_stale()

    def fail(self, error: Exception) -> None:
        """End the app because of a bug of ours outside its own message handling."""
        self._handle_exception(error)

    def _handle_exception(self, error: Exception) -> None:
        # Textual would print a traceback with every local variable, secrets among them. Our caller writes a log.
        self.crash = self.crash or getattr(error, "error", None) or error
        if self.is_headless:
            super()._handle_exception(error)
        else:
            self._return_code = 1
            self._close_messages_no_wait()

    def write_to_terminal(self, sequence: str) -> None:
        if self._driver and not self.is_headless and not self.desk.suspended:
            self._driver.write(sequence)

    def quit_on_signals(self) -> None:
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._signalled, number)

    def _signalled(self, number: int) -> None:
        if not (number == signal.SIGINT and self.desk.suspended):  # that Ctrl+C was meant for the user's editor
            self.exit(None, 128 + number)
