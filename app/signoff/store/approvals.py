"""The SQL for approvals: the record of decisions, grants, trusted folders, and how often each rule decided."""

from collections.abc import Iterable

from signoff.core.requests import Decision, Outcome
from signoff.store import codec
from signoff.store.database import Database
from signoff.store.records import DecisionRecord, Grant


def _row(value: DecisionRecord | Grant) -> list[object]:
    return [getattr(value, name) for name in value.__struct_fields__]


def record(db: Database, decision: DecisionRecord) -> None:
    db.run("REPLACE INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *_row(decision))


def decisions(db: Database, session_id: str | None, limit: int | None) -> list[DecisionRecord]:
    rows = db.run(
        "SELECT * FROM decisions WHERE ? IS NULL OR session_id = ? ORDER BY rowid DESC LIMIT ?",
        *(session_id, session_id, -1 if limit is None else limit),
    )
    return [DecisionRecord(*row) for row in reversed(rows)]


def decided(db: Database, session_id: str, request_ids: Iterable[str]) -> dict[str, Decision]:
    query = "SELECT request_id, outcome, decided_by, reason FROM decisions WHERE session_id = ? AND request_id = ?"
    rows = (row for request_id in request_ids for row in db.run(query, session_id, request_id))
    return {key: Decision(codec.decoder(Outcome)(outcome), by, reason) for key, outcome, by, reason in rows}


def grants(db: Database, directory: str, session_id: str | None) -> list[Grant]:
    query = "SELECT * FROM grants WHERE session_id = ? OR (session_id IS NULL AND directory = ?) ORDER BY rowid"
    return [Grant(*row) for row in db.run(query, session_id, directory)]


def add_grant(db: Database, grant: Grant) -> None:
    revoke_grant(db, grant)
    db.run("INSERT INTO grants VALUES (?, ?, ?, ?)", *_row(grant))


def revoke_grant(db: Database, grant: Grant) -> None:
    query = "DELETE FROM grants WHERE rule = ? AND directory = ? AND session_id IS ?"
    db.run(query, grant.rule, grant.directory, grant.session_id)


def count_use(db: Database, rule: str) -> None:
    db.run("INSERT INTO rule_uses VALUES (?, 1) ON CONFLICT (rule) DO UPDATE SET uses = uses + 1", rule)


def rule_uses(db: Database) -> dict[str, int]:
    return dict(db.run("SELECT rule, uses FROM rule_uses"))


def trust(db: Database, directory: str) -> None:
    db.run("INSERT OR IGNORE INTO trusted VALUES (?)", directory)


def move_project(db: Database, old: str, new: str) -> None:
    """Its grants and its trust. They must not stay behind for whatever comes to the old place next."""
    db.run("UPDATE grants SET directory = ? WHERE directory = ?", new, old)
    db.run("DELETE FROM grants WHERE rowid NOT IN (SELECT min(rowid) FROM grants GROUP BY rule, directory, session_id)")
    db.run("UPDATE OR REPLACE trusted SET directory = ? WHERE directory = ?", new, old)


def distrust(db: Database, directory: str) -> None:
    db.run("DELETE FROM trusted WHERE directory = ?", directory)


def trusted_among(db: Database, directories: Iterable[str]) -> set[str]:
    return {each for each in directories if db.value("SELECT 1 FROM trusted WHERE directory = ?", each)}
