"""Where OpenCode keeps its own SQLite database, and which version made it."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path


def data_folder(environment: Mapping[str, str]) -> Path:
    home = Path(environment["HOME"]) if environment.get("HOME") else Path.home()
    return Path(environment.get("XDG_DATA_HOME") or home / ".local/share") / "opencode"


def database_path(environment: Mapping[str, str]) -> Path:
    return data_folder(environment) / (environment.get("OPENCODE_DB") or "opencode.db")


def is_for_v2_only(database: Path) -> bool:
    """OpenCode 1 does not start on a database that OpenCode 2 made."""
    try:
        with closing(connect(database)) as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except sqlite3.Error:
        return False  # there is none yet, or else OpenCode will say what is wrong with it
    return "session_v2" in tables and "session" not in tables


def connect(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{database.absolute().as_uri()}?mode=rw", uri=True)
