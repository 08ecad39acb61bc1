"""A session's checkpoints, review and undo.

All the work is done in one thread of its own, in the order of the calls. Recording never raises: trouble becomes one
notice, and the turn runs without undo.
"""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from signoff.core.events import Level
from signoff.core.failure import Failure, SignoffError
from signoff.core.requests import PermissionRequest
from signoff.core.review import Review, TurnChanges, UndoPlan, UndoResult
from signoff.core.tools import ToolCall, may_write
from signoff.processes.tasks import Tasks
from signoff.workspace import disk
from signoff.workspace.checkpoints import pruning, reviewing, undoing
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.recorder import Recorder
from signoff.workspace.checkpoints.scanner import TooMuch
from signoff.workspace.git import Lifeline, in_thread

T = TypeVar("T")

_TROUBLE = (SignoffError, OSError, sqlite3.Error, ValueError)
_NAMES_IN_NOTICE = 5
_CLOSING_SECONDS = 2


def _home(data: Path) -> Path:
    return data.absolute() / "checkpoints"


def _failure(error: Exception, home: Path) -> Failure:
    if isinstance(error, SignoffError):
        return error.failure
    remedy = f"Check that the disk has room and that {home} can be written. If it is damaged, delete it."
    return Failure("The checkpoints could not be read or written", str(error), remedy)


async def forget(data: Path, session_id: str) -> None:
    """Deletes a session's checkpoints. What cannot be deleted now goes when it expires."""
    with suppress(*_TROUBLE):
        await in_thread(lambda lifeline: pruning.forget_session(_home(data), session_id, lifeline))


class History:
    def __init__(
        self,
        directory: Path,
        data: Path,
        session_id: str,
        on_notice: Callable[[Level, str], None],
        on_progress: Callable[[str | None], None],
    ) -> None:
        """Does no I/O. The callbacks are called on the event loop."""
        self._directory = directory
        self._home = _home(data)
        self._session_id = session_id
        self._on_notice = on_notice
        self._on_progress = on_progress
        self._worker = ThreadPoolExecutor(1, "checkpoints")
        self._lifeline = Lifeline()
        self._tasks = Tasks()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._began: Future[None] | None = None
        self._closing: Future[None] | None = None
        # These belong to the worker.
        self._journal: Journal | None = None
        self._recorder: Recorder | None = None
        self._trouble: Failure | None = None
        self._is_hopeless = False
        self._shows_progress = False

    def begin_turn(self, turn_id: str, prompt_text: str) -> None:
        self._began = self._submit(lambda: self._guarded(lambda: self._begin(prompt_text)))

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
            self._record(lambda recorder: recorder.ran_unasked(call))

    def end_turn(self) -> Awaitable[TurnChanges]:
        """In line at once, ahead of a turn that begins in the same step."""

        def end(recorder: Recorder) -> TurnChanges | None:
            recorder.end_turn()
            return reviewing.turn_changes(self._opened(), recorder.entry) if recorder.entry else None

        async def changes() -> TurnChanges:
            return await _outcome(ended) or TurnChanges()

        ended = self._record(end)
        self._submit(self._prune)
        return self._tasks.spawn(changes())

    async def plan_undo(self) -> UndoPlan:
        return await self._ask(lambda journal: undoing.plan(journal, is_redo=False), needs_last_turn=True)

    async def plan_redo(self) -> UndoPlan:
        return await self._ask(lambda journal: undoing.plan(journal, is_redo=True))

    async def apply(self, plan: UndoPlan, ticked: frozenset[str]) -> UndoResult:
        """`ticked` holds keys of the plan's files. Once begun it is finished, even if the caller is cancelled."""
        return await self._ask(lambda journal: undoing.apply(journal, plan, ticked))

    async def review(self, whole_session: bool) -> Review:
        return await self._ask(lambda journal: reviewing.review(journal, whole_session), needs_last_turn=True)

    async def revert(self, review: Review, file_index: int, hunk_index: int | None) -> UndoResult:
        return await self._ask(lambda journal: reviewing.revert(journal, review, file_index, hunk_index))

    async def close(self) -> None:
        """Gives what is queued a moment to finish, then ends it. Safe to repeat."""
        self._closing = self._closing or self._submit(self._finish)
        self._worker.shutdown(wait=False)
        finished = self._tasks.spawn(_outcome(self._closing))
        try:
            await asyncio.wait([finished], timeout=_CLOSING_SECONDS)
        finally:
            self._lifeline.cut()
        await finished

    def _submit(self, work: Callable[[], T]) -> Future[T] | None:
        def run() -> T:
            try:
                return work()
            finally:
                self._lifeline.rest()

        self._loop = asyncio.get_running_loop()
        return None if self._closing else self._worker.submit(run)

    def _record(self, work: Callable[[Recorder], T]) -> Future[T | None] | None:
        def record() -> T | None:
            if self._recorder is None:
                return None
            with self._opened().store.held():
                return work(self._recorder)

        return self._submit(lambda: self._guarded(record))

    async def _ask(self, work: Callable[[Journal], T], needs_last_turn: bool = False) -> T:
        def answer() -> T:
            if self._trouble and needs_last_turn:
                raise SignoffError("Review and undo are unavailable", _cause(self._trouble), self._trouble.remedy)
            try:
                with self._opened().store.held():
                    return work(self._opened())
            except _TROUBLE as error:
                failure = _failure(error, self._home)
                raise SignoffError(failure.what, failure.why, failure.remedy, failure.kind) from error

        if (result := await _outcome(self._submit(answer))) is None:
            raise SignoffError("The session is closed")
        return result

    def _opened(self) -> Journal:
        if self._journal is None:
            self._journal = Journal(self._home, disk.followed(self._directory), self._session_id, self._lifeline)
        return self._journal

    def _begin(self, prompt: str) -> None:
        if self._is_hopeless:
            return
        with self._opened().store.held():
            self._recorder = self._recorder or Recorder(self._opened(), self._show_progress)
            known = self._recorder.skipped
            self._recorder.begin_turn(prompt)
        self._trouble = None
        if skipped := [f"{name} ({why})" for name, why in sorted(self._recorder.skipped.items()) if name not in known]:
            more = f" and {len(skipped) - _NAMES_IN_NOTICE:,} more" if len(skipped) > _NAMES_IN_NOTICE else ""
            self._notify(Level.INFO, f"Not saved for undo: {', '.join(skipped[:_NAMES_IN_NOTICE])}{more}.")

    def _guarded(self, work: Callable[[], T]) -> T | None:
        """After trouble, the next turn starts afresh."""
        try:
            return work()
        except _TROUBLE as error:
            failure = _failure(error, self._home)
            if self._trouble is None and not self._lifeline.is_cut:
                self._notify(Level.WARNING, f"Undo is unavailable. {_cause(failure)} {failure.remedy}".strip())
            self._trouble, self._is_hopeless = failure, isinstance(error, TooMuch)
            self._abandon(with_seed=not (self._is_hopeless or self._lifeline.is_cut))
            return None
        finally:
            if self._shows_progress:
                self._show_progress(None)

    def _prune(self) -> None:
        try:
            if self._recorder and pruning.is_due(self._home):
                pruning.prune(self._home, self._lifeline)
        except _TROUBLE as error:
            if not self._lifeline.is_cut:
                self._notify(Level.WARNING, f"Old checkpoints were not pruned. {_cause(_failure(error, self._home))}")

    def _finish(self) -> None:
        with suppress(*_TROUBLE):  # it only saves the next session some time
            if self._recorder:
                with self._opened().store.held(seconds=0):
                    self._recorder.leave_seed()
        self._abandon(with_seed=False)

    def _abandon(self, with_seed: bool) -> None:
        """`with_seed`: the index that sessions start from goes too, since it may be what is damaged."""
        journal, self._journal, self._recorder = self._journal, None, None
        if journal:
            with suppress(*_TROUBLE):  # pruning clears away what is left
                journal.close()
                pruning.remove_files_of(journal.owner, journal.store)
                if with_seed:
                    pruning.remove_files_of("seed", journal.store)

    def _show_progress(self, text: str | None) -> None:
        self._shows_progress = text is not None
        self._on_loop(lambda: self._on_progress(text))

    def _notify(self, level: Level, text: str) -> None:
        self._on_loop(lambda: self._on_notice(level, text))

    def _on_loop(self, callback: Callable[[], None]) -> None:
        if self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(callback)


def _cause(failure: Failure) -> str:
    return f"{failure.what.rstrip('.')}. {failure.why}".strip()


async def _outcome(work: Future[T] | None) -> T | None:
    """Cancelling the wait does not cancel the work."""
    return await asyncio.shield(asyncio.wrap_future(work)) if work else None
