"""Shows the last lines of some work in progress."""

from collections import deque

from textual.events import Key
from textual.strip import Strip

from signoff.core.output import plain_output
from signoff.core.text import duration
from signoff_widgets.dialogs.dialog import Dialog
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.prose import prose
from signoff_widgets.drawing.strips import span

_LINES = 10
_LONGEST_LINE = 1000


class Progress(Dialog[None]):
    """Its owner calls `dismiss()` when the work is over. After Esc it is dismissed with `cancelled` set."""

    WIDTH = 84

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.cancelled = False
        self._log: deque[str] = deque(maxlen=_LINES)
        self._seconds = 0
        self._stale = False

    def add_line(self, text: str) -> None:
        self._log.append(plain_output(text[-_LONGEST_LINE:]).rstrip("\n"))
        if not self._stale:
            self._stale = self.call_later(self.redraw)

    def on_mount(self) -> None:
        self.set_interval(1, self._tick)

    def _tick(self) -> None:
        self._seconds += 1
        self.redraw()

    def cancel(self) -> None:
        self.cancelled = True
        super().cancel()

    def take_key(self, event: Key) -> None:
        """Only Esc means anything."""

    def hints(self) -> list[Hint]:
        return [("Esc", "Cancel")]

    def corner(self) -> str:
        return duration(self._seconds)

    def draw(self, width: int, height: int) -> list[Strip]:
        self._stale = False
        *earlier, last = self._log or ["Working…"]
        lines = [line for text in earlier for line in prose(text, width, self.theme_styles.muted)]
        lines += prose(last, width, self.theme_styles.text)
        room = min(height, _LINES)
        return lines[-room:] + [span("")] * (room - len(lines))
