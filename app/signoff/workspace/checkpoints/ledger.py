"""The record of turns, undos and running tools, in one SQLite file that all signoff processes share."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.value import Value
from signoff.processes.journal_mode import choose_journal
from signoff.processes.locks import try_lock
from signoff.workspace.checkpoints.ledger_format import migrate, step_of, step_text
from signoff.workspace.checkpoints.steps import Step, ToolRun

_BUSY_SECONDS = 30


class Kind(StrEnum):
    TURN = "turn"
    UNDO = "undo"
    """Also a revert in the review, which has no target."""


class Entry(Value):
    id: int
    prompt: str
    is_undone: bool
    turn_id: str | None
    """None for an undo, and for a turn from before the ledger kept it."""
    rewind_id: str | None = None
    """For a rewind that took the conversation back too, its id in the transcript."""


def owner_lock(home: Path, owner: str) -> Path:
    """Held for as long as that owner of activities and of an index lives."""
    return home / "owners" / owner


def is_alive(home: Path, owner: str) -> bool:
    if (lock := try_lock(owner_lock(home, owner))) is None:
        return True
    owner_lock(home, owner).unlink(missing_ok=True)  # no owner's name is used twice
    lock.release()
    return False


class Ledger:
    def __init__(self, home: Path) -> None:
        self._home = home
        for folder in (home.parent, home):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "ledger.db").touch(0o600)
        self._db = sqlite3.connect(home / "ledger.db", timeout=_BUSY_SECONDS, isolation_level=None)
        try:
            self._prepare()
        except (sqlite3.Error, SignoffError):
            self._db.close()
            raise

    def _prepare(self) -> None:
        choose_journal(self._db, self._home, _BUSY_SECONDS)
        self._db.execute("PRAGMA foreign_keys = ON")
        self._db.execute("PRAGMA secure_delete = ON")
        # A commit here decides whether an undo is rolled back, so it must outlast a power cut.
        self._db.execute("PRAGMA synchronous = FULL")
        with self.transaction():
            migrate(self._db, self._home)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def add_entry(
        self, session: str, store: str, kind: Kind, prompt: str, target: int | None = None, turn_id: str | None = None
    ) -> int:
        values = session, store, kind, json.dumps(prompt), time.time(), target, turn_id
        query = "INSERT INTO entries (session, store, kind, prompt, at, target, turn) VALUES (?, ?, ?, ?, ?, ?, ?)"
        return self._db.execute(query, values).lastrowid or 0

    def add_steps(self, entry: int, steps: Iterable[Step]) -> None:
        self._db.executemany("INSERT INTO file_steps VALUES (?, ?)", ((entry, step_text(step)) for step in steps))

    def replace_step(self, entry: int, step: Step, parts: Iterable[Step]) -> None:
        """For a file's last step, since the parts go at the end."""
        self._db.execute("DELETE FROM file_steps WHERE entry = ? AND step = ?", (entry, step_text(step)))
        self.add_steps(entry, parts)

    def set_unsaved(self, entry: int, blob: str) -> None:
        self._db.execute("UPDATE entries SET unsaved = ? WHERE id = ?", (blob, entry))

    def unsaved(self, entry: int) -> str | None:
        """The blob that lists the files of which that turn had no copy."""
        row = self._db.execute("SELECT unsaved FROM entries WHERE id = ?", (entry,)).fetchone()
        return row[0] if row else None

    def confirm(self, transaction: str) -> None:
        self._db.execute("INSERT INTO confirmed VALUES (?, ?)", (transaction, time.time()))

    def is_confirmed(self, transaction: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM confirmed WHERE name = ?", (transaction,)).fetchone())

    def mark_undone(self, entry: int) -> None:
        """Undoing an undo puts its turn back in force."""
        self._db.execute("UPDATE entries SET undone = 1 WHERE id = ?", (entry,))
        self._db.execute("UPDATE entries SET undone = 0 WHERE id = (SELECT target FROM entries WHERE id = ?)", (entry,))
        self._db.execute("UPDATE entries SET undone = 0, rewound_by = NULL WHERE rewound_by = ?", (entry,))

    def mark_rewound(self, undo: int, turns: Iterable[int], rewind_id: str | None) -> None:
        self._db.execute("UPDATE entries SET rewind = ? WHERE id = ?", (rewind_id, undo))
        query = "UPDATE entries SET undone = 1, rewound_by = ? WHERE id = ?"
        self._db.executemany(query, ((undo, turn) for turn in turns))

    def undone_by(self, undo: int) -> set[int]:
        """The turns that this undo or rewind took back."""
        query = "SELECT id FROM entries WHERE rewound_by = ? OR id = (SELECT target FROM entries WHERE id = ?)"
        return {turn for (turn,) in self._db.execute(query, (undo, undo))}

    def undos_of(self, turn: int) -> list[int]:
        """The undos and rewinds that were not redone."""
        query = """SELECT id FROM entries
            WHERE (target = ? OR id = (SELECT rewound_by FROM entries WHERE id = ?)) AND NOT undone"""
        rows = self._db.execute(query, (turn, turn))
        return [number for (number,) in rows]

    def entries(self, session: str, store: str, kind: Kind) -> list[Entry]:
        """Oldest first."""
        query = """SELECT id, prompt, undone, turn, rewind FROM entries
            WHERE session = ? AND store = ? AND kind = ? ORDER BY id"""
        rows = self._db.execute(query, (session, store, kind))
        return [Entry(number, json.loads(prompt), bool(undone), *ids) for number, prompt, undone, *ids in rows]

    def steps(self, entries: Sequence[int]) -> list[Step]:
        query = "SELECT step FROM file_steps WHERE entry = ? ORDER BY rowid"
        return [step_of(text) for entry in entries for (text,) in self._db.execute(query, (entry,))]

    def open_activity(self, session: str, owner: str, activity: ToolRun) -> int:
        values = session, owner, json.dumps([activity.directory, activity.paths]), activity.since, activity.until
        return self._db.execute("INSERT INTO activities VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid or 0

    def close_activity(self, activity: int) -> None:
        self._db.execute("UPDATE activities SET until = ? WHERE id = ?", (time.time(), activity))

    def drop_activity(self, activity: int) -> None:
        self._db.execute("DELETE FROM activities WHERE id = ?", (activity,))

    def close_abandoned(self) -> None:
        """Or a command whose signoff was killed would seem to run for ever."""
        for (owner,) in self._db.execute("SELECT DISTINCT owner FROM activities WHERE until IS NULL").fetchall():
            if not is_alive(self._home, owner):
                query = "UPDATE activities SET until = ? WHERE owner = ? AND until IS NULL"
                self._db.execute(query, (time.time(), owner))

    def rivals(self, session: str, since: float, until: float) -> list[ToolRun]:
        query = """SELECT place, since, until FROM activities
            WHERE session != ? AND (until IS NULL OR until >= ?) AND since <= ?"""
        rows = [(*json.loads(place), *times) for place, *times in self._db.execute(query, (session, since, until))]
        return [ToolRun(where, paths if paths is None else tuple(paths), *times) for where, paths, *times in rows]

    def blobs(self, store: str) -> set[str]:
        rows = self._db.execute("SELECT step FROM file_steps JOIN entries ON entry = id WHERE store = ?", (store,))
        steps = (step_of(text) for (text,) in rows)
        blobs = {version.blob for step in steps for version in (step.before, step.after) if version}
        lists = self._db.execute("SELECT unsaved FROM entries WHERE store = ? AND unsaved IS NOT NULL", (store,))
        return blobs | {blob for (blob,) in lists}

    def stores(self) -> set[str]:
        return {store for (store,) in self._db.execute("SELECT DISTINCT store FROM entries")}

    def has_undos(self, store: str) -> bool:
        query = "SELECT 1 FROM entries WHERE store = ? AND kind = ?"
        return bool(self._db.execute(query, (store, Kind.UNDO)).fetchone())

    def expire(self, before: float, per_session: int) -> set[str]:
        """Like the other removals, returns the stores that now hold blobs which nothing names.

        Only age removes an undo, since it holds what was taken out of the project.
        """
        self._db.execute("DELETE FROM confirmed WHERE at < ?", (before,))
        self._db.execute("DELETE FROM activities WHERE until < ?", (before,))
        surplus = """SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY session ORDER BY id DESC) AS place
            FROM entries WHERE kind = 'turn') WHERE place > ?"""
        return self._remove(f"at < ? OR id IN ({surplus})", before, per_session)

    def check(self) -> str:
        """The first damage that SQLite finds, or else `ok`."""
        return " ".join(self._db.execute("PRAGMA quick_check(1)").fetchone()[0].split())

    def move_session(self, session: str, old_store: str, new_store: str) -> None:
        query = "UPDATE entries SET store = ? WHERE session = ? AND store = ?"
        self._db.execute(query, (new_store, session, old_store))

    def move_activities(self, old: Path, new: Path) -> None:
        """Each path in `place` is a JSON string that starts with the project's."""
        query = "UPDATE activities SET place = replace(place, ?, ?)"
        for ending in '/"':
            self._db.execute(query, [json.dumps(str(each))[:-1] + ending for each in (old, new)])

    def remove_session(self, session: str) -> set[str]:
        return self._remove("session = ?", session)

    def remove_store(self, store: str) -> set[str]:
        return self._remove("store = ?", store)

    def remove_turns(self, store: str) -> set[str]:
        return self._remove("store = ? AND kind = 'turn'", store)

    def remove_older_half(self, store: str) -> set[str]:
        """Of the turns. Each session's last stays."""
        middle = "SELECT avg(id) FROM entries WHERE store = ? AND kind = 'turn'"
        latest = "SELECT max(id) FROM entries GROUP BY session, kind"
        return self._remove(f"store = ? AND kind = 'turn' AND id <= ({middle}) AND id NOT IN ({latest})", store, store)

    def _remove(self, condition: str, *values: object) -> set[str]:
        with self.transaction():
            stores = {store for (store,) in self._db.execute(f"SELECT store FROM entries WHERE {condition}", values)}
            self._db.execute(f"DELETE FROM entries WHERE {condition}", values)
        if stores:
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # or the removed prompts would stay in the WAL
        return stores
