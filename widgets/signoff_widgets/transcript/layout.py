"""The transcript as rows, made only where they are asked for. No height is ever summed: a place is a `Spot`."""

import asyncio
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from signoff.core.checks import CommandRun
from signoff.core.outlines import shape_of
from signoff.core.transcript import AgentText, Block, Plan, ToolUse, Transcript
from signoff_widgets.drawing.lines import Part, WrappedRow, rows_of
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.markdown.code import CodePage
from signoff_widgets.markdown.document import Document, code_at
from signoff_widgets.transcript.block_parts import can_fold, parts_of
from signoff_widgets.transcript.fold import Headings
from signoff_widgets.transcript.folds import BODY, GAP, RANGE_HEADING, RUN_HEADING, Folds, Handle
from signoff_widgets.transcript.loaded import LoadedBlocks
from signoff_widgets.transcript.plain import Gap, Label
from signoff_widgets.transcript.runs import is_blank

MOST_BLOCKS = 256
MOST_ROWS = 2000
MOST_AT_ONCE = 150_000
"""Characters of Markdown that a frame cuts into pages. Where more is new, `catch_up` does it in steps."""
_STEP = 20_000
_NOTHING = Gap(0)
_LAYING_OUT = Label((("Laying out a long reply…", "muted"),))


class Spot(NamedTuple):
    block: int
    part: int = 0
    """The gap above the block and the headings of folds come before `BODY`."""
    row: int = 0


@dataclass(slots=True)
class _Entry:
    block: Block
    document: Document
    parts: list[Part]
    made_for: tuple[int, bool, bool] | None = None
    paged: int = 0
    """How much of the block's text the document has had."""


class Layout:
    def __init__(self, transcript: Transcript, styles: Styles) -> None:
        self.blocks = transcript.blocks
        self.loaded = LoadedBlocks(transcript)
        self.theme_styles = styles
        self.width = 76
        self.folds = Folds(self.blocks)
        self._entries: OrderedDict[int, _Entry] = OrderedDict()
        self._rows: OrderedDict[Part, list[WrappedRow]] = OrderedDict()
        self._row_count = 0
        self.behind: dict[int, _Entry] = {}
        """The blocks that wait for `catch_up`, and show only their start until then."""

    def restyle(self, styles: Styles, width: int) -> None:
        if (styles, width) != (self.theme_styles, self.width):
            self.theme_styles, self.width = styles, width
            self.forget_rows()

    def forget_rows(self) -> None:
        self._rows.clear()
        self._row_count = 0

    def parts(self, index: int) -> list[Part]:
        parts: list[Part] = [_NOTHING] * BODY if self.folds.hiding(index) else self._with_body(index)
        has_rows = len(parts) > BODY
        for part in (RANGE_HEADING, RUN_HEADING):
            fold = self.folds.headed_by(Handle(index, part))
            parts[part] = Headings(fold.headings, self.folds.is_open(Handle(index, part))) if fold else _NOTHING
            has_rows |= fold is not None
        parts[GAP] = Gap(int(has_rows and self._stands_apart(index)))
        return parts

    def can_fold(self, handle: Handle) -> bool:
        return can_fold(self.blocks[handle.block]) if handle.part == BODY else bool(self.folds.headed_by(handle))

    def trim(self, held: range) -> None:
        """Lets go of blocks that have been out of sight for a while, unless they are `held`."""
        for index in self.loaded.trim(held):
            self._entries.pop(index, None)

    def _with_body(self, index: int) -> list[Part]:
        block = self.loaded.get(index)
        entry = self._entries.get(index)
        if entry is None or entry.block is not block:
            entry = self._entries[index] = _Entry(block, Document(isinstance(block, AgentText) and block.reasoning), [])
            if len(self._entries) > MOST_BLOCKS:
                self._entries.popitem(last=False)
        self._entries.move_to_end(index)
        unfolded, newest = self._is_unfolded(index), index == len(self.blocks) - 1
        state = (len(block.text) if isinstance(block, AgentText) else 0, unfolded, newest)
        if isinstance(block, AgentText) and (unfolded or not block.reasoning):
            if len(block.text) - entry.paged > MOST_AT_ONCE:
                self.behind[index] = entry
                return [*(entry.parts or [_NOTHING] * BODY), _LAYING_OUT]
            entry.paged = len(block.text)
        if entry.made_for != state:
            entry.parts, entry.made_for = [_NOTHING] * BODY, state
            entry.parts += parts_of(block, entry.document, unfolded, newest)
        return entry.parts

    async def catch_up(self) -> None:
        while self.behind:
            _, entry = self.behind.popitem()
            assert isinstance(entry.block, AgentText)
            while len(entry.block.text) - entry.paged > _STEP:
                entry.paged += _STEP
                entry.document.update(entry.block.text, entry.paged)
                await asyncio.sleep(0)

    def rows(self, part: Part) -> list[WrappedRow]:
        if (rows := self._rows.get(part)) is not None:
            self._rows.move_to_end(part)
            return rows
        rows = self._rows[part] = rows_of(part.lines(self.theme_styles, self.width), self.width)
        self._row_count += len(rows) + 1
        while self._row_count > MOST_ROWS and len(self._rows) > 1:
            self._row_count -= len(self._rows.popitem(last=False)[1]) + 1
        return rows

    def down_from(self, start: Spot) -> Iterator[tuple[Spot, WrappedRow]]:
        """The rows at and after `start`, which need not exist."""
        for block in self.folds.walk(start.block, 1):
            first_part, first_row = (start.part, start.row) if block == start.block else (0, 0)
            parts = self.parts(block)
            for part in range(first_part, len(parts)):
                rows = self.rows(parts[part])
                for row in range(first_row, len(rows)):
                    yield Spot(block, part, row), rows[row]
                first_row = 0

    def up_from(self, end: Spot) -> Iterator[tuple[Spot, WrappedRow]]:
        """The rows before `end`, the nearest first."""
        for block in self.folds.walk(min(end.block, len(self.blocks) - 1), -1):
            parts = self.parts(block)
            for part in reversed(range(min(len(parts), end.part + 1) if block == end.block else len(parts))):
                at_end = (block, part) == end[:2]
                rows = [] if at_end and not end.row else self.rows(parts[part])
                for row in reversed(range(min(len(rows), end.row) if at_end else len(rows))):
                    yield Spot(block, part, row), rows[row]

    @property
    def end(self) -> Spot:
        return Spot(len(self.blocks))

    def code_blocks(self, index: int) -> list[int]:
        """The parts at which the code blocks of a block start."""
        return [number for number, part in enumerate(self.parts(index)) if isinstance(part, CodePage) and part.first]

    def code_block(self, index: int, part: int) -> tuple[int, str]:
        """The part after a code block, and its source."""
        return code_at(self.parts(index), part)

    def progress(self, spot: Spot) -> float:
        """Roughly how far down `spot` is, from 0 to 1."""
        if spot.block >= len(self.blocks):
            return 1.0
        parts = self.parts(spot.block)
        rows = len(self.rows(parts[spot.part])) if spot.part < len(parts) else 0
        passed = max(0, spot.part - BODY + spot.row / max(1, rows))
        return (spot.block + min(1.0, passed / max(1, len(parts) - BODY))) / len(self.blocks)

    def _is_unfolded(self, index: int) -> bool:
        return self.folds.is_open(Handle(index)) and can_fold(self.blocks[index])

    def _stands_apart(self, index: int) -> bool:
        """Calls, runs, and folded thoughts and plans stack with no gap. An unfolded call ends with one of its own."""
        before = next((other for other in self.folds.walk(index - 1, -1) if not is_blank(self.blocks[other])), None)
        if before is None or self.folds.headed_by(Handle(index, RANGE_HEADING)):
            return True
        if self.folds.hiding(before):
            return not (self.folds.headed_by(Handle(before, RUN_HEADING)) and _is_step(self.blocks[index]))
        if self._is_unfolded(before):
            return not isinstance(shape_of(self.blocks[before]), ToolUse | CommandRun)
        return not (_is_step(self.blocks[before]) and _is_step(self.blocks[index]))


def _is_step(block: Block) -> bool:
    block = shape_of(block)
    return isinstance(block, ToolUse | CommandRun | Plan) or (isinstance(block, AgentText) and block.reasoning)
