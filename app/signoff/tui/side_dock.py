"""Owns a tab's side column, and keeps its plan and its changed files in step with the session."""

from collections.abc import Awaitable, Callable

from signoff.core.abandoned import kept
from signoff.core.failure import SignoffError
from signoff.core.outlines import shape_of
from signoff.core.review import SessionTotals
from signoff.core.tools import may_write
from signoff.core.transcript import Block, Notice, Plan, ToolUse, TurnSummary
from signoff.session.session import Session
from signoff.tui.redraw import Redraw
from signoff_widgets.side_column import SideColumn, Work

_ROWS_FOR_CARD_AND_LINE = 18


class SideDock:
    def __init__(self, session: Session, redraw: Redraw) -> None:
        self.column = SideColumn()
        self._session = session
        self._blocks = session.transcript.blocks
        self._redraw = redraw
        self._plan: int | None = None
        """The index of its block."""
        self.changes: SessionTotals | None = SessionTotals()
        self._may_have_changes = False
        self._is_stale = False
        self._is_counting = False
        self.close = session.transcript.watch(self._block_changed)

    def begin(self) -> None:
        """Looks through a conversation that was resumed or rewound."""
        self._plan = max((index for index, block in kept(self._blocks) if isinstance(block, Plan)), default=None)
        self._is_stale = self._may_have_changes = any(map(_may_have_written, reversed(self._blocks)))
        self._redraw.soon()

    def count(self) -> None:
        """Brings `changes` up to date, in the background."""
        if self._is_stale and not self._is_counting:
            self._is_counting = True
            count: Callable[[], Awaitable[None]] = self._count
            self.column.run_worker(count, description="count the changes")

    def draw(self, columns: int, rows: int) -> None:
        """The size is the chat's. The column ends above a card, and the line is one of the transcript's rows."""
        self.count()
        plan = None if self._plan is None else self._blocks[self._plan]
        check = self._session.view.check
        work = Work(plan.steps if isinstance(plan, Plan) else (), self.changes, check.state if check else None)
        has_spare_row = not self._session.view.cards or rows >= _ROWS_FOR_CARD_AND_LINE
        self.column.show(work, columns, has_spare_row=has_spare_row)

    def _block_changed(self, index: int) -> None:
        block = self._blocks[index]
        if isinstance(block, Notice) and block.rewind:
            self.begin()
        elif isinstance(block, Plan):
            self._plan = max(index, self._plan or 0)
        elif _may_have_written(block) or (self._may_have_changes and isinstance(block, Notice | TurnSummary)):
            # Whatever changes files between turns, such as an undo, says so in a notice.
            self._is_stale = self._may_have_changes = True
        else:
            return
        self._redraw.soon()

    async def _count(self) -> None:
        self._is_stale = False
        try:
            self.changes = await self._session.totals()
        except SignoffError:  # the column says so, and /diff names the cause
            self.changes = None
        self._is_counting = False
        self._redraw.soon()


def _may_have_written(block: Block) -> bool:
    block = shape_of(block)
    if isinstance(block, ToolUse):
        return block.call.status.is_over and may_write(block.call.action, block.call.footprint)
    return isinstance(block, TurnSummary) and block.files > 0
