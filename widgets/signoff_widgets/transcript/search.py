"""Finds text in the whole transcript, folded or not. Matches are counted in the source; only one is ever laid out.

Counting goes by batches in a thread, since most of a long transcript has to be read from the store.
"""

import asyncio
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain

from signoff.core.output import settled, uncoloured
from signoff.core.slicing import line_slices
from signoff.core.transcript import AgentText, Block, ToolUse, Transcript
from signoff.core.value import replace
from signoff_widgets.markdown.document import Document
from signoff_widgets.transcript.block_parts import parts_of
from signoff_widgets.transcript.folds import BODY
from signoff_widgets.transcript.layout import Layout, Spot
from signoff_widgets.transcript.selection import Point, Selection, stretch

_COUNTED, _DUE, _BEING_COUNTED = range(3)
_ECHO_FIRST = 0.03
"""Seconds. The key is drawn before a thread competes with that, and a burst of keys makes one search."""
_SLICE = 30_000
"""Characters. A regular expression holds the interpreter's lock until it ends, and so holds up the keys."""


class TranscriptSearch:
    def __init__(self, transcript: Transcript, layout: Layout) -> None:
        self.pattern = re.compile("")
        self.is_complete = False
        """Each block has been counted once."""
        self._transcript = transcript
        self._layout = layout
        self._query = ""
        self._counts: dict[int, int] = {}
        """Of the blocks that have a match."""
        self._states = bytearray()
        self._current: tuple[int, int] | None = None
        """A block, and which of its matches."""

    def set_query(self, query: str) -> None:
        """Where a part of the query was not found just now, it is not looked for."""
        if not (self._query and self._query in query.lower()):
            self._states = bytearray([_DUE]) * len(self._transcript.blocks)
        for index in self._counts:
            self._states[index] = _DUE
        self.pattern, self._query = re.compile(re.escape(query), re.IGNORECASE), query.lower()
        self._counts, self._current, self.is_complete = {}, None, False

    @property
    def total(self) -> int:
        return sum(self._counts.values())

    @property
    def position(self) -> int:
        """Of the current match, from 0."""
        block, number = self._current or (0, 0)
        return number + sum(count for index, count in self._counts.items() if index < block)

    @property
    def current_block(self) -> int | None:
        return self._current[0] if self._current else None

    def changed(self, index: int) -> None:
        self._states.extend([_DUE] * (index + 1 - len(self._states)))
        self._states[index] = _DUE

    async def start_near(self, block: int, on_found: Callable[[], None]) -> None:
        """At the last match up to the end of `block`, else at the first. That is shown before the rest is counted."""
        await asyncio.sleep(_ECHO_FIRST)
        end = len(self._states)
        order = chain(reversed(range(min(block + 1, end))), range(block + 1, end))
        async for batch in self._transcript.read(self._due(order)):
            await self._take(batch)
            if not self._current and (found := next(filter(self._counts.get, batch), None)) is not None:
                self._current = found, self._counts[found] - 1 if found <= block else 0
                on_found()
        self.is_complete = True

    async def step(self, direction: int) -> None:
        async for batch in self._transcript.read(self._due(range(len(self._states)))):
            await self._take(batch)
        skipped, self._current = (self.position + direction) % max(1, self.total), None
        for index in sorted(self._counts):
            if skipped < self._counts[index]:
                self._current = index, skipped
                return
            skipped -= self._counts[index]

    def locate(self) -> Selection | None:
        """The current match, once its block is unfolded. One that is only in the markup gives the start of its page."""
        if self._current is None:
            return None
        layout, (block, skipped) = self._layout, self._current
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

    def _due(self, indexes: Iterable[int]) -> Iterator[int]:
        for index in indexes:
            if self._states[index] != _COUNTED:
                self._states[index] = _BEING_COUNTED
                yield index

    async def _take(self, batch: Mapping[int, Block]) -> None:
        counts = await asyncio.to_thread(lambda: [_count(block, self._query) for block in batch.values()])
        for index, count in zip(batch, counts, strict=True):
            self._counts.pop(index, None)
            if count:
                self._counts[index] = count
            if self._states[index] == _BEING_COUNTED:  # and has not changed meanwhile
                self._states[index] = _COUNTED


def _count(block: Block, query: str) -> int:
    if isinstance(block, AgentText):
        return block.text.lower().count(query)
    in_output = 0
    if isinstance(block, ToolUse):
        pieces = line_slices(block.call.output, _SLICE)
        in_output = sum(uncoloured(settled(lines)).lower().count(query) for lines in pieces)
        if not any(query in text.lower() for text in _texts(block) if text):
            return in_output  # without working out its diff
        block = replace(block, call=replace(block.call, output="\n" * bool(block.call.output)))
    return in_output + sum(part.text.lower().count(query) for part in parts_of(block, Document(), unfolded=True))


def _texts(use: ToolUse) -> list[str | None]:
    call = use.call
    texts: list[str | None] = [call.title, call.detail, use.warning]
    texts += [str(use.decision), use.decision.reason] if use.decision else []
    changes = call.footprint.changes
    return texts + [text for it in changes for text in (it.path, it.patch, it.old_text, it.new_text)]
