"""A tab's passing message, which is no part of the conversation."""

import asyncio

from signoff.core.events import Level
from signoff.core.redaction import redact
from signoff.tui.redraw import Redraw

_SECONDS = 4
_CHARACTERS_A_SECOND = 30


class Flash:
    def __init__(self, redraw: Redraw) -> None:
        self.message: tuple[Level, str] | None = None
        self._redraw = redraw
        self._timer: asyncio.TimerHandle | None = None

    def __call__(self, text: str, level: Level = Level.INFO, *, lasts: bool = False) -> None:
        """Shows `text` for a while, unless it `lasts`. A warning or an error stays until the next key."""
        self.clear()
        self.message = level, text if level is Level.INFO else redact(text)
        if level is Level.INFO and not lasts:
            self._timer = asyncio.get_running_loop().call_later(_SECONDS + len(text) / _CHARACTERS_A_SECOND, self.clear)
        self._redraw.soon()

    def clear(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self.message:
            self.message = self._timer = None
            self._redraw.soon()
