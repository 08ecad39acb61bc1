"""One line of typed text. Not a widget: it takes no focus, so its owner decides which keys reach it."""

import re
from collections.abc import Callable

from rich.cells import cell_len
from textual.events import Key
from textual.strip import Strip

from signoff.core.text import reveal
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.keys import typed_text

QUERY_LIMIT = 500
"""Of a paste into a search."""
FIELD_LIMIT = 100_000
TOO_LONG = f"Not pasted: the limit is {FIELD_LIMIT:,} characters"
_NEXT_WORD = re.compile(r"\W*\w*")


class Field:
    def __init__(self, text: str = "", *, placeholder: str = "", secret: bool = False) -> None:
        self.text = text
        self.placeholder = placeholder
        self._secret = secret
        self._cursor = len(text)
        self._has_refused = False

    def paste(self, text: str, tidy: Callable[[str], str] = str) -> None:
        """One that is too long is refused whole, and the field says so until the next key."""
        self._has_refused = len(self.text) + len(text) > FIELD_LIMIT
        if not self._has_refused:
            self.insert(tidy(text))

    def insert(self, text: str) -> None:
        self.text = self.text[: self._cursor] + text + self.text[self._cursor :]
        self._cursor += len(text)

    def press(self, event: Key) -> bool:
        """False if the key has no meaning for text."""
        self._has_refused = False
        if text := typed_text(event):
            self.insert(text)
        elif (target := self._move(event.key)) is not None:
            self._cursor = target
        elif (target := self._move(_DELETES.get(event.key, ""))) is not None:
            start, end = sorted((self._cursor, target))
            self.text, self._cursor = self.text[:start] + self.text[end:], start
        else:
            return False
        return True

    def _move(self, key: str) -> int | None:
        match key:
            case "left" | "ctrl+b":
                return max(0, self._cursor - 1)
            case "right" | "ctrl+f":
                return min(len(self.text), self._cursor + 1)
            case "home" | "ctrl+a":
                return 0
            case "end" | "ctrl+e":
                return len(self.text)
            case "ctrl+left" | "alt+left" | "alt+b":
                return self._cursor - _word_length(self.text[: self._cursor][::-1])
            case "ctrl+right" | "alt+right" | "alt+f":
                return self._cursor + _word_length(self.text[self._cursor :])
        return None

    def draw(self, width: int, styles: Styles, *, active: bool = True) -> Strip:
        """The part around the cursor."""
        if self._has_refused:
            return span(TOO_LONG, styles.bad)
        cursor_style = styles.text + styles.cursor if active else styles.text
        if not self.text:
            return Strip.join([span(" ", cursor_style), span(self.placeholder, styles.muted)])
        before = self._shown(self.text[max(0, self._cursor - width) : self._cursor])
        under = self._shown(self.text[self._cursor : self._cursor + 1]) or " "
        after = self._shown(self.text[self._cursor + 1 : self._cursor + width])
        line = Strip.join([span(before, styles.text), span(under, cursor_style), span(after, styles.text)])
        excess = cell_len(before + under) + bool(after) - width
        return Strip.join([span("…", styles.muted), line.crop(excess + 1)]) if excess > 0 else line

    def _shown(self, text: str) -> str:
        return "•" * len(text) if self._secret else reveal(text).replace("\n", "↵").replace("\t", "→")


# Each deletes as far as the other key would move.
_DELETES = {
    "backspace": "left",
    "ctrl+h": "left",
    "delete": "right",
    "ctrl+d": "right",
    "ctrl+u": "home",
    "ctrl+k": "end",
    "ctrl+w": "ctrl+left",
    "alt+backspace": "ctrl+left",
    "ctrl+backspace": "ctrl+left",
    "alt+d": "ctrl+right",
}


def _word_length(text: str) -> int:
    word = _NEXT_WORD.match(text)
    return word.end() if word else 0
