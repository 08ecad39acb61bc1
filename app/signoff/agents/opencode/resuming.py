"""Keeps OpenCode 2's background service from resuming a turn of ours that was killed, with nobody watching.

OpenCode marks running work in its database, and its API has no way to take the marks off. A database of our own would
do too, but the user's logins are in that one, and OAuth tokens cannot be copied.
A sandbox has a database of its own, which that service never sees and which we must not open.
"""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

from signoff.agents.opencode.database import connect
from signoff.agents.port import Emit
from signoff.core.events import Level, NoticeRaised
from signoff.processes.tasks import Tasks

# Each column that we touch, as OpenCode 2.2 has it: its type, and whether it must have a value.
_SCHEMA = {
    ("session_v2", "id", "TEXT", 0),
    ("session_v2", "parent_id", "TEXT", 0),
    ("session_v2", "time_suspended", "INTEGER", 0),
    ("job", "session_id", "TEXT", 1),
    ("job", "kind", "TEXT", 1),
}
_FAMILY = """WITH RECURSIVE family(id) AS (
    VALUES (?) UNION SELECT session_v2.id FROM session_v2 JOIN family ON parent_id = family.id
)"""
# The mark is set a moment after what we hear of it, at most.
_PAUSES = (0, 0.1, 0.4, 1.5)
_WARNING = "If signoff is killed during a turn, OpenCode's background service may take that turn up again"


class ResumeMarks:
    def __init__(self, database: Path, version: str, session_id: str, emit: Emit) -> None:
        self._database, self._version, self._session_id, self._emit = database, version, session_id, emit
        self._tasks = Tasks()
        self._pauses: list[float] = []
        self._has_failed = False

    def clear_soon(self) -> None:
        """Call it whenever a turn or a subagent may have begun."""
        is_clearing, self._pauses = bool(self._pauses), list(_PAUSES)
        if not is_clearing:
            self._tasks.spawn(self._clear_repeatedly())

    async def close(self) -> None:
        """After the server has gone."""
        await self._tasks.cancel()
        await self._clear()

    async def _clear_repeatedly(self) -> None:
        while self._pauses:
            await asyncio.sleep(self._pauses.pop(0))
            await self._clear()

    async def _clear(self) -> None:
        try:
            why = await asyncio.to_thread(clear_marks, self._database, self._version, self._session_id)
        except sqlite3.Error as error:
            why = f"Could not update {self._database}: {error}."
        if why and not self._has_failed:
            self._has_failed = True
            self._emit(
                NoticeRaised(Level.WARNING, _WARNING, why, "`signoff install opencode` installs a tested version.")
            )


def clear_marks(database: Path, version: str, session_id: str) -> str | None:
    """Returns why the database was left alone, if it was."""
    if not version.startswith("2."):
        return f"signoff does not know the database of OpenCode {version}."
    with closing(connect(database)) as connection, connection:
        columns = connection.execute(
            """SELECT tables.name, columns.name, upper(columns.type), columns."notnull"
            FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
            WHERE tables.name IN ('session_v2', 'job')"""
        )
        if not _SCHEMA.issubset(columns):
            return f"The database of OpenCode {version}, {database}, is not laid out as signoff expects."
        marked = "id IN family AND time_suspended IS NOT NULL"
        connection.execute(f"{_FAMILY} UPDATE session_v2 SET time_suspended = NULL WHERE {marked}", (session_id,))
        # A background subagent is resumed by its job's row. A running server has its own copy in memory.
        connection.execute(f"{_FAMILY} DELETE FROM job WHERE kind = 'subagent' AND session_id IN family", (session_id,))
    return None
