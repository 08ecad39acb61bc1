"""Takes the keys while some step works. It shows only if the step lasts."""

from collections.abc import Callable

from textual.events import Key
from textual.strip import Strip

from signoff_widgets.dialogs.dialog import Dialog
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.strips import span
from signoff_widgets.keys import typed_text

_UNSEEN_SECONDS = 0.25


class Waiting(Dialog[None]):
    DEFAULT_CSS = "Waiting.unseen { background: transparent; & > Canvas { display: none; } }"
    WIDTH = 56

    def __init__(
        self, text: str, keep_typed: Callable[[str], None], keep_pasted: Callable[[str], None], *, can_cancel: bool
    ) -> None:
        """Text that comes meanwhile is handed on: it may be the start of the next prompt."""
        super().__init__("Apply")
        self._text, self._can_cancel = text, can_cancel
        self._keep_typed, self._keep_pasted = keep_typed, keep_pasted
        self.add_class("unseen")

    def on_mount(self) -> None:
        self.set_timer(_UNSEEN_SECONDS, lambda: self.remove_class("unseen"))

    def cancel(self) -> None:
        if self._can_cancel:
            super().cancel()

    def take_key(self, event: Key) -> None:
        if text := typed_text(event):
            self._keep_typed(text)

    def paste(self, text: str) -> None:
        self._keep_pasted(text)

    def hints(self) -> list[Hint]:
        return [("Esc", "Cancel")] * self._can_cancel

    def draw(self, width: int, height: int) -> list[Strip]:
        return [span(""), *prose(self._text, width, self.theme_styles.text), span("")]
