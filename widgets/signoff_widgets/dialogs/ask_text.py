"""Asks for one line of text."""

from collections.abc import Callable

from textual.events import Key
from textual.strip import Strip

from signoff_widgets.dialogs.confirm import EnterGuard
from signoff_widgets.dialogs.dialog import Dialog
from signoff_widgets.drawing.field import Field
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.strips import span


class AskText(Dialog[str]):
    """Dismissed with the text, which may be empty. A secret is drawn as dots."""

    def __init__(self, title: str, text: str = "", value: str = "", secret: bool = False) -> None:
        super().__init__(title)
        self._text = text
        self._field = Field(value, secret=secret)
        self.on_change: Callable[[str], None] = lambda text: None

    def take_key(self, event: Key) -> None:
        if event.key == "enter":
            self.dismiss(self._field.text)
        elif self._field.press(event):
            self.on_change(self._field.text)

    def paste(self, text: str) -> None:
        # A copied key or name often brings its line's end along.
        self._field.paste(text, lambda text: " ".join(text.strip("\r\n").splitlines()))
        self.on_change(self._field.text)
        self.redraw()

    def hints(self) -> list[Hint]:
        return [("Enter", "OK"), ("Esc", "Cancel")]

    def draw(self, width: int, height: int) -> list[Strip]:
        blank = span("")
        text = [blank, *prose(self._text, width, self.theme_styles.text)] if self._text else []
        field = Strip.join([span("› ", self.theme_styles.key), self._field.draw(width - 2, self.theme_styles)])
        return [*text[: max(0, height - 3)], blank, field, blank]


class AskCommand(AskText):
    """For a command that then runs. An Enter that is held or was typed ahead does not confirm it."""

    _too_soon = False

    def __init__(self, title: str, text: str, value: str) -> None:
        super().__init__(title, text, value)
        self._enter = EnterGuard()

    def on_mount(self) -> None:
        self._enter.show()

    def take_key(self, event: Key) -> None:
        self._too_soon = event.key == "enter" and not self._enter.counts(event)
        if not self._too_soon:
            super().take_key(event)

    def hints(self) -> list[Hint]:
        return [("Enter", "Run it"), ("Esc", "Cancel")]

    def corner(self) -> str:
        return "Too soon: press again" if self._too_soon else super().corner()
