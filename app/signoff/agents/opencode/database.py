"""The two things that we must do in OpenCode's own SQLite database, because its API has no way to."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from signoff.core.failure import SignoffError


def data_folder(environment: Mapping[str, str]) -> Path:
    home = Path(environment["HOME"]) if environment.get("HOME") else Path.home()
    return Path(environment.get("XDG_DATA_HOME") or home / ".local/share") / "opencode"


def database_path(environment: Mapping[str, str]) -> Path:
    return data_folder(environment) / (environment.get("OPENCODE_DB") or "opencode.db")


def is_for_v2_only(database: Path) -> bool:
    """OpenCode 1 does not start on a database that OpenCode 2 made."""
    try:
        with closing(_connect(database)) as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except sqlite3.Error:
        return False  # there is none yet, or else OpenCode will say what is wrong with it
    return "session_v2" in tables and "session" not in tables


def prevent_restart(database: Path, session_id: str) -> None:
    """Take the mark off a running turn by which OpenCode 2's service would later resume it, with nobody watching.

    A database of our own would do that too, but the user's logins are in this one, and OAuth tokens cannot be copied.
    """
    try:
        with closing(_connect(database)) as connection, connection:
            connection.execute("UPDATE session_v2 SET time_suspended = NULL WHERE id = ?", (session_id,))
    except sqlite3.Error as error:
        what = "If signoff is killed during a turn, OpenCode's background service may take that turn up again"
        raise SignoffError(what, f"Could not update {database}: {error}.") from error


def _connect(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{database.absolute().as_uri()}?mode=rw", uri=True)
