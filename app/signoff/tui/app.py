"""The Textual app. It gives each key to whoever has the keyboard, and ends cleanly whatever happens."""

import asyncio
import signal
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, cast, runtime_checkable

from textual import events
from textual.screen import Screen

from signoff.core.events import Level
from signoff.core.guard import Ignored
from signoff.detach.entry import Entry
from signoff.detach.holder_link import HolderLink
from signoff.session.open_sessions import OpenSessions
from signoff.tui.attention import RESTORE_TITLE, SAVE_TITLE
from signoff.tui.background import Background
from signoff.tui.driver import InputDriver
from signoff.tui.focus import Focus
from signoff.tui.keymap import Keymap
from signoff.tui.main_screen import MainScreen
from signoff.tui.start import AUTO, BACKGROUND_KEY, Start
from signoff.tui.terminal_limits import is_gnu_screen
from signoff.tui.textual_private import BaseApp, use_256_colours
from signoff.tui.user_terminal import UserTerminal
from signoff_widgets.dialogs.allowing import Allowing
from signoff_widgets.keys import PASTE_LIMIT, PasteTooLong, typed_text
from signoff_widgets.themes import install_themes


@runtime_checkable
class TakesKeys(Protocol):
    def press(self, event: events.Key) -> None: ...

    def paste(self, text: str) -> None: ...


@runtime_checkable
class RoutesKeys(Protocol):
    """A dialog that leaves most keys to the main screen."""

    async def route(self, event: events.Key) -> None: ...


class SignoffApp(BaseApp):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = ""

    def __init__(
        self,
        sessions: OpenSessions,
        keymap: Keymap,
        start: Start,
        holder: HolderLink | None = None,
        entry: Entry | None = None,
    ) -> None:
        environment = sessions.services.environment
        background = Background(start.background, is_followed=start.theme == AUTO)
        background.on_change = self._follow_background
        driver = cast(type[InputDriver], partial(InputDriver, background=background, is_held=holder is not None))
        super().__init__(driver, no_color=bool(environment.get("NO_COLOR")))
        if is_gnu_screen(environment):
            use_256_colours(self.console)
        install_themes(self, background.theme if background.is_followed else start.theme)
        self._store = sessions.services.store
        self.animation_level = "none"
        self._signoff_keymap = keymap
        self._start = start
        self._last_key = ""
        self._terminal = UserTerminal(self, environment, background, holder)
        self.main = MainScreen(sessions, keymap, self._terminal, entry or Entry(sessions.services.data))
        self.main.detaching.on_change = self._terminal_changed
        self.after_first_frame: Callable[[], None] = lambda: None

    def get_default_screen(self) -> Screen[Any]:
        return self.main

    async def on_event(self, event: events.Event) -> None:
        # Textual passes keys along the queues of several widgets, where one can overtake another: Ctrl+Y could get
        # ahead of the Esc before it. Here each key is dealt with completely before the next is looked at.
        if isinstance(event, events.Key | events.Paste) and self._terminal.is_leaving:
            return  # typed after /detach, and so meant for the user's shell
        if isinstance(event, events.Key):
            self.app_focus = True
            if self._terminal.arrival.counts(event.key, event.time, in_dialog=self.screen is not self.main):
                await self._press(event)
            elif self.screen is self.main and not self.main.tabs.current.editor.is_empty:
                self.main.tabs.current.flash(Ignored.HELD)
        elif isinstance(event, events.Paste):
            target = self.screen if isinstance(self.screen, TakesKeys) else self.main.keyboard
            target.paste(event.text)
        else:
            await super().on_event(event)
            if isinstance(event, events.Resize):
                self._draw_anew()

    def _draw_anew(self, *_: object) -> None:
        """After a suspension or a resize, even to the same size, the terminal may have lost any of its rows."""
        if self.screen_stack and self.main.is_mounted:
            self.screen.refresh()
            self.main.redraw.now()
            self.main.sight.follow(anew=True)

    def _follow_background(self) -> None:
        background = self._terminal.background
        self._store.remember(BACKGROUND_KEY, background.theme)
        if background.is_followed:
            self.theme = background.theme
            self.refresh_css(animate=False)  # Textual's own comes after the first frame

    def _terminal_changed(self) -> None:
        self.app_focus = not self._terminal.is_away
        self.main.keyboard.leader, self._last_key = None, ""
        self._draw_anew()

    def frame_sent(self, *, is_full: bool) -> None:
        if is_full:
            self._terminal.full_frame_sent()
        if self.main.is_running:
            self.main.sight.frame_sent(is_full=is_full)

    async def _press(self, event: events.Key) -> None:
        main = self.main
        dialog = self.screen
        name = self._signoff_keymap.command(event.key)
        before, self._last_key = self._last_key, typed_text(event) or event.key
        if dialog is main:
            await main.keyboard.press(event)
        elif "detach" in (name, self._signoff_keymap.command(f"{before} {self._last_key}")):
            await main.commands.run(self._signoff_keymap.commands["detach"], key=event)
        elif isinstance(dialog, Allowing) and name == "allow":
            main.answering.confirm(dialog, event)
            await main.flows.settle()
        elif isinstance(dialog, RoutesKeys):
            await dialog.route(event)
        elif isinstance(dialog, TakesKeys):
            main.keyboard.overhear(event)
            dialog.press(events.Key("escape", None) if name == "shell" else event)
            if self.screen is not dialog:
                await main.flows.settle()
            if name == "shell" and self.screen is main and main.tabs.current.focus_state.on is not Focus.SHELL:
                await main.keyboard.press(event)

    def on_mount(self) -> None:
        if self._start.uses_vim:
            self.main.tabs.use_vim(True)
        self._terminal.write(SAVE_TITLE)
        self.app_resume_signal.subscribe(self, self._draw_anew, immediate=True)

    def on_unmount(self) -> None:
        self._terminal.write(RESTORE_TITLE)

    def on_ready(self) -> None:
        self.after_first_frame()
        self.main.detaching.begin()
        self.main.begin(is_first_run=self._start.first_run)

    def on_paste_too_long(self, message: PasteTooLong) -> None:
        sizes = f"{message.size / 2**20:.1f} MB; the limit is {PASTE_LIMIT // 2**20} MB"
        self.main.tabs.current.flash(f"The paste was dropped: it is {sizes}. Save it as a file instead.", Level.ERROR)

    def watch_app_focus(self) -> None:
        if self.main.is_mounted:
            self.main.redraw.soon()

    def quit_on_signals(self) -> None:
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._signalled, number)

    def _signalled(self, number: int) -> None:
        if not (number == signal.SIGINT and self._terminal.is_lent):  # that Ctrl+C was meant for the user's editor
            self.exit(None, 128 + number)
