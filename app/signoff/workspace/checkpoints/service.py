"""A session's checkpoints, review and undo.

All the work is done in one thread of its own, in the order of the calls. Recording never raises: trouble becomes one
notice, and the turn runs without undo. A bug of ours is no such trouble: it ends the program with a log.
"""

import asyncio
import json
import sqlite3
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from signoff.core.events import Level
from signoff.core.failure import Failure, FailureKind, SignoffError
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
from signoff.core.text import count
from signoff.core.tools import ToolCall, may_write
from signoff.processes.identity import Identity, identity_of
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.processes.sqlite_errors import is_damage, is_faulty_statement
from signoff.processes.worker import Worker
from signoff.workspace import disk
from signoff.workspace.checkpoints import going_back, objects, pruning, reviewing, undoing, upkeep
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.recorder import Recorder
from signoff.workspace.checkpoints.scanner import ProjectTooLarge
from signoff.workspace.checkpoints.totals import Totals
from signoff.workspace.writing.transaction import Writer

T = TypeVar("T")

_LEDGER_FILE = "ledger.db"
_NAMES_IN_NOTICE = 5
_CLOSING_SECONDS = 2
_QUIET_SECONDS = 1.0
"""A shorter wait for the lock is not worth a word."""


def _home(data: Path) -> Path:
    return data.absolute() / "checkpoints"


@contextmanager
def _explained(home: Path) -> Iterator[None]:
    """Trouble with the disk or with what is on it becomes a `SignoffError`."""
    try:
        yield
    except (OSError, sqlite3.Error, json.JSONDecodeError) as error:
        if is_faulty_statement(error):
            raise
        if is_damage(error):
            raise SignoffError.of(upkeep.damaged_ledger(str(error))) from error
        remedy = f"Check that the disk has room and that {home} can be written. If it is damaged, delete it."
        raise SignoffError("The checkpoints could not be read or written", str(error), remedy) from error


async def _apart(data: Path, work: Callable[[Path, ProcessGroup], T]) -> T:
    """For work that belongs to no open session."""

    def run(processes: ProcessGroup) -> T:
        with _explained(_home(data)):
            return work(_home(data), processes)

    return await in_thread(run)


async def forget(data: Path, session_id: str) -> None:
    """Deletes a session's checkpoints. What cannot be deleted now goes when it expires."""
    with suppress(SignoffError):
        await _apart(data, lambda home, processes: pruning.forget_session(home, session_id, processes))


async def follow_project(data: Path, session_id: str, old: Path, new: Path) -> None:
    await _apart(data, lambda home, processes: upkeep.follow_project(home, session_id, old, new, processes))


async def check_checkpoints(data: Path, projects: Iterable[Path]) -> list[Failure]:
    try:
        return await _apart(data, lambda home, processes: list(upkeep.problems(home, projects, processes)))
    except SignoffError as error:
        return [error.failure]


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
        self._directory = directory
        self._home = _home(data)
        self._session_id = session_id
        self._on_notice = on_notice
        self._on_progress = on_progress
        self._worker = Worker("checkpoints", lambda failure: on_notice(Level.WARNING, _cause(failure)))
        self._processes = ProcessGroup()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._began: asyncio.Future[None] | None = None
        self._preparing: asyncio.Future[None] | None = None
        self._closing: asyncio.Future[None] | None = None
        self._turn_id: str | None = None
        # These belong to the worker.
        self._journal: Journal | None = None
        self._ledger_file: Identity | None = None
        self._recorder: Recorder | None = None
        self._totals: Totals | None = None
        self._trouble: Failure | None = None
        self._told_skipped: Collection[str] = ()
        self._is_hopeless = False
        self._shows_progress = False

    @property
    def writer(self) -> Writer:
        return Writer(self._home.parent, disk.followed(self._directory), self._session_id)

    def recover(self) -> None:
        """Finishes or rolls back what a killed signoff was writing in the project, and says so."""

        def recover() -> None:
            try:
                self._recover()
            except SignoffError as error:
                self._notify(Level.WARNING, f"{_cause(error.failure)} {error.failure.remedy}".strip())

        self._submit(recover)

    def prepare(self) -> None:
        """Saves the files now, so that the first turn need not wait for that. It says nothing of trouble."""

        def prepare() -> None:
            if self._recorder or self._trouble or self._turn_id:
                return
            try:
                with _explained(self._home), self._opened().store.held(seconds=0):
                    self._ready_recorder().prepare()
            except SignoffError:  # the first turn meets the same trouble, and reports it
                self._abandon(with_seed=False)

        if not (self._began or self._preparing):
            self._preparing = self._submit(prepare)

    def begin_turn(self, turn_id: str, prompt_text: str) -> None:
        self.recover()
        self._turn_id = turn_id
        self._began = self._submit(lambda: self._guarded(lambda: self._begin(turn_id, prompt_text)))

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

        def end(recorder: Recorder) -> TurnChanges | None:
            recorder.end_turn()
            return reviewing.turn_changes(self._opened(), recorder.entry) if recorder.entry else None

        self._turn_id = None
        ended = self._submit(lambda: self._recorded(end) or TurnChanges())
        self._submit(self._prune)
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

        def read() -> Moment:
            with _explained(self._home):
                return going_back.moment(self._opened())

        if self._closing:
            raise SignoffError("The session is closed")
        return await self._worker.ask(self._job(read))

    async def catch_up(self) -> None:
        """Before we write in the folder between turns, other than through an undo."""
        await _outcome(self._submit(lambda: self._guarded(lambda: self._between_turns(Recorder.catch_up))))

    async def pass_over(self) -> None:
        """After that, so that it is not listed as a background job's work."""
        await _outcome(self._submit(lambda: self._guarded(lambda: self._between_turns(Recorder.pass_over))))

    async def is_rewound(self, rewind_id: str) -> bool:
        """Whether that rewind's files went back, and were not redone."""
        return await self._ask(lambda journal: going_back.is_in_force(journal, rewind_id))

    async def review(self, whole_session: bool) -> Review:
        return await self._ask(lambda journal: reviewing.review(journal, whole_session), needs_last_turn=True)

    async def revert(self, review: Review, file_index: int, hunk_index: int | None) -> UndoResult:
        return await self._ask(lambda journal: reviewing.revert(journal, review, file_index, hunk_index), writes=True)

    async def totals(self) -> SessionTotals:
        """As of the last checkpoint. It takes none itself, and adds no notice."""

        def count_all() -> SessionTotals:
            if self._trouble or self._is_replaced():
                raise SignoffError("Review and undo are unavailable")
            with _explained(self._home), self._opened().store.held(keep_waiting=lambda waited: waited < _QUIET_SECONDS):
                if self._totals is None or self._totals.journal is not self._journal:
                    self._totals = Totals(self._opened())
                return self._totals.count()

        if self._closing:
            raise SignoffError("The session is closed")
        return await self._worker.ask(self._job(count_all))

    async def close(self) -> None:
        """Gives what is queued a moment to finish, then ends it. Safe to repeat."""
        self._closing = self._closing or self._submit(self._finish)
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
        return self._submit(lambda: self._recorded(work))

    def _recorded(self, work: Callable[[Recorder], T]) -> T | None:
        def record() -> T | None:
            if self._recorder is None:
                return None
            if self._is_replaced():
                raise SignoffError("The checkpoints were deleted or replaced", remedy="The next turn starts new ones.")
            with self._held():
                return work(self._recorder)

        return self._guarded(record)

    async def _ask(
        self, work: Callable[[Journal], T], needs_last_turn: bool = False, writes: bool = False, progress: str = ""
    ) -> T:
        def say_progress() -> None:
            if progress:
                self._show_progress(progress)

        def answer() -> T:
            say_progress()
            if self._trouble and needs_last_turn:
                raise SignoffError("Review and undo are unavailable", _cause(self._trouble), self._trouble.remedy)
            with _explained(self._home):
                if self._is_replaced():
                    self._abandon(with_seed=False)
                    self._trouble = Failure("The checkpoints were deleted or replaced")
                    raise SignoffError("Review and undo are unavailable", _cause(self._trouble))
                self._recover()
                self._between_turns(Recorder.catch_up)
                with self._held():
                    say_progress()  # a wait for the lock has shown its own
                    result = work(self._opened())
                if writes:
                    self._between_turns(Recorder.pass_over)
                return result

        if self._closing:
            raise SignoffError("The session is closed")
        return await self._worker.ask(self._job(answer))

    def _recover(self) -> None:
        with _explained(self._home):
            for outcome in self.writer.recover(lambda name: self._opened().ledger.is_confirmed(name)):
                self._notify(Level.WARNING, outcome)

    def _between_turns(self, work: Callable[[Recorder], None]) -> None:
        """Trouble here, such as a full disk, must not keep the turns that are on record from being undone."""
        if not (self._recorder and self._recorder.watches_for_jobs):
            return
        if not self._directory.is_dir():  # it may only be renamed, and its files must not be recorded as deleted
            return
        with self._held():
            try:
                with _explained(self._home):
                    work(self._recorder)
                return
            except SignoffError as error:
                self._notify(Level.WARNING, f"Changes after the last turn are not listed. {_cause(error.failure)}")
        self._abandon(with_seed=False)

    def _opened(self) -> Journal:
        if self._journal is None:
            self._journal = Journal(self._home, disk.followed(self._directory), self._session_id, self._processes)
            self._ledger_file = identity_of(self._home / _LEDGER_FILE)
        return self._journal

    def _is_replaced(self) -> bool:
        return self._journal is not None and identity_of(self._home / _LEDGER_FILE) != self._ledger_file

    def _held(self, is_wanted: Callable[[], bool] = lambda: True) -> AbstractContextManager[None]:
        """Says why it waits, and gives up once the session closes or the work is no longer wanted."""
        store, has_spoken = self._opened().store, False

        def keep_waiting(waited: float) -> bool:
            nonlocal has_spoken
            if waited < _QUIET_SECONDS:
                return True
            if self._closing or not is_wanted():
                return False
            if not has_spoken:
                has_spoken = True
                self._show_progress("waiting for the checkpoints")
                wait = f"Waiting up to {objects.LOCK_SECONDS:g} s for the checkpoints"
                self._notify(Level.WARNING, f"{wait}, which another session holds ({store.holder}).")
            return True

        return store.held(keep_waiting=keep_waiting)

    def _begin(self, turn_id: str, prompt: str) -> None:
        if self._is_hopeless:
            return
        if self._trouble:
            self._heal_ledger()
        try:
            self._start_recording(turn_id, prompt)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self._heal_ledger()
            self._start_recording(turn_id, prompt)

    def _heal_ledger(self) -> None:
        if aside := upkeep.set_damaged_ledger_aside(self._home):
            self._abandon(with_seed=False)
            moved = f"The checkpoints' ledger was damaged, and is now {aside}."
            self._notify(Level.WARNING, f"{moved} This turn can be undone; earlier ones cannot.")
            self._recover()

    def _start_recording(self, turn_id: str, prompt: str) -> None:
        if self._is_replaced():
            self._abandon(with_seed=False)
            self._notify(Level.WARNING, "The checkpoints were deleted or replaced. Undo starts again from this turn.")
        elif self._journal and self._journal.store.is_distrusted:
            self._abandon(with_seed=False)
        with self._held(lambda: self._turn_id == turn_id):
            recorder = self._ready_recorder()
            recorder.begin_turn(turn_id, prompt)
        self._trouble, known, self._told_skipped = None, self._told_skipped, recorder.skipped
        if skipped := [f"{name} ({why})" for name, why in sorted(recorder.skipped.items()) if name not in known]:
            more = f" and {len(skipped) - _NAMES_IN_NOTICE:,} more" if len(skipped) > _NAMES_IN_NOTICE else ""
            self._notify(Level.INFO, f"Not saved for undo: {', '.join(skipped[:_NAMES_IN_NOTICE])}{more}.")

    def _ready_recorder(self) -> Recorder:
        def show_progress(text: str) -> None:
            if self._turn_id:  # otherwise nobody waits
                self._show_progress(text)

        if self._recorder is None:
            if damaged := self._opened().store.heal():
                lost = f"The checkpoints had {count(damaged, 'damaged file')}, as after a power cut."
                self._notify(Level.WARNING, f"{lost} New turns can be undone; earlier ones may not.")
            self._recorder = Recorder(self._opened(), show_progress)
            self._told_skipped = self._recorder.skipped
        return self._recorder

    def _guarded(self, work: Callable[[], T]) -> T | None:
        """After trouble, the next turn starts afresh."""
        try:
            with _explained(self._home):
                return work()
        except SignoffError as error:
            failure = error.failure
            if self._trouble is None and not self._processes.is_cancelled:
                self._notify(Level.WARNING, f"Undo is unavailable. {_cause(failure)} {failure.remedy}".strip())
            self._trouble, self._is_hopeless = failure, isinstance(error, ProjectTooLarge)
            is_busy = failure.kind is FailureKind.TIMEOUT
            self._abandon(with_seed=not (self._is_hopeless or self._processes.is_cancelled or is_busy))
            return None

    def _prune(self) -> None:
        try:
            with _explained(self._home):
                if self._recorder and pruning.is_due(self._home):
                    pruning.prune(self._home, self._processes)
        except SignoffError as error:
            if not self._processes.is_cancelled:
                self._notify(Level.WARNING, f"Old checkpoints were not pruned. {_cause(error.failure)}")

    def _finish(self) -> None:
        with suppress(SignoffError), _explained(self._home):  # it only saves the next session some time
            if self._recorder and not self._is_replaced():
                with self._opened().store.held(seconds=0):
                    self._recorder.leave_seed()
        self._abandon(with_seed=False)

    def _abandon(self, with_seed: bool) -> None:
        """`with_seed`: the index that sessions start from goes too, since it may be what is damaged."""
        if self._recorder:
            self._recorder.close()
        journal, self._journal, self._recorder = self._journal, None, None
        if journal:
            with suppress(SignoffError), _explained(self._home):  # pruning clears away what is left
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
    return " ".join(f"{part.rstrip().rstrip('.')}." for part in (failure.what, failure.why) if part)


async def _outcome(work: asyncio.Future[T] | None) -> T | None:
    """Cancelling the wait does not cancel the work."""
    return await asyncio.shield(work) if work else None
