"""The ledger's tables, the form of a step in them, and the migrations from each earlier format."""

import json
import sqlite3
from pathlib import Path

from msgspec.structs import asdict

from signoff.core.failure import SignoffError
from signoff.detach.upgrades import require_none_older
from signoff.workspace.checkpoints.steps import FileVersion, Origin, Step


# Paths and prompts are kept as JSON, which unlike SQLite's text can hold a file name that is not UTF-8.
def _first_tables(db: sqlite3.Connection) -> None:
    for statement in (
        """CREATE TABLE entries (
            id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL, store TEXT NOT NULL, kind TEXT NOT NULL,
            prompt TEXT NOT NULL, at REAL NOT NULL, target INTEGER, undone INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX entries_by_session ON entries (session)",
        "CREATE TABLE steps (entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE, step TEXT NOT NULL)",
        "CREATE INDEX steps_by_entry ON steps (entry)",
        """CREATE TABLE activities (
            id INTEGER PRIMARY KEY, session TEXT NOT NULL, owner TEXT NOT NULL, place TEXT NOT NULL,
            since REAL NOT NULL, until REAL)""",
        "CREATE INDEX activities_by_end ON activities (until)",
    ):
        db.execute(statement)


def _steps_by_name(db: sqlite3.Connection) -> None:
    """The table gets another name, so that an older signoff which still runs fails to add a step in the old form."""
    db.execute("ALTER TABLE steps RENAME TO file_steps")
    db.execute("ALTER TABLE entries ADD COLUMN unsaved TEXT")
    db.execute("CREATE TABLE confirmed (name TEXT PRIMARY KEY, at REAL NOT NULL)")
    names = ("path", "before", "after", "unsaved", "origin", "label", "since", "until")
    for row, text in db.execute("SELECT rowid, step FROM file_steps").fetchall():
        step = dict(zip(names, json.loads(text), strict=True))
        for side in ("before", "after"):
            step[side] = step[side] and {"blob": step[side][0], "mode": step[side][1]}
        db.execute("UPDATE file_steps SET step = ? WHERE rowid = ?", (json.dumps(step), row))


def _turn_ids(db: sqlite3.Connection) -> None:
    db.execute("ALTER TABLE entries ADD COLUMN turn TEXT")


def _rewinds(db: sqlite3.Connection) -> None:
    """A rewind is one undo of several turns, each of which names it."""
    db.execute("ALTER TABLE entries ADD COLUMN rewound_by INTEGER")
    db.execute("ALTER TABLE entries ADD COLUMN rewind TEXT")


# Never change one that was released: add another.
_MIGRATIONS = (_first_tables, _steps_by_name, _turn_ids, _rewinds)
FORMAT = len(_MIGRATIONS)


def migrate(db: sqlite3.Connection, home: Path) -> None:
    """Call it inside a transaction."""
    (found,) = db.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        why = f"{home} has format {found}; this signoff knows format {FORMAT}."
        raise SignoffError("The checkpoints are from a newer signoff", why, "Update signoff.")
    if found < FORMAT:
        require_none_older(home.parent, "checkpoints", FORMAT)
    for number, migration in enumerate(_MIGRATIONS[found:], found + 1):
        migration(db)
        db.execute(f"PRAGMA user_version = {number}")


def step_text(step: Step) -> str:
    return json.dumps(step, default=asdict)


def step_of(text: str) -> Step:
    fields = json.loads(text)
    versions = {side: fields[side] and FileVersion(**fields[side]) for side in ("before", "after")}
    return Step(**fields | versions | {"origin": Origin(fields["origin"])})
