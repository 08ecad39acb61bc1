"""Owns a tab's shell, and places it: to the right on a wide screen, below on a narrow one, zoomed or hidden."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from textual.geometry import Size
from textual.widget import Widget

from signoff.session.services import Services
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


@dataclass(eq=False, repr=False)
class ShellDock:
    _container: Widget
    _chat: Widget
    _card: CardView
    _focus: TabFocus
    _services: Services
    _folder: Path
    pane: "ShellPane | None" = None
    visible: bool = False
    zoomed: bool = False
    _percent: int = 45
    _divider: _Divider = field(default_factory=_Divider)
    _arranged: object = None

    async def open(self) -> "ShellPane":
        """The shell starts on first use, and so does the import of its emulator."""
        self.visible = True
        if self.pane is None:
            from signoff.terminal.shell import Shell
            from signoff_widgets.shell.pane import ShellPane

            environment = self._services.environment
            shell = Shell(self._folder, environment, self._services.config.shell.scrollback)
            self.pane = ShellPane(shell, environment.get("HOME"))
            self.arrange()
            await self._container.mount(self._divider, self.pane)
        self.arrange()
        return self.pane

    async def close(self) -> None:
        # A job that ignores the hang-up must not hold up the screen, or the agents' end. Its watchdog sees to it.
        if self.pane:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.pane.shell.close(), _LEAVING_TIME)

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
        arrangement = (self.visible, alone, wide, size)
        if arrangement == self._arranged:
            return
        self._arranged = arrangement
        self._container.styles.layout = "horizontal" if wide else "vertical"
        self._chat.display = not alone
        self._divider.display = self.visible and wide and not alone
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
