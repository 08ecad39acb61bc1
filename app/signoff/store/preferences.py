"""The SQL for what carries over between sessions: the prompt history, and choices such as the last agent."""

from collections.abc import Iterable

from signoff.core.prompts import HISTORY_CHARACTERS, HISTORY_ENTRIES
from signoff.store.database import Database


def add_history(db: Database, text: str, session_id: str | None) -> None:
    db.run("DELETE FROM history WHERE size = ? AND text = ?", len(text), text)
    db.run("INSERT INTO history (size, text, session_id) VALUES (?, ?, ?)", len(text), text, session_id)
    db.run(
        """DELETE FROM history WHERE number IN (
            SELECT number FROM (
                SELECT number, count(*) OVER newer AS entries, sum(size) OVER newer AS characters
                FROM history WINDOW newer AS (ORDER BY number DESC)
            ) WHERE entries > ? OR (entries > 1 AND characters > ?)
        )""",
        *(HISTORY_ENTRIES, HISTORY_CHARACTERS),
    )


def forget_history(db: Database, session_id: str, prompts: Iterable[str]) -> None:
    """Entries from before format 4 name no session, so those are known by the session's `prompts`."""
    db.run("DELETE FROM history WHERE session_id = ?", session_id)
    said = {prompt.strip() for prompt in prompts}
    for number, text in db.run("SELECT number, text FROM history WHERE session_id IS NULL"):
        if text.strip() in said:
            db.run("DELETE FROM history WHERE number = ?", number)


def history(db: Database) -> list[str]:
    return [text for (text,) in db.run("SELECT text FROM history ORDER BY number")]


def remember(db: Database, key: str, value: str) -> None:
    db.run("REPLACE INTO remembered VALUES (?, ?)", key, value)


def recall(db: Database, key: str) -> str | None:
    value: str | None = db.value("SELECT value FROM remembered WHERE key = ?", key)
    return value
