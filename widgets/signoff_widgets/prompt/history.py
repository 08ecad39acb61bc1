"""Earlier prompts, walked with Up and Down. The draft left behind is kept, and so are edits on the way."""

from collections.abc import Callable

from signoff.core.mentions import Sources
from signoff_widgets.prompt.draft import Draft, restored

_KEPT = 1000


class PromptHistory:
    def __init__(self) -> None:
        self._entries: list[Draft] = []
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
        known = set(entries)
        newer = [entry for entry in self._entries if entry.expanded not in known]
        self._entries = [*(restored(text, sources_of(text)) for text in entries[-_KEPT:]), *newer][-_KEPT:]
        self._back = min(self._back, max(1, len(self._entries)))
        self._left = {0: self.waiting_draft}

    def add(self, draft: Draft) -> None:
        text = draft.expanded
        if self._entries and self._entries[-1].expanded == text:
            self._entries[-1] = draft  # the same text, but its mentions may have come another way
        elif text.strip():
            self._entries = [*self._entries[1 - _KEPT :], draft]

    def step(self, count: int, shown: Draft) -> Draft | None:
        """The entry `count` further back than the one shown; None past either end."""
        back = self._back + count
        if not 0 <= back <= len(self._entries):
            return None
        self._left[self._back], self._back = shown, back
        return self._left.get(back) or self._entries[-back]

    def end_walk(self) -> Draft:
        """Gives back the draft that the walk left behind."""
        draft = self.waiting_draft
        self._back, self._left = 0, {}
        return draft
