"""A chip, opened."""

from collections.abc import Callable

from textual import events
from textual.strip import Strip

from signoff.core.prompts import PROMPT_LIMIT
from signoff_widgets.dialogs.dialog import Dialog
from signoff_widgets.drawing.frame import Hint
from signoff_widgets.drawing.strips import span
from signoff_widgets.prompt.draft import Chip, Draft, line_count, with_line_feeds
from signoff_widgets.prompt.text_box import TextBox

_FEWEST_ROWS = 8
_LINES_COUNTED_IN = 1_000_000
"""Characters. Counting more after each key would be felt."""


class PasteEditor(Dialog[None]):
    """Closing it keeps the edit, which undo in the prompt takes back.

    `keep` is called at once, unlike a screen's callback, so that an Enter right after Esc sends the edited text.
    """

    WIDTH = 124

    def __init__(self, chip: Chip, keep: Callable[[str], None]) -> None:
        super().__init__(f"Edit {chip.origin} text" if chip.origin else f"Edit {chip.label}")
        self._box = TextBox(Draft.of(chip.text))
        self._keep = keep
        self._is_full = False

    def hints(self) -> list[Hint]:
        return [("Esc", "Done"), ("^Z", "Undo"), ("PgUp PgDn", "Scroll")]

    def corner(self) -> str:
        if self._is_full:
            return f"Not pasted: the limit is {PROMPT_LIMIT >> 20} MB"
        text = self._box.buffer.draft.text
        if len(text) > _LINES_COUNTED_IN:
            return f"{self._box.buffer.cursor / len(text):.0%}"
        line = text.count("\n", 0, self._box.buffer.cursor) + 1
        return f"line {line:,} of {max(line, line_count(text)):,}"

    def draw(self, width: int, height: int) -> list[Strip]:
        self._box.fit(width, height)
        lines = [self._box.draw(row, self.theme_styles) for row in self._box.rows]
        return lines + [span("")] * (min(height, _FEWEST_ROWS) - len(lines))

    def take_key(self, event: events.Key) -> None:
        self._is_full = False
        if event.key in ("enter", "tab"):
            self._box.buffer.type("\n" if event.key == "enter" else "\t")
        elif event.key in ("pageup", "pagedown"):
            self.scroll_lines(max(1, len(self._box.rows) - 1) * (-1 if event.key == "pageup" else 1))
        else:
            self._box.press(event)

    def paste(self, text: str) -> None:
        self._is_full = not self._box.has_room_for(text)
        if not self._is_full:
            self._box.buffer.insert(Draft.of(with_line_feeds(text)))
        self.redraw()

    def scroll_lines(self, count: int) -> None:
        self._box.move_rows(count)

    def cancel(self) -> None:
        self._keep(self._box.buffer.draft.expanded)
        super().cancel()

    def on_click(self, event: events.Click) -> None:
        if self._box.rows and (point := event.get_content_offset(self._canvas)):
            self._box.buffer.move(self._box.offset_at(point.x - 2, point.y - 1))
            self.redraw()
