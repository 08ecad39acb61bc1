"""A question that keys meant for something else cannot answer."""

import math
from collections.abc import Mapping
from time import monotonic

from rich.text import Text
from textual.events import Key

from signoff_widgets.dialogs.page import Page

GUARD_SECONDS = 0.3


class Confirm(Page):
    """Dismissed with the key of a choice. Enter is one only if it is listed; Esc works at once."""

    WIDTH = 68
    CLOSE = "Cancel"
    _shown_at = math.inf
    _too_soon = False

    def __init__(self, title: str, text: str | Text, choices: Mapping[str, str] | None = None) -> None:
        super().__init__(title, text, choices or {"y": "Yes"})

    def on_mount(self) -> None:
        self._shown_at = monotonic()

    def take_key(self, event: Key) -> None:
        # By the time of the press, not of its handling: a busy screen must not let an early key through.
        self._too_soon = event.key in self._choices and event.time < self._shown_at + GUARD_SECONDS
        if not self._too_soon:
            super().take_key(event)

    def corner(self) -> str:
        return "Too soon: press again" if self._too_soon else super().corner()
