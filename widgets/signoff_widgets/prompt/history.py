"""Earlier prompts, walked with Up and Down. The draft left behind is kept, and so are edits on the way."""

from collections.abc import Callable

from signoff.core.mentions import Sources
from signoff.core.prompts import HISTORY_CHARACTERS, HISTORY_ENTRIES
from signoff_widgets.prompt.draft import Draft, restored

_Entry = Draft | str
"""A stored text is made a draft only when it is recalled."""


class PromptHistory:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._sources_of: Callable[[str], Sources] = lambda _: b""
        self._back = 0
        """How many entries back the walk is; 0 at the draft."""
        self._left: dict[int, Draft] = {}

    @property
    def walking(self) -> bool:
        return self._back > 0

    @property
    def waiting_draft(self) -> Draft:
        return self._left[0] if self.walking else Draft()

    def load(self, entries: list[str], sources_of: Callable[[str], Sources]) -> None:
        """Entries that were added while these were being read stay, as the latest."""
        newer = [each for each in self._entries if isinstance(each, Draft) and each.expanded not in entries]
        self._entries, self._sources_of = _newest([*entries, *newer]), sources_of
        self._back = min(self._back, max(1, len(self._entries)))
        self._left = {0: self.waiting_draft}

    def add(self, draft: Draft) -> None:
        last = self._entries[-1] if self._entries else None
        if last is not None and _length(last) == draft.length and _text(last) == draft.expanded:
            self._entries[-1] = draft  # the same text, but its mentions may have come another way
        elif not all(part.isspace() for part in draft.parts):
            self._entries = _newest([*self._entries, draft])

    def step(self, count: int, shown: Draft) -> Draft | None:
        """The entry `count` further back than the one shown; None past either end."""
        back = self._back + count
        if not 0 <= back <= len(self._entries):
            return None
        self._left[self._back], self._back = shown, back
        entry = self._left.get(back) or self._entries[-back]
        return restored(entry, self._sources_of(entry)) if isinstance(entry, str) else entry

    def end_walk(self) -> Draft:
        """Gives back the draft that the walk left behind."""
        draft = self.waiting_draft
        self._back, self._left = 0, {}
        return draft


def _newest(entries: list[_Entry]) -> list[_Entry]:
    entries = entries[-HISTORY_ENTRIES:]
    excess = sum(map(_length, entries)) - HISTORY_CHARACTERS
    while excess > 0 and len(entries) > 1:
        excess -= _length(entries.pop(0))
    return entries


def _length(entry: _Entry) -> int:
    return len(entry) if isinstance(entry, str) else entry.length


def _text(entry: _Entry) -> str:
    return entry if isinstance(entry, str) else entry.expanded
