"""A session's checkpoints, review and undo.

All the work is done in one thread of its own, in the order of the calls.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.requests import PermissionRequest
from signoff.core.review import (
    FileRewind,
    LatestUndo,
    Moment,
    Review,
    SessionTotals,
    TurnChanges,
    TurnRef,
    UndoPlan,
    UndoResult,
)
from signoff.core.tools import ToolCall, may_write
from signoff.processes.process_group import ProcessGroup
from signoff.processes.worker import Worker
from signoff.workspace.checkpoints import going_back, reviewing, undoing
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.recorder import Recorder
from signoff.workspace.checkpoints.recording import Recording
from signoff.workspace.checkpoints.trouble import cause
from signoff.workspace.writing.transaction import Writer

T = TypeVar("T")

_CLOSING_SECONDS = 2


class Checkpoints:
    def __init__(
        self,
        directory: Path,
        data: Path,
        session_id: str,
        on_notice: Callable[[Level, str], None],
        on_progress: Callable[[str | None], None],
    ) -> None:
        """Does no I/O. The callbacks are called on the event loop."""
        self._on_notice = on_notice
        self._on_progress = on_progress
        self._worker = Worker("checkpoints", lambda failure: on_notice(Level.WARNING, cause(failure)))
        self._processes = ProcessGroup()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._began: asyncio.Future[None] | None = None
        self._preparing: asyncio.Future[None] | None = None
        self._closing: asyncio.Future[None] | None = None
        self._recording = Recording(directory, data, session_id, self._processes, self._notify, self._show_progress)
        self._shows_progress = False

    @property
    def writer(self) -> Writer:
        return self._recording.writer

    def recover(self) -> None:
        """Finishes or rolls back what a killed signoff was writing in the project, and says so."""
        self._submit(self._recording.recover)

    def prepare(self) -> None:
        """Saves the files now, so that the first turn need not wait for that. It says nothing of trouble."""
        if not (self._began or self._preparing):
            self._preparing = self._submit(self._recording.prepare)

    def begin_turn(self, turn_id: str, prompt_text: str) -> None:
        self.recover()
        self._recording.turn_id = turn_id
        self._began = self._submit(lambda: self._recording.begin_turn(turn_id, prompt_text))

    async def ready(self) -> None:
        await _outcome(self._began)

    async def before_allow(self, request: PermissionRequest) -> None:
        if may_write(request.action, request.footprint):
            await _outcome(self._record(lambda recorder: recorder.before_allow(request)))
        else:
            await self.ready()

    def allow_dropped(self, request: PermissionRequest) -> None:
        self._record(lambda recorder: recorder.allow_dropped(request.id))

    def partly_allowed(self, request: PermissionRequest) -> None:
        """After `before_allow` and `StagedEdit.commit`."""
        self._record(lambda recorder: recorder.partly_allowed(request.id))

    def tool_ended(self, tool_id: str) -> None:
        self._record(lambda recorder: recorder.tool_ended(tool_id))

    def ran_unasked(self, call: ToolCall) -> None:
        if may_write(call.action, call.footprint):
            reported = time.time()
            self._record(lambda recorder: recorder.ran_unasked(call, reported))

    def end_turn(self) -> Awaitable[TurnChanges]:
        """Queues the last checkpoint before it returns, so that a turn which begins in the same step comes after it."""
        self._recording.turn_id = None
        ended = self._submit(self._recording.end_turn)
        self._submit(self._recording.prune)
        if ended is None:
            ended = asyncio.get_running_loop().create_future()
            ended.set_result(TurnChanges())
        return asyncio.shield(ended)

    async def plan_undo(self) -> UndoPlan:
        return await self._ask(lambda journal: undoing.plan(journal, is_redo=False), needs_last_turn=True)

    async def plan_redo(self) -> UndoPlan:
        return await self._ask(lambda journal: undoing.plan(journal, is_redo=True))

    async def apply(self, plan: UndoPlan, ticked: frozenset[str]) -> UndoResult:
        """`ticked` holds keys of the plan's files. Once begun it is finished, even if the caller is cancelled."""
        progress = "redoing" if plan.is_redo else "undoing"
        return await self._ask(lambda journal: undoing.apply(journal, plan, ticked), writes=True, progress=progress)

    async def plan_rewind(self, turns: Sequence[TurnRef], first: int) -> FileRewind:
        return await self._ask(lambda journal: going_back.plan(journal, turns, first), needs_last_turn=True)

    async def apply_rewind(self, plan: FileRewind, ticked: frozenset[str], rewind_id: str | None) -> UndoResult:
        """As `apply`. A redo takes all of it back."""
        work = partial(going_back.apply, previewed=plan, ticked=ticked, rewind_id=rewind_id)
        return await self._ask(work, writes=True, progress="rewinding")

    async def latest_undo(self) -> LatestUndo | None:
        return await self._ask(going_back.latest_undo)

    async def moment(self) -> Moment:
        """It takes no checkpoint."""
        return await self._answer(self._recording.moment)

    async def catch_up(self) -> None:
        """Before we write in the folder between turns, other than through an undo."""
        await _outcome(self._submit(lambda: self._recording.record_between_turns(Recorder.catch_up)))

    async def pass_over(self) -> None:
        """After that, so that it is not listed as a background job's work."""
        await _outcome(self._submit(lambda: self._recording.record_between_turns(Recorder.pass_over)))

    async def is_rewound(self, rewind_id: str) -> bool:
        """Whether that rewind's files went back, and were not redone."""
        return await self._ask(lambda journal: going_back.is_in_force(journal, rewind_id))

    async def review(self, whole_session: bool) -> Review:
        return await self._ask(lambda journal: reviewing.review(journal, whole_session), needs_last_turn=True)

    async def revert(self, review: Review, file_index: int, hunk_index: int | None) -> UndoResult:
        return await self._ask(lambda journal: reviewing.revert(journal, review, file_index, hunk_index), writes=True)

    async def totals(self) -> SessionTotals:
        """As of the last checkpoint. It takes none itself, and adds no notice."""
        return await self._answer(self._recording.totals)

    async def close(self) -> None:
        """Gives what is queued a moment to finish, then ends it. Safe to repeat."""
        self._closing = self._closing or self._submit(self._recording.finish)
        self._recording.is_closing = True
        self._worker.close()
        assert self._closing
        if self._preparing and not (self._preparing.done() or self._began):
            self._processes.cancel()  # no turn needs it
        try:
            await asyncio.wait([self._closing], timeout=_CLOSING_SECONDS)
        finally:
            self._processes.cancel()
        await asyncio.wait([self._closing])

    def _job(self, work: Callable[[], T]) -> Callable[[], T]:
        def run() -> T:
            try:
                return work()
            finally:
                self._processes.release()
                if self._shows_progress:
                    self._show_progress(None)

        self._loop = asyncio.get_running_loop()
        return run

    def _submit(self, work: Callable[[], T]) -> asyncio.Future[T] | None:
        return None if self._closing else self._worker.post(self._job(work))

    def _record(self, work: Callable[[Recorder], T]) -> asyncio.Future[T | None] | None:
        return self._submit(lambda: self._recording.record(work))

    async def _ask(
        self, work: Callable[[Journal], T], needs_last_turn: bool = False, writes: bool = False, progress: str = ""
    ) -> T:
        return await self._answer(lambda: self._recording.answer(work, needs_last_turn, writes, progress))

    async def _answer(self, work: Callable[[], T]) -> T:
        if self._closing:
            raise SignoffError("The session is closed")
        return await self._worker.ask(self._job(work))

    def _show_progress(self, text: str | None) -> None:
        self._shows_progress = text is not None
        self._on_loop(lambda: self._on_progress(text))

    def _notify(self, level: Level, text: str) -> None:
        self._on_loop(lambda: self._on_notice(level, text))

    def _on_loop(self, callback: Callable[[], None]) -> None:
        if self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(callback)


async def _outcome(work: asyncio.Future[T] | None) -> T | None:
    """Cancelling the wait does not cancel the work."""
    return await asyncio.shield(work) if work else None
