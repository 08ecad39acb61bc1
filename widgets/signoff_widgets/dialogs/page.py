"""A text to read, of any length, with optional choices."""

from collections.abc import Iterable, Mapping

from rich.text import Text
from textual.events import Key
from textual.strip import Strip

from signoff.core.text import one_line
from signoff_widgets.dialogs.dialog import Dialog
from signoff_widgets.drawing.frame import MARGIN, Hint
from signoff_widgets.drawing.prose import long_prose
from signoff_widgets.drawing.stack import Stack
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.window import Window
from signoff_widgets.drawing.wrapping import text_of, wrap_words
from signoff_widgets.keys import key_label

_PAGER_KEYS = {"j": "down", "k": "up", "space": "pagedown", "b": "pageup", "g": "home", "G": "end"}


def pager_key(key: str) -> str:
    """The keys of `less`, as the arrows and page keys that they stand for."""
    return _PAGER_KEYS.get(key, key)


class Page(Dialog[str]):
    """Dismissed with the key of one of `choices`, which maps keys to what they do."""

    WIDTH = 104
    CLOSE = "Close"

    def __init__(self, title: str, body: str | Text, choices: Mapping[str, str] | None = None) -> None:
        super().__init__(title)
        self._body = body
        self._choices = choices or {}
        self._window = Window()
        self._lines = Stack()
        self._wrapped_at = 0

    def take_key(self, event: Key) -> None:
        if event.key in self._choices:
            self.dismiss(event.key)
        elif (distance := self._window.distance(pager_key(event.key))) is not None:
            self._window.scroll(distance)

    def scroll_lines(self, count: int) -> None:
        self._window.scroll(count)

    def hints(self) -> list[Hint]:
        keys = {**self._choices, "escape": self._choices.get("escape", self.CLOSE)}
        return [(key_label(key), one_line(action)) for key, action in keys.items()]

    def corner(self) -> str:
        return f"↑↓ {self._window.position}" if self._window.overflows else ""

    def draw(self, width: int, height: int) -> list[Strip]:
        if width != self._wrapped_at:
            self._lines, self._wrapped_at = long_prose(self._body, width), width
        self._window.resize(len(self._lines), height)
        padding = [span("")] * (len(self._lines) + 2 <= height)
        return [*padding, *(self._lines[row] for row in self._window.rows), *padding]


def two_columns(rows: Iterable[tuple[str, str]], first: int, screen_width: int, style: str) -> Text:
    """Names, with their texts wrapped beside them, for a page on a screen this wide."""
    room = max(12, min(Page.WIDTH, screen_width - 4) - MARGIN - first)
    text = Text()
    for name, value in rows:
        for index, line in enumerate(wrap_words(one_line(value), room)):
            text.append(("" if index else name).ljust(first), style).append(f"{text_of(line)}\n")
    return text
