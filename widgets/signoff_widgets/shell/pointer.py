"""What the mouse does in the shell: it goes to a program that has asked for it, and otherwise selects and scrolls."""

from textual import events

from signoff.terminal import encoding
from signoff.terminal.encoding import MouseAction
from signoff.terminal.shell import Shell
from signoff.terminal.viewport import GridPosition, ScrollbackView

_WHEEL_ROWS = 3
_LEFT = 1


class Pointer:
    """`y` is always a row of the terminal, and may lie outside it during a drag."""

    def __init__(self, shell: Shell, viewport: ScrollbackView) -> None:
        self._shell = shell
        self._screen = shell.emulator.screen
        self._viewport = viewport
        self._anchor: GridPosition | None = None
        self._reported_press = False

    def press(self, event: events.MouseDown, y: int) -> None:
        self._viewport.select(None)
        self._reported_press = self._for_program(event)
        if self._reported_press:
            self._report(MouseAction.PRESS, _button(event), event, y)
        elif event.button == _LEFT:
            self._anchor = self._viewport.place(event.x, y)

    def move(self, event: events.MouseMove, y: int) -> None:
        if self._anchor:
            self._viewport.scroll(min(y, 0) + max(y - self._screen.lines + 1, 0))
            place = self._viewport.place(event.x, y)
            self._viewport.select(None if place == self._anchor else (self._anchor, place))
        elif self._for_program(event):
            self._report(MouseAction.MOVE, _button(event), event, y)

    def release(self, event: events.MouseUp, y: int) -> str:
        """Returns the text, if this ends a selection."""
        if self._reported_press:
            self._report(MouseAction.RELEASE, _button(event), event, y)
        selecting, self._anchor, self._reported_press = self._anchor, None, False
        return self._viewport.selected_text() if selecting else ""

    def click(self, event: events.Click, y: int) -> str:
        """A double click selects a word and a triple click a line. Returns that text."""
        if event.chain < 2 or event.button != _LEFT or self._for_program(event):
            return ""
        (self._viewport.select_word if event.chain == 2 else self._viewport.select_line)(event.x, y)
        return self._viewport.selected_text()

    def wheel(self, event: events.MouseEvent, y: int, up: bool) -> None:
        if self._for_program(event):
            self._report(MouseAction.PRESS, encoding.WHEEL_UP if up else encoding.WHEEL_DOWN, event, y)
        elif self._screen.alternate:
            self._shell.write(encoding.encode_key(b"\x1b[A" if up else b"\x1b[B", self._screen.mode) * _WHEEL_ROWS)
        else:
            self._viewport.scroll(-_WHEEL_ROWS if up else _WHEEL_ROWS)

    def _for_program(self, event: events.MouseEvent) -> bool:
        # Alt as well as Shift, because most outer terminals keep Shift for their own selection.
        overridden = event.shift or event.meta or self._viewport.back
        return self._shell.alive and encoding.tracks_mouse(self._screen.mode) and not overridden

    def _report(self, action: MouseAction, button: int, event: events.MouseEvent, y: int) -> None:
        x, y = max(0, min(event.x, self._screen.columns - 1)), max(0, min(y, self._screen.lines - 1))
        self._shell.write(encoding.encode_mouse(action, button, encoding.CTRL * event.ctrl, x, y, self._screen.mode))


def _button(event: events.MouseEvent) -> int:
    return event.button - 1 if 1 <= event.button <= 3 else encoding.NO_BUTTON
