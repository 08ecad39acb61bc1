"""A text that changes while some work goes on, with keys that leave it open."""

from collections.abc import Callable, Mapping

from textual.events import Key

from signoff_widgets.dialogs.page import Page


class Waiting(Page):
    """Its owner dismisses it when the work is over. Esc dismisses it too."""

    WIDTH = 84
    CLOSE = "Cancel"
    _act: Callable[[str], None] | None = None

    def show(self, text: str, keys: Mapping[str, str], act: Callable[[str], None]) -> None:
        self._body, self._choices, self._act, self._wrapped_at = text, keys, act, 0
        self.redraw()

    def take_key(self, event: Key) -> None:
        if self._act and event.key in self._choices:
            self._act(event.key)
        else:
            super().take_key(event)
