"""Where a tab's shell sits: to the right on a wide screen, below on a narrow one, zoomed or hidden."""

from typing import TYPE_CHECKING

from textual.widget import Widget

from signoff.tui.focus import Focus

if TYPE_CHECKING:
    from signoff.tui.tab import Tab
    from signoff_widgets.shell.pane import ShellPane

WIDE = 116
_STEP, _SMALLEST, _LARGEST = 10, 25, 75
# What a card needs above the shell to be worth reading.
_ROWS_FOR_A_CARD = 12


class _Divider(Widget):
    DEFAULT_CSS = "_Divider { width: 2; height: 1fr; border-left: solid $line; }"

    def render(self) -> str:
        return ""


class ShellDock:
    def __init__(self, tab: "Tab") -> None:
        self._tab = tab
        self.pane: ShellPane | None = None
        self.visible = False
        self.zoomed = False
        self._percent = 45
        self._divider = _Divider()
        self._arranged: object = None

    async def open(self) -> "ShellPane":
        """The shell starts on first use, and so does the import of its emulator."""
        self.visible = True
        if self.pane is None:
            from signoff_widgets.shell.pane import ShellPane

            state = self._tab.session.state
            self.pane = ShellPane(state.directory, state.services.environment, state.services.config.shell.scrollback)
            self.arrange()
            await self._tab.mount(self._divider, self.pane)
        self.arrange()
        return self.pane

    def resize(self, direction: int) -> None:
        self._percent = max(_SMALLEST, min(_LARGEST, self._percent + direction * _STEP))

    def rows_for_chat(self) -> int:
        size = self._tab.desk.room
        return size.height - self._rows_below() if self.visible and size.width < WIDE else size.height

    def arrange(self) -> None:
        tab, pane = self._tab, self.pane
        if pane is None:
            return
        pane.active = tab.focus_on is Focus.SHELL
        wide = tab.desk.room.width >= WIDE
        # A card stays in view beside the shell, and so does the prompt while it has the keyboard.
        alone = self.visible and self.zoomed and pane.active and tab.card.card is None
        size = tab.desk.room.width * self._percent // 100 if wide else self._rows_below()
        if (arrangement := (self.visible, alone, wide, size)) == self._arranged:
            return
        self._arranged = arrangement
        tab.styles.layout = "horizontal" if wide else "vertical"
        tab.chat.display, pane.display = not alone, self.visible
        self._divider.display = self.visible and wide and not alone
        pane.styles.width = size if wide and not alone else "1fr"
        pane.styles.height = "1fr" if wide or alone else size

    def _rows_below(self) -> int:
        height = self._tab.desk.room.height
        wanted = height * self._percent // 100
        return max(3, min(wanted, height - _ROWS_FOR_A_CARD) if self._tab.card.card else wanted)
