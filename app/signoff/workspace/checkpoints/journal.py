"""One session's part of the ledger and of its project's object store."""

import os
import sqlite3
import stat
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from signoff.processes.locks import try_lock
from signoff.processes.process_group import ProcessGroup
from signoff.workspace.checkpoints.attribution import contested
from signoff.workspace.checkpoints.ledger import Entry, Kind, Ledger, owner_lock
from signoff.workspace.checkpoints.objects import ObjectStore, store_name
from signoff.workspace.checkpoints.steps import FileVersion, Step, ToolRun
from signoff.workspace.disk import Content
from signoff.workspace.writing.transaction import Change, Writer
from signoff.workspace.writing.unsaved import Unsaved


class Journal:
    def __init__(self, home: Path, directory: Path, session: str, processes: ProcessGroup) -> None:
        self.home = home
        self.directory = directory
        self.processes = processes
        self.owner = os.urandom(8).hex()
        self.store = ObjectStore(home, store_name(directory), processes)
        self.ledger = Ledger(home)
        self._session = session
        self._alive = try_lock(owner_lock(home, self.owner))

    def close(self) -> None:
        self.ledger.close()
        if self._alive:
            self._alive.release()
        owner_lock(self.home, self.owner).unlink(missing_ok=True)

    def add_entry(self, kind: Kind, prompt: str, target: int | None = None, turn_id: str | None = None) -> int:
        return self.ledger.add_entry(self._session, self.store.name, kind, prompt, target, turn_id)

    def entries(self, kind: Kind) -> list[Entry]:
        return self.ledger.entries(self._session, self.store.name, kind)

    def steps(self, entries: Sequence[int]) -> list[Step]:
        """Judged now, not when they were recorded: another session may learn only afterwards what its agent did."""
        steps = self.ledger.steps(entries)
        if not steps:
            return []
        since, until = min(step.since for step in steps), max(step.until for step in steps)
        rivals = self.ledger.rivals(self._session, since, until)
        return [contested(step, self.directory, rivals) for step in steps]

    def set_unsaved(self, entry: int, unsaved: Unsaved) -> None:
        version = self.store.save(Content(unsaved.to_bytes(), stat.S_IFREG))
        assert version
        self.ledger.set_unsaved(entry, version.blob)

    def unsaved(self, entries: Sequence[int]) -> Unsaved:
        """Each file as the earliest of these turns found it."""
        merged = Unsaved()
        for blob in dict.fromkeys(map(self.ledger.unsaved, reversed(entries))):
            if blob and (content := self.store.load(FileVersion(blob, stat.S_IFREG))):
                merged.update(Unsaved.from_bytes(content.data))
        return merged

    def write(self, title: str, changes: Sequence[Change], record: Callable[[], None]) -> None:
        """Makes the changes and lets `record` write to the ledger: both happen, or neither."""

        def confirm(transaction: str) -> None:
            with self.ledger.transaction():
                record()
                self.ledger.confirm(transaction)
                self.ledger.close_activity(activity)

        activity = self.announce([str(change.path) for change in changes])
        try:
            Writer(self.home.parent, self.directory, self._session).write(
                title, changes, confirm, removes_empty_folders=True
            )
        except Exception:
            with suppress(sqlite3.OperationalError):  # as on a full disk; it is closed when this process has ended
                self.ledger.close_activity(activity)
            raise

    def announce(self, names: Sequence[str] | None, since: float | None = None) -> int:
        """Tells other sessions that we may be writing these files; with None, any file."""
        paths = None if names is None else tuple(str(self.directory / name) for name in names)
        activity = ToolRun(str(self.directory), paths, since or time.time())
        return self.ledger.open_activity(self._session, self.owner, activity)
