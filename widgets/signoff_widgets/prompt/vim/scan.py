"""Steps through a draft's text for one command, which may take only so many steps.

A place is an offset at which a glyph starts. The end of a line is a place too, where its line feed is.
"""

import unicodedata
from collections.abc import Callable
from functools import lru_cache

from rich.cells import cell_len

from signoff_widgets.drawing.wrapping import TAB_STOP
from signoff_widgets.prompt.buffer import glyph_after, glyph_before
from signoff_widgets.prompt.draft import MARK

BLANK = ""
_MOST_STEPS = 10_000
_STEPS_FOR_JOINED_GLYPH = 50
_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL")
"""Each of these ends a word of another, since they are written without spaces."""


class Refused(Exception):
    """The command does nothing. With a text, the user is told why."""


class Scan:
    def __init__(self, text: str) -> None:
        self.text = text
        self.size = len(text)
        self._steps = _MOST_STEPS

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise Refused("That reaches too far for one command: use a smaller count or selection")

    def after(self, place: int) -> int:
        self.spend()
        if place + 1 < self.size and _may_join(self.text[place : place + 2]):
            self.spend(_STEPS_FOR_JOINED_GLYPH)
            return glyph_after(self.text, place)
        return min(place + 1, self.size)

    def before(self, place: int) -> int:
        self.spend()
        if place > 1 and _may_join(self.text[place - 2 : place]):
            self.spend(_STEPS_FOR_JOINED_GLYPH)
            return glyph_before(self.text, place)
        return max(place - 1, 0)

    def at(self, place: int) -> str:
        return self.text[place] if place < self.size else "\n"

    def kind(self, place: int, *, big: bool) -> str:
        """Neighbours of one kind make a word. A `big` word ends only at a blank."""
        kind = _kind(self.at(place))
        return "word" if big and kind else kind

    def skip(self, place: int, goes_on: Callable[[int], bool]) -> int:
        while place < self.size and goes_on(place):
            place = self.after(place)
        return place

    def skip_back(self, place: int, goes_on: Callable[[int], bool]) -> int:
        """`goes_on` is asked about the place ahead, so the result is the first of the run."""
        while place and goes_on(earlier := self.before(place)):
            place = earlier
        return place

    def ends_line(self, place: int) -> bool:
        return self.at(place) == "\n"

    def starts_line(self, place: int) -> bool:
        return not place or self.text[place - 1] == "\n"

    def is_empty_line(self, place: int) -> bool:
        return self.starts_line(place) and self.ends_line(place)

    def line_start(self, place: int) -> int:
        return self.text.rfind("\n", 0, place) + 1

    def line_end(self, place: int) -> int:
        end = self.text.find("\n", place)
        return self.size if end < 0 else end

    def skip_spaces(self, place: int) -> int:
        return self.skip(place, lambda each: self.text[each] in " \t")

    def indent_end(self, place: int) -> int:
        return self.skip_spaces(self.line_start(place))

    def on_glyph(self, place: int) -> int:
        """In normal mode the cursor is at the end of a line only if that is empty."""
        return self.before(place) if self.ends_line(place) and not self.starts_line(place) else place

    def first_word(self, place: int) -> int:
        return self.on_glyph(self.indent_end(place))

    def line(self, place: int, count: int) -> int:
        """The start of the line so many below, or above if negative, or of the last one that there is."""
        start = self.line_start(place)
        for _ in range(abs(count)):
            self.spend()
            if count < 0 and start:
                start = self.line_start(start - 1)
            elif count > 0 and (end := self.line_end(start)) < self.size:
                start = end + 1
            else:
                break
        return start

    def along(self, place: int, count: int) -> int:
        """So many glyphs to the right, or to the left if negative, within the line."""
        for _ in range(abs(count)):
            if self.starts_line(place) if count < 0 else self.ends_line(place):
                break
            place = self.before(place) if count < 0 else self.after(place)
        return place

    def column(self, place: int) -> int:
        start, column = self.line_start(place), 0
        while start < place:
            start, width = self._step_with_width(start)
            column += width
        return column

    def at_column(self, place: int, column: int) -> int:
        place = self.line_start(place)
        while not self.ends_line(place):
            following, width = self._step_with_width(place)
            if (column := column - width) < 0:
                break
            place = following
        return place

    def _step_with_width(self, place: int) -> tuple[int, int]:
        following = self.after(place)
        return following, _width(self.text[place:following])


@lru_cache(4096)
def _width(glyph: str) -> int:
    return TAB_STOP if glyph == "\t" else max(1, cell_len(glyph))


def _may_join(pair: str) -> bool:
    return not pair.isascii() and "\n" not in pair and (pair[0] == "\u200d" or _continues(pair[1]))


@lru_cache(4096)
def _continues(character: str) -> bool:
    """Marks, joiners, skin tones and the letters of a flag."""
    is_emoji_part = "\U0001f1e6" <= character <= "\U0001f1ff" or "\U0001f3fb" <= character <= "\U0001f3ff"
    return is_emoji_part or not cell_len(character)


@lru_cache(4096)
def _kind(character: str) -> str:
    if character.isspace():
        return BLANK
    if character == MARK:
        return "chip"
    if character.isalnum() or character == "_":
        name = unicodedata.name(character, "")
        return next((script for script in _SCRIPTS if name.startswith(script)), "word")
    return "emoji" if character >= "\U0001f000" else "sign"
