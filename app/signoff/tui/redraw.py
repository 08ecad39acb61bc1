"""How the parts of the main screen ask for it to be drawn again, without knowing it."""

import asyncio
import contextvars
from collections.abc import Callable


class Redraw:
    def __init__(self, draw: Callable[[], None]) -> None:
        self._draw = draw
        self._is_due = False
        self.context: contextvars.Context | None = None
        """Textual finds its app in a context variable, which a session's own tasks may lack."""

    def soon(self) -> None:
        """Changes come in bursts, and in the middle of a session's step. They are drawn once, after it."""
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self.if_due, context=self.context)

    def if_due(self) -> None:
        if self._is_due:
            self.now()

    def now(self) -> None:
        self._is_due = False
        self._draw()
