"""Dialogs that answer a card. The app lets their allow key through only under the card's guard."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from textual.app import ComposeResult
from textual.events import Key
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from signoff_widgets.dialogs.dialog import Dialog, Result
from signoff_widgets.drawing.frame import Frame, Hint
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.strips import alert, span
from signoff_widgets.drawing.window import Window
from signoff_widgets.keys import key_label
from signoff_widgets.too_small import TooSmall

NARROWEST = 36
"""Columns. In fewer, the sign that there is more to read would be cut."""
WAY_BACK = "Esc goes back."


@runtime_checkable
class Allowing(Protocol):
    allow_key: str
    too_small: TooSmall

    def room_needed(self) -> Mapping[Widget, Size]:
        """The widgets that show what would be allowed, each with the size of what it has to draw."""

    def press(self, event: Key) -> None: ...

    def complain(self, text: str) -> None:
        """Say why the allow key did nothing, until the next key."""


class AllowingDialog(Dialog[Result]):
    def __init__(self, title: str, allow_key: str) -> None:
        super().__init__(title)
        self.allow_key = allow_key
        self.too_small = TooSmall(WAY_BACK)
        self._complaint = ""

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self.too_small

    @property
    def subject(self) -> object:
        """What the allow key would allow, if that can change. Each change restarts the guard."""
        return None

    def room_needed(self) -> Mapping[Widget, Size]:
        return {self._canvas: Size(max(NARROWEST, self._canvas.needed.width), self._canvas.needed.height)}

    def complain(self, text: str) -> None:
        self._complaint = text
        self.redraw()

    def press(self, event: Key) -> None:
        self._complaint = ""
        super().press(event)

    def bottom(self, frame: Frame) -> list[Strip]:
        """A complaint takes the last row of the keys, so that it hides no content and changes no size."""
        rows = super().bottom(frame)
        return [*rows[:-1], frame.last(alert(self._complaint, self.theme_styles))] if self._complaint else rows


class ConfirmWrite(AllowingDialog[bool]):
    def __init__(self, title: str, text: str, allow_key: str) -> None:
        super().__init__(title, allow_key)
        self._text = text
        self._window = Window()

    def take_key(self, event: Key) -> None:
        if event.key == self.allow_key:
            self.dismiss(True)
        elif (distance := self._window.distance(event.key)) is not None:
            self._window.scroll(distance)

    def hints(self) -> list[Hint]:
        return [(key_label(self.allow_key), "Write"), ("Esc", "Cancel")]

    def corner(self) -> str:
        return f"↑↓ {self._window.position}" if self._window.overflows else ""

    def draw(self, width: int, height: int) -> list[Strip]:
        lines = prose(self._text, width, self.theme_styles.text)
        self._window.resize(len(lines), height)
        padding = [span("")] * (len(lines) + 2 <= height)
        return [*padding, *(lines[row] for row in self._window.rows), *padding]
