"""Finds text in the whole transcript, folded or not. Matches are counted in the source; only one is ever laid out."""

import re
from bisect import bisect_right
from itertools import accumulate

from signoff.core.output import settled, uncoloured
from signoff.core.transcript import AgentText, Block, ToolUse
from signoff_widgets.markdown.document import Document
from signoff_widgets.transcript.block_parts import parts_of
from signoff_widgets.transcript.folds import BODY, Handle
from signoff_widgets.transcript.layout import Layout, Spot
from signoff_widgets.transcript.selection import Point, Selection, stretch


class TranscriptSearch:
    def __init__(self, layout: Layout, query: str) -> None:
        self.pattern = re.compile(re.escape(query), re.IGNORECASE)
        self.position = 0
        """Of the current match, from 0."""
        self._layout = layout
        self._query = query.lower()
        self._counts = [self._count(block) for block in layout.blocks]
        self._stale: set[int] = set()
        self._opened: list[Handle] = []

    @property
    def total(self) -> int:
        return sum(self._counts)

    def changed(self, index: int) -> None:
        self._stale.add(index)

    def start_near(self, block: int) -> None:
        """At the last match up to the end of `block`, else at the first."""
        self.position = max(0, sum(self._counts[: block + 1]) - 1)

    def step(self, direction: int) -> None:
        self._counts += [0] * (len(self._layout.blocks) - len(self._counts))
        while self._stale:
            index = self._stale.pop()
            self._counts[index] = self._count(self._layout.blocks[index])
        self.position = (self.position + direction) % max(1, self.total)

    def refold(self) -> None:
        """Fold again what was unfolded only to show a match."""
        while self._opened:
            self._layout.folds.set_open(self._opened.pop(), False)

    def locate(self) -> Selection | None:
        """The current match, unfolded. One that is only in the markup gives the start of its page."""
        self.refold()
        ends = list(accumulate(self._counts))
        if (block := bisect_right(ends, self.position)) == len(ends):
            return None
        layout, skipped = self._layout, self.position - ends[block] + self._counts[block]
        self._opened = layout.folds.reveal(block)
        spot = Spot(block, BODY)
        for number, part in enumerate(layout.parts(block)):
            if found := part.text.lower().count(self._query):
                spot = Spot(block, number)
                if skipped < found:
                    break
                skipped -= found
        matches = [
            (spot._replace(row=number), match.span())
            for part in layout.parts(block)[spot.part : spot.part + 1]
            for number, row in enumerate(layout.rows(part))
            if row.start == 0 and not row.line.ornament
            for match in self.pattern.finditer(row.text)
        ]
        if matches:
            return stretch(layout, *matches[min(skipped, len(matches) - 1)])
        return Selection(Point(spot, 0), Point(spot, 0))

    def _count(self, block: Block) -> int:
        if isinstance(block, AgentText):
            return block.text.lower().count(self._query)
        if isinstance(block, ToolUse) and not any(self._query in text.lower() for text in _texts(block) if text):
            return 0  # without working out its diff
        return sum(part.text.lower().count(self._query) for part in parts_of(block, Document(), unfolded=True))


def _texts(use: ToolUse) -> list[str | None]:
    call = use.call
    texts: list[str | None] = [call.title, call.detail, uncoloured(settled(call.output)), use.warning]
    texts += [str(use.decision), use.decision.reason] if use.decision else []
    changes = call.footprint.changes
    return texts + [text for it in changes for text in (it.path, it.patch, it.old_text, it.new_text)]
