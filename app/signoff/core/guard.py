"""Tells a deliberate answer to a card from typing and from a held key. All times are seconds on one clock."""

from enum import StrEnum

SETTLING = 0.3
RELEASE = 0.75
TYPING_PAUSE = 1.0


class Ignored(StrEnum):
    TOO_SOON = "Too soon: read the card, then press again"
    HELD = "Let go of the key for a moment, then press again"
    AMID_TEXT = "That key came with other text: press it alone"
    TOO_SMALL = "Too small to allow: enlarge the window"


class AnswerGuard:
    def __init__(self) -> None:
        self._in_view_since: float | None = None
        self._whole = False
        self._last_press: dict[str, float] = {}
        self._last_typed: float | None = None

    def hide(self) -> None:
        """The card went, changed or was covered. Nothing is answered until `show`."""
        self._in_view_since = None

    def show(self, now: float, *, whole: bool = True) -> None:
        """The card has reached the terminal. Unless it is `whole`, some of its rows were cut off."""
        if self._in_view_since is None or whole != self._whole:
            self._in_view_since, self._whole = now, whole

    def typed(self, now: float) -> None:
        self._last_typed = now

    def is_typing(self, now: float) -> bool:
        return self._last_typed is not None and now - self._last_typed < TYPING_PAUSE

    def press(self, key: str, now: float, *, amid_text: bool = False, allows: bool = True) -> Ignored | None:
        """Report every press of an answer key, with or without a card: one held from before must not answer."""
        last, self._last_press[key] = self._last_press.get(key), now
        if self._in_view_since is None or now - self._in_view_since < SETTLING:
            return Ignored.TOO_SOON
        if allows and not self._whole:
            return Ignored.TOO_SMALL
        # Terminals report no key release, so only a gap longer than the keyboard's repeat delay shows one.
        if last is not None and now - last < RELEASE:
            return Ignored.HELD
        return Ignored.AMID_TEXT if amid_text else None
