"""A copy's store while we hold it, and the one way in which an apply, an undo or a hand-over writes. Blocking.

The files, the event and the note of the next base are one transaction, so whoever recovers it keeps all or none.
The note then becomes the store's base, here or at the next use.
"""

import sqlite3
import stat
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.value import Value
from signoff.processes.process_group import ProcessGroup
from signoff.workspace import disk
from signoff.workspace.applying.git_names import GitNames
from signoff.workspace.applying.history import Event, History, Kind, Written, encoded
from signoff.workspace.applying.own_files import NEXT_BASE
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.ledger import Ledger
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.disk import Content
from signoff.workspace.git_trees import Trees
from signoff.workspace.writing import transaction
from signoff.workspace.writing.swaps import ABSENT, Pieces
from signoff.workspace.writing.transaction import Change, Writer

_RECOVERY_SECONDS = 10


class Write(Value):
    file: Written
    seen: str
    """The fingerprint of what it replaces."""


class HeldCopy:
    def __init__(self, store: CopyStore, trees: Trees, data: Path, session: str) -> None:
        self.store = store
        self.trees = trees
        self.root = disk.followed(store.project_root)
        self.copy_root = disk.followed(store.copy_root)
        self._home = disk.followed(store.home)
        self._data = data.absolute()
        self._session = session

    def history(self) -> History:
        return History.read(self._home)

    def require_base(self, base: str) -> None:
        if self.store.base() != base:
            raise SignoffError("Nothing was changed", "Another apply or an undo came in between.", "Apply again.")

    def recover(self) -> Iterator[str]:
        """Ends what a kill cut short in the project or in the copy, and says what became of each."""
        deadline = time.monotonic() + _RECOVERY_SECONDS
        while True:
            for root in (self.root, self.copy_root):
                yield from Writer(self._data, root, self._session).recover(self._is_confirmed)
            # Another signoff may be rolling ours back just now, and the note with it.
            if not transaction.is_unfinished(self._data, self._home / NEXT_BASE):
                break
            if time.monotonic() > deadline or not self.root.is_dir():
                raise SignoffError(f"An interrupted apply in {self.root} is unfinished", remedy="Run signoff doctor.")
            time.sleep(0.02)
        self._move_base()

    def write(self, event: Event, writes: Sequence[Write]) -> None:
        """Into the copy for a hand-over, and otherwise into the project."""
        root = self.copy_root if event.kind is Kind.HAND_OVER else self.root
        git_names, history = GitNames(root), self.history()
        if barred := next((write.file.path for write in writes if write.file.path in git_names), None):
            raise SignoffError(f"Could not write {barred}", "It is in a git folder.", "No file was changed.")
        blobs = (side.blob for file in event.files for side in (file.before, file.after) if side)
        kept = self.trees.bundle((event.base_before, event.base_after), blobs)
        self.store.keep(f"apply-{history.next_file.stem}", kept)
        history.folder.mkdir(exist_ok=True)
        changes = [
            *(self._change(root, write) for write in writes),
            _own_file(history.next_file, encoded(event)),
            _own_file(self._home / NEXT_BASE, event.base_after.encode()),
        ]
        with self._announced(root, [write.file.path for write in writes]):
            Writer(self._data, root, self._session).write(event.kind.value, changes, removes_empty_folders=True)
        with suppress(
            SignoffError, OSError
        ):  # the change stands, and the next `recover` moves the base or says why not
            if not transaction.is_unfinished(self._data, self._home / NEXT_BASE):
                self._move_base()

    def _change(self, root: Path, write: Write) -> Change:
        after = write.file.after
        content = (lambda: Pieces(self.trees.pieces(after.blob), after.mode)) if after else None
        # As with git, a file's other hard links stay as they are. They may lie outside the project.
        return Change(root / write.file.path, write.seen, content, write.file.is_masked, keeps_links=False)

    def _move_base(self) -> None:
        if (note := self._home / NEXT_BASE).exists():
            self.store.set_base(note.read_text())
            note.unlink()

    def _is_confirmed(self, name: str) -> bool:
        """The undo of a session that works in place commits in the ledger."""
        try:
            with closing(Ledger(self._data / "checkpoints")) as ledger:
                return ledger.is_confirmed(name)
        except sqlite3.Error as error:
            raise SignoffError("The checkpoints could not be read", str(error), "Run signoff doctor.") from error

    @contextmanager
    def _announced(self, root: Path, names: Sequence[str]) -> Iterator[None]:
        """So that a session which works in that folder does not take these writes for its agent's."""
        cleanup = ExitStack()
        try:
            with suppress(sqlite3.Error):  # then no session can record its turn either
                journal = Journal(self._data / "checkpoints", root, self._session, self.store.git.processes)
                cleanup.callback(journal.close)
                cleanup.callback(journal.ledger.close_activity, journal.announce(names))
            yield
        finally:
            with suppress(sqlite3.Error, OSError):  # the write stands, and its activity ends with the journal's lock
                cleanup.close()


class CopyPlace(Value):
    data: Path
    session: str
    project: Path
    working: Path
    environment: Mapping[str, str]

    @contextmanager
    def held(self, processes: ProcessGroup, tell: Callable[[str], object]) -> Iterator[HeldCopy]:
        """`tell` hears what became of each write that a kill had cut short."""
        store = CopyStore.open(processes, self.data, self.session, self.project, self.working, self.environment)
        with store.held(), ExitStack() as cleanup:
            copy = HeldCopy(store, Trees(store.git, cleanup), self.data, self.session)
            for outcome in copy.recover():
                tell(outcome)
            yield copy


def _own_file(path: Path, data: bytes) -> Change:
    return Change(path, ABSENT, lambda: Content(data, stat.S_IFREG | 0o600))
