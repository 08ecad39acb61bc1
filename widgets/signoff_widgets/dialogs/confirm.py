"""Questions that Enter confirms, and that keys meant for something else cannot answer."""

import math
from collections.abc import Mapping
from time import monotonic

from rich.text import Text
from textual.events import Key

from signoff.core.guard import RELEASE
from signoff_widgets.dialogs.page import Page, pager_key
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.keys import typed_text

GUARD_SECONDS = 0.3


class EnterGuard:
    """Tells a deliberate Enter from one that is held or was typed ahead. Terminals report no release of a key.

    It goes by the time of the press, not of its handling: a busy screen must not let an early key through.
    """

    def __init__(self, *, by_enter: bool = True) -> None:
        """`by_enter` says that an Enter may have opened the dialog, and may begin to repeat only later."""
        self._wait = RELEASE if by_enter else GUARD_SECONDS
        self._counts_from = math.inf

    def show(self) -> None:
        self._counts_from = monotonic() + self._wait

    def put_off(self, event: Key) -> None:
        self._counts_from = max(self._counts_from, event.time + RELEASE)

    def counts(self, event: Key) -> bool:
        if is_early := event.time < self._counts_from:
            self.put_off(event)
        return not is_early


class Preview(Page):
    """Dismissed with the key of a choice. Enter stands for the first one; Esc works at once."""

    CLOSE = "Cancel"
    _too_soon = False

    def __init__(self, title: str, text: str | Text, choices: Mapping[str, str], *, by_enter: bool = True) -> None:
        super().__init__(title, text, choices)
        self._enter = EnterGuard(by_enter=by_enter)

    def on_mount(self) -> None:
        self._enter.show()

    def take_key(self, event: Key) -> None:
        self._too_soon = self._is_too_soon(event)
        if typed_text(event) and pager_key(event.key) == event.key:
            self._enter.put_off(event)  # the Enter that ends a line of text confirms nothing
        if self._too_soon:
            return
        if event.key == "enter":
            self.dismiss(next(iter(self._choices)))
        else:
            super().take_key(event)

    def _is_too_soon(self, event: Key) -> bool:
        return event.key == "enter" and not self._enter.counts(event)

    def hints(self) -> list[Hint]:
        (_, first), *others = super().hints()
        return [("Enter", first), *others]

    def corner(self) -> str:
        return "Too soon: press again" if self._too_soon else super().corner()


class Confirm(Preview):
    """A short question, whose choices may be letters."""

    WIDTH = 68
    _shown_at = math.inf

    def on_mount(self) -> None:
        self._shown_at = monotonic()

    def _is_too_soon(self, event: Key) -> bool:
        is_early_choice = event.key in self._choices and event.time < self._shown_at + GUARD_SECONDS
        return super()._is_too_soon(event) or is_early_choice
