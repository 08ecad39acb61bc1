"""The SQL for approvals: the record of decisions, grants, trusted folders, and how often each rule decided."""

from collections.abc import Iterable
from dataclasses import astuple

from signoff.store.database import Database
from signoff.store.records import DecisionRecord, Grant


def record(db: Database, decision: DecisionRecord) -> None:
    db.run("REPLACE INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *astuple(decision))


def decisions(db: Database, session_id: str | None, limit: int | None) -> list[DecisionRecord]:
    rows = db.run(
        "SELECT * FROM decisions WHERE ? IS NULL OR session_id = ? ORDER BY rowid DESC LIMIT ?",
        *(session_id, session_id, -1 if limit is None else limit),
    )
    return [DecisionRecord(*row) for row in reversed(rows)]


def grants(db: Database, directory: str, session_id: str | None) -> list[Grant]:
    query = "SELECT * FROM grants WHERE session_id = ? OR (session_id IS NULL AND directory = ?) ORDER BY rowid"
    return [Grant(*row) for row in db.run(query, session_id, directory)]


def add_grant(db: Database, grant: Grant) -> None:
    revoke_grant(db, grant)
    db.run("INSERT INTO grants VALUES (?, ?, ?, ?)", *astuple(grant))


def revoke_grant(db: Database, grant: Grant) -> None:
    query = "DELETE FROM grants WHERE rule = ? AND directory = ? AND session_id IS ?"
    db.run(query, grant.rule, grant.directory, grant.session_id)


def count_use(db: Database, rule: str) -> None:
    db.run("INSERT INTO rule_uses VALUES (?, 1) ON CONFLICT (rule) DO UPDATE SET uses = uses + 1", rule)


def rule_uses(db: Database) -> dict[str, int]:
    return dict(db.run("SELECT rule, uses FROM rule_uses"))


def trust(db: Database, directory: str) -> None:
    db.run("INSERT OR IGNORE INTO trusted VALUES (?)", directory)


def trusted_among(db: Database, directories: Iterable[str]) -> set[str]:
    return {each for each in directories if db.value("SELECT 1 FROM trusted WHERE directory = ?", each)}
