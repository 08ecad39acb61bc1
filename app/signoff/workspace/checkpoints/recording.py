"""One session's journal and recorder, and what becomes of them after trouble. Blocking: it belongs to one thread.

Recording never raises: trouble becomes one notice, and the turn runs without undo. A bug of ours is no such trouble: it
ends the program with a log.
"""

import sqlite3
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TypeVar

from signoff.core.events import Level
from signoff.core.failure import Failure, FailureKind, SignoffError
from signoff.core.review import (
    Moment,
    SessionTotals,
    TurnChanges,
)
from signoff.core.text import count
from signoff.processes.identity import Identity, identity_of
from signoff.processes.process_group import ProcessGroup
from signoff.processes.sqlite_errors import is_damage
from signoff.workspace import disk
from signoff.workspace.checkpoints import going_back, objects, pruning, reviewing, upkeep
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.recorder import Recorder
from signoff.workspace.checkpoints.scanner import ProjectTooLarge
from signoff.workspace.checkpoints.totals import Totals
from signoff.workspace.checkpoints.trouble import cause, explained, home_in
from signoff.workspace.writing.transaction import Writer

T = TypeVar("T")

_LEDGER_FILE = "ledger.db"
_NAMES_IN_NOTICE = 5
_QUIET_SECONDS = 1.0
"""A shorter wait for the lock is not worth a word."""


class Recording:
    def __init__(
        self,
        directory: Path,
        data: Path,
        session_id: str,
        processes: ProcessGroup,
        notify: Callable[[Level, str], None],
        show_progress: Callable[[str], None],
    ) -> None:
        self._directory = directory
        self._home = home_in(data)
        self._session_id = session_id
        self._processes = processes
        self._notify, self._show_progress = notify, show_progress
        # The event loop sets these two, so that work which is no longer wanted stops waiting.
        self.turn_id: str | None = None
        self.is_closing = False
        self._journal: Journal | None = None
        self._ledger_file: Identity | None = None
        self._recorder: Recorder | None = None
        self._totals: Totals | None = None
        self._trouble: Failure | None = None
        self._told_skipped: Collection[str] = ()
        self._is_hopeless = False

    @property
    def writer(self) -> Writer:
        return Writer(self._home.parent, disk.followed(self._directory), self._session_id)

    def recover(self) -> None:
        try:
            self._recover()
        except SignoffError as error:
            self._notify(Level.WARNING, f"{cause(error.failure)} {error.failure.remedy}".strip())

    def prepare(self) -> None:
        if self._recorder or self._trouble or self.turn_id:
            return
        try:
            with explained(self._home), self._opened().store.held(seconds=0):
                self._ready_recorder().prepare()
        except SignoffError:  # the first turn meets the same trouble, and reports it
            self._abandon(with_seed=False)

    def begin_turn(self, turn_id: str, prompt: str) -> None:
        self._guarded(lambda: self._begin(turn_id, prompt))

    def record(self, work: Callable[[Recorder], T]) -> T | None:
        """None if the turn is not being recorded."""

        def record() -> T | None:
            if self._recorder is None:
                return None
            if self._is_replaced():
                raise SignoffError("The checkpoints were deleted or replaced", remedy="The next turn starts new ones.")
            with self._held():
                return work(self._recorder)

        return self._guarded(record)

    def end_turn(self) -> TurnChanges:
        def end(recorder: Recorder) -> TurnChanges | None:
            recorder.end_turn()
            return reviewing.turn_changes(self._opened(), recorder.entry) if recorder.entry else None

        return self.record(end) or TurnChanges()

    def record_between_turns(self, work: Callable[[Recorder], None]) -> None:
        self._guarded(lambda: self._between_turns(work))

    def answer(self, work: Callable[[Journal], T], needs_last_turn: bool, writes: bool, progress: str) -> T:
        """Unlike recording, it raises `SignoffError`."""

        def say_progress() -> None:
            if progress:
                self._show_progress(progress)

        say_progress()
        if self._trouble and needs_last_turn:
            raise SignoffError("Review and undo are unavailable", cause(self._trouble), self._trouble.remedy)
        with explained(self._home):
            if self._is_replaced():
                self._abandon(with_seed=False)
                self._trouble = Failure("The checkpoints were deleted or replaced")
                raise SignoffError("Review and undo are unavailable", cause(self._trouble))
            self._recover()
            self._between_turns(Recorder.catch_up)
            with self._held():
                say_progress()  # a wait for the lock has shown its own
                result = work(self._opened())
            if writes:
                self._between_turns(Recorder.pass_over)
            return result

    def moment(self) -> Moment:
        with explained(self._home):
            return going_back.moment(self._opened())

    def totals(self) -> SessionTotals:
        if self._trouble or self._is_replaced():
            raise SignoffError("Review and undo are unavailable")
        with explained(self._home), self._opened().store.held(keep_waiting=lambda waited: waited < _QUIET_SECONDS):
            if self._totals is None or self._totals.journal is not self._journal:
                self._totals = Totals(self._opened())
            return self._totals.count()

    def prune(self) -> None:
        try:
            with explained(self._home):
                if self._recorder and pruning.is_due(self._home):
                    pruning.prune(self._home, self._processes)
        except SignoffError as error:
            if not self._processes.is_cancelled:
                self._notify(Level.WARNING, f"Old checkpoints were not pruned. {cause(error.failure)}")

    def finish(self) -> None:
        with suppress(SignoffError), explained(self._home):  # it only saves the next session some time
            if self._recorder and not self._is_replaced():
                with self._opened().store.held(seconds=0):
                    self._recorder.leave_seed()
        self._abandon(with_seed=False)

    def _recover(self) -> None:
        with explained(self._home):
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
                with explained(self._home):
                    work(self._recorder)
                return
            except SignoffError as error:
                self._notify(Level.WARNING, f"Changes after the last turn are not listed. {cause(error.failure)}")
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
            if self.is_closing or not is_wanted():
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
        with self._held(lambda: self.turn_id == turn_id):
            recorder = self._ready_recorder()
            recorder.begin_turn(turn_id, prompt)
        self._trouble, known, self._told_skipped = None, self._told_skipped, recorder.skipped
        if skipped := [f"{name} ({why})" for name, why in sorted(recorder.skipped.items()) if name not in known]:
            more = f" and {len(skipped) - _NAMES_IN_NOTICE:,} more" if len(skipped) > _NAMES_IN_NOTICE else ""
            self._notify(Level.INFO, f"Not saved for undo: {', '.join(skipped[:_NAMES_IN_NOTICE])}{more}.")

    def _ready_recorder(self) -> Recorder:
        def show_progress(text: str) -> None:
            if self.turn_id:  # otherwise nobody waits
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
            with explained(self._home):
                return work()
        except SignoffError as error:
            failure = error.failure
            if self._trouble is None and not self._processes.is_cancelled:
                self._notify(Level.WARNING, f"Undo is unavailable. {cause(failure)} {failure.remedy}".strip())
            self._trouble, self._is_hopeless = failure, isinstance(error, ProjectTooLarge)
            is_busy = failure.kind is FailureKind.TIMEOUT
            self._abandon(with_seed=not (self._is_hopeless or self._processes.is_cancelled or is_busy))
            return None

    def _abandon(self, with_seed: bool) -> None:
        """`with_seed`: the index that sessions start from goes too, since it may be what is damaged."""
        if self._recorder:
            self._recorder.close()
        journal, self._journal, self._recorder = self._journal, None, None
        if journal:
            with suppress(SignoffError), explained(self._home):  # pruning clears away what is left
                journal.close()
                pruning.remove_files_of(journal.owner, journal.store)
                if with_seed:
                    pruning.remove_files_of("seed", journal.store)
