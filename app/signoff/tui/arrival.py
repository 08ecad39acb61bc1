"""Tells keys that are meant for a newly attached screen from those that come with the command that attached it."""

import math

from signoff.core.guard import RELEASE, SETTLING


class ArrivalGuard:
    """A dialog's own guard counts from when it opened, which may have been on another terminal or on none.

    The Enter that ran `signoff -c` may be held or pressed twice, and would also send a draft or run a shell's line.
    """

    def __init__(self) -> None:
        self._shown_at = -math.inf
        self._ignored = "", -math.inf
        self._has_typed = False

    @property
    def awaits_picture(self) -> bool:
        return self._shown_at == math.inf

    def hide(self) -> None:
        self._shown_at, self._has_typed = math.inf, False

    def show(self, now: float) -> None:
        """The terminal has taken a whole frame."""
        self._shown_at = min(self._shown_at, now)

    def counts(self, key: str, at: float, *, in_dialog: bool) -> bool:
        is_early = at < self._shown_at + (RELEASE if key == "enter" else SETTLING)
        is_held = key == self._ignored[0] and at < self._ignored[1] + RELEASE
        is_guarded = key != "escape" if in_dialog else key == "enter" and not self._has_typed
        if is_guarded and (is_early or is_held):
            self._ignored = key, at
            return False
        self._has_typed = True
        return True
