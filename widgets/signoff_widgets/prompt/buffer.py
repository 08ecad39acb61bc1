"""A draft under edit: the cursor, the selection, readline's keys, and undo. It knows nothing of the screen."""

import re
from collections import deque

from signoff.core.mentions import Source
from signoff_widgets.prompt.draft import MARK, Draft
from signoff_widgets.prompt.layout import cells_of

_UNDO_STEPS = 200
_UNDO_CHARACTERS = 20_000_000
_LONGEST_GLYPH = 32
_LONGEST_WORD = 4096
_WORD = re.compile(rf"[^\w{MARK}]*(?:{MARK}|\w*)")
_SPACED_WORD = re.compile(rf"\s*(?:{MARK}|[^\s{MARK}]*)")
# A key that deletes, and the key that would move over the same text.
_DELETES = {"backspace": "left", "delete": "right", "ctrl+d": "right"}
_CUTS = {
    "alt+backspace": "alt+b",
    "ctrl+backspace": "alt+b",
    "alt+d": "alt+f",
    "alt+delete": "alt+f",
    "ctrl+delete": "alt+f",
}

States = deque[tuple[Draft, int]]
"""Drafts, each with its cursor."""


class Buffer:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.cursor = 0
        self.anchor: int | None = None
        """The other end of the selection."""
        self.marked: range | None = None
        """A selection that does not end at the cursor, as in vim. It lasts until the next move or edit."""
        self._undo: States = deque(maxlen=_UNDO_STEPS)
        self._redo: States = deque()
        self._last_edit = ""
        self._edits_as_one: int | None = None
        self._cut = Draft()

    @property
    def selection(self) -> range:
        if self.marked is not None:
            return self.marked
        anchor = self.cursor if self.anchor is None else self.anchor
        return range(min(anchor, self.cursor), max(anchor, self.cursor))

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    def move(self, offset: int, *, select: bool = False) -> None:
        self.anchor = (self.cursor if self.anchor is None else self.anchor) if select else None
        self.cursor, self.marked, self._last_edit = offset, None, ""

    def undo_as_one(self, joins: bool = True) -> None:
        """All edits from here to the next call."""
        self._edits_as_one = 0 if joins else None

    def undo(self, count: int, *, to_change: bool = False) -> None:
        """Redoes, if it is negative. With `to_change`, the way back also leaves the cursor at the change."""
        source, destination = (self._undo, self._redo) if count > 0 else (self._redo, self._undo)
        for _ in range(min(abs(count), len(source))):
            draft, cursor = source.pop()
            destination.append((self.draft, min(cursor, len(self.draft.text)) if to_change else self.cursor))
            self.draft = draft
            self.move(cursor)
            self.undo_as_one(self._edits_as_one is not None)

    def load(self, draft: Draft) -> None:
        """Begin on another text, which undo does not reach behind."""
        self._undo.clear()
        self._redo.clear()
        self.undo_as_one(self._edits_as_one is not None)
        self.draft = draft
        self.move(len(draft.text))

    def replace(self, start: int, end: int, new: Draft, edit: str = "") -> None:
        """Edits of the same name that follow one another are undone together."""
        if start == end and not new.text:
            return
        is_joined = edit and edit == self._last_edit
        if self._edits_as_one is not None:
            is_joined, self._edits_as_one = self._edits_as_one > 0, self._edits_as_one + 1
        if not is_joined:
            self._undo.append((self.draft, self.cursor))
            while len(self._undo) > 1 and len(self._undo) * len(self.draft.text) > _UNDO_CHARACTERS:
                self._undo.popleft()
            while new.chips and len(self._undo) > 1 and _chip_characters(self._undo) > _UNDO_CHARACTERS:
                self._undo.popleft()
        self._redo.clear()
        self.draft = self.draft.part(0, start) + new + self.draft.part(end)
        self.move(start + len(new.text))
        self._last_edit = edit

    def insert(self, new: Draft, edit: str = "") -> None:
        self.replace(self.selection.start, self.selection.stop, new, edit)

    def type(self, text: str, source: Source = Source.TYPED) -> None:
        self.insert(Draft.of(text, source.times(text.count("@"))), "type")
        if text.isspace():
            self._last_edit = ""

    def press(self, key: str) -> bool:
        """False if the key has no meaning here."""
        text, cursor = self.draft.text, self.cursor
        if (target := self._target(key.replace("shift+", ""))) is not None:
            if self.selection and key in ("left", "right"):
                target = self.selection.start if key == "left" else self.selection.stop
            self.move(target, select="shift+" in key)
        elif self.selection and (key in _DELETES or key in _CUTS or key == "ctrl+w"):
            self.insert(Draft())
        elif (target := self._target(_DELETES.get(key, ""))) is not None:
            self.replace(min(cursor, target), max(cursor, target), Draft(), key)
        elif (target := self._target(_CUTS.get(key, ""))) is not None:
            self._cut_to(target)
        elif key == "ctrl+w":
            self._cut_to(self._word_before(_SPACED_WORD))
        elif key == "ctrl+u":  # at the edge of a line, this and Ctrl+K take the line end
            self._cut_to(max(0, min(self.draft.line_start(cursor), cursor - 1)))
        elif key == "ctrl+k":
            self._cut_to(min(len(text), max(self.draft.line_end(cursor), cursor + 1)))
        elif key == "alt+y":  # readline's Ctrl+Y answers cards here
            self.insert(self._cut)
        elif key in ("ctrl+z", "ctrl+underscore", "ctrl+slash", "ctrl+minus"):
            self.undo(1)
        elif key in ("alt+z", "ctrl+shift+z"):
            self.undo(-1)
        else:
            return False
        return True

    def _target(self, key: str) -> int | None:
        draft, cursor = self.draft, self.cursor
        match key:
            case "left" | "ctrl+b":
                return glyph_before(draft.text, cursor)
            case "right" | "ctrl+f":
                return glyph_after(draft.text, cursor)
            case "home" | "ctrl+a":
                return draft.line_start(cursor)
            case "end" | "ctrl+e":
                return draft.line_end(cursor)
            case "ctrl+home" | "alt+less_than_sign":
                return 0
            case "ctrl+end" | "alt+greater_than_sign":
                return len(draft.text)
            case "ctrl+left" | "alt+left" | "alt+b":
                return self._word_before(_WORD)
            case "ctrl+right" | "alt+right" | "alt+f":
                return cursor + _length(_WORD, draft.text[cursor : cursor + _LONGEST_WORD])
        return None

    def _word_before(self, word: re.Pattern[str]) -> int:
        return self.cursor - _length(word, self.draft.text[max(0, self.cursor - _LONGEST_WORD) : self.cursor][::-1])

    def _cut_to(self, target: int) -> None:
        start, end = sorted((self.cursor, target))
        if start < end:
            cut, earlier = self.draft.part(start, end), self._cut if self._last_edit == "cut" else Draft()
            self._cut = cut + earlier if target < self.cursor else earlier + cut
            self._last_edit = ""  # each cut is undone by itself
            self.replace(start, end, Draft(), "cut")


def glyph_before(text: str, offset: int) -> int:
    start = max(0, offset - _LONGEST_GLYPH)
    return start + max((cell.offset for cell in cells_of(Draft.of(text[start:offset]))), default=0)


def glyph_after(text: str, offset: int) -> int:
    ahead = Draft.of(text[offset : offset + _LONGEST_GLYPH])
    return offset + next((cell.offset for cell in cells_of(ahead) if cell.offset), len(ahead.text))


def _length(pattern: re.Pattern[str], text: str) -> int:
    match = pattern.match(text)
    return match.end() if match else 0


def _chip_characters(states: States) -> int:
    """States share their chips, so each counts once."""
    return sum({id(chip): len(chip.text) for draft, _ in states for chip in draft.chips}.values())
