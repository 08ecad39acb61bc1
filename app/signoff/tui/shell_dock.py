"""Owns a tab's shell, and places it: to the right on a wide screen, below on a narrow one, zoomed or hidden.

A session in a private copy has a second shell, outside, in the user's own project. One of the two is in view.
"""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from textual.geometry import Size
from textual.widget import Widget

from signoff.core.component import Component, field
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.tui.focus import Focus, TabFocus
from signoff_widgets.card.view import CardView

if TYPE_CHECKING:
    from signoff_widgets.shell.pane import ShellPane

_BAR_ROWS = 3
"""Of the tab bar and the status bar."""
_LEAVING_TIME = 0.1
WIDE = 116
_DIVIDER_WIDTH = 2
_STEP, _SMALLEST, _LARGEST = 10, 25, 75
# What a card needs above the shell to be worth reading.
_ROWS_FOR_A_CARD = 12


class _Divider(Widget):
    DEFAULT_CSS = f"_Divider {{ width: {_DIVIDER_WIDTH}; height: 1fr; border-left: solid $line; }}"

    def render(self) -> str:
        return ""


class ShellDock(Component):
    _container: Widget
    _chat: Widget
    _card: CardView
    _focus: TabFocus
    _services: Services
    _session: Session
    is_outside: bool = False
    """Of the shell that is in view, or that last was."""
    _panes: "dict[bool, ShellPane]" = field(default_factory=dict)
    visible: bool = False
    zoomed: bool = False
    _percent: int = 45
    _divider: _Divider = field(default_factory=_Divider)
    _arranged: object = None

    @property
    def pane(self) -> "ShellPane | None":
        return self._panes.get(self.is_outside)

    async def open(self, *, outside: bool | None = None) -> "ShellPane":
        """By default the shell that is in view, or else the one where the agent works.

        `outside` asks for the one in the user's own project, which no sandbox confines.
        """
        wanted = self.visible and self.is_outside if outside is None else outside
        self.is_outside = wanted and self._session.view.workspace.is_copy
        self.visible = True
        if (pane := self.pane) is None:
            dividers = [] if self._panes else [self._divider]
            pane = self._panes[self.is_outside] = self._make_pane()
            self.arrange()
            await self._container.mount(*dividers, pane)
        self.arrange()
        return pane

    def _make_pane(self) -> "ShellPane":
        """A shell starts on first use, and so does the import of its emulator."""
        from signoff.terminal.shell import Shell
        from signoff_widgets.shell.pane import ShellPane

        workspace, environment = self._session.view.workspace, self._services.environment
        scrollback = self._services.config.shell.scrollback
        if self.is_outside:
            # Never in the copy, where a prompt's `git status` would run whatever config was planted there.
            shell = Shell(workspace.project, environment, scrollback)
            side = "OUTSIDE the sandbox" if workspace.is_sandboxed else "outside the copy"
        else:
            environment = {**environment, **self._session.port_variable()}
            shell = Shell(workspace.working, environment, scrollback, starter=self._session.starter("the shell"))
            side = "in the sandbox" if workspace.is_sandboxed else ""
        return ShellPane(shell, environment.get("HOME"), side)

    async def close(self) -> None:
        # A job that ignores the hang-up must not hold up the screen, or the agents' end. Its watchdog sees to it.
        for pane in self._panes.values():
            with suppress(TimeoutError):
                await asyncio.wait_for(pane.shell.close(), _LEAVING_TIME)

    def resize(self, direction: int) -> None:
        self._percent = max(_SMALLEST, min(_LARGEST, self._percent + direction * _STEP))

    def rows_for_chat(self) -> int:
        room = self._room
        return room.height - self._rows_below() if self.visible and room.width < WIDE else room.height

    def columns_for_chat(self) -> int:
        width = self._room.width
        return width - self._columns_beside() - _DIVIDER_WIDTH if self.visible and width >= WIDE else width

    def arrange(self) -> None:
        pane = self.pane
        if pane is None:
            return
        pane.active = self._focus.on is Focus.SHELL
        wide = self._room.width >= WIDE
        # A card stays in view beside the shell, and so does the prompt while it has the keyboard.
        alone = self.visible and self.zoomed and pane.active and self._card.card is None
        size = self._columns_beside() if wide else self._rows_below()
        arrangement = (self.visible, self.is_outside, alone, wide, size)
        if arrangement == self._arranged:
            return
        self._arranged = arrangement
        self._container.styles.layout = "horizontal" if wide else "vertical"
        self._chat.display = not alone
        self._divider.display = self.visible and wide and not alone
        if other := self._panes.get(not self.is_outside):
            other.active = other.display = False
        pane.display = self.visible
        pane.styles.width = size if wide and not alone else "1fr"
        pane.styles.height = "1fr" if wide or alone else size

    @property
    def _room(self) -> Size:
        """The tab's size. Textual knows it only after a layout, which a hidden tab does not get."""
        columns, rows = self._container.app.size
        return Size(columns, max(0, rows - _BAR_ROWS))

    def _columns_beside(self) -> int:
        return self._room.width * self._percent // 100

    def _rows_below(self) -> int:
        height = self._room.height
        wanted = height * self._percent // 100
        return max(3, min(wanted, height - _ROWS_FOR_A_CARD) if self._card.card else wanted)
