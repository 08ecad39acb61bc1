"""Takes a session out of a store file that was deleted or replaced while we had it open, to store it again."""

from signoff.store import approvals, blocks, preferences, sessions
from signoff.store.backlog import Write
from signoff.store.database import Database


def take(old: Database, session_id: str) -> Write | None:
    """None if it was never stored. The new file may be an earlier copy, with a part of the session in it."""
    if (number := old.value("SELECT number FROM sessions WHERE id = ? AND record NOT NULL", session_id)) is None:
        return None
    record = sessions.find(old, session_id)
    transcript = list(blocks.read(old, number, range(blocks.length_of(old, number))))
    unsent = old.run("SELECT kind, content FROM unsent WHERE session_id = ?", session_id)
    typed = old.run("SELECT text FROM history WHERE session_id = ? ORDER BY number", session_id)
    grants = [grant for grant in approvals.grants(old, record.directory, session_id) if grant.session_id]
    decisions = approvals.decisions(old, session_id, None)

    def store_again(db: Database) -> None:
        sessions.delete(db, session_id)
        sessions.save(db, record)
        number = sessions.number_of(db, session_id)
        for position, block in transcript:
            blocks.save(db, number, position, blocks.snapshot(block, None))
        for kind, content in unsent:
            db.run("INSERT INTO unsent VALUES (?, ?, ?)", session_id, kind, content)
        for (text,) in typed:
            preferences.add_history(db, text, session_id)
        for grant in grants:
            approvals.add_grant(db, grant)
        for decision in decisions:
            approvals.record(db, decision)

    return store_again
