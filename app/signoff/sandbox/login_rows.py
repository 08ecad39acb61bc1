"""Reads and writes the rows of a SQLite database that hold logins, as one JSON document.

A database that a sandbox can write is never opened outside: there this file runs as a script, in a sandbox of its own.
It takes `[database, rows]` to read, or `[database, rows, expected, wanted]` to exchange, as JSON on stdin.
"""

import json
import sqlite3
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

Document = dict[str, dict[str, dict[str, Any]]]
"""By table, then by primary key, then by column. A column of JSON text is an object here."""


def read(database: str, rows: Mapping[str, str]) -> Document:
    with closing(_connect(database)) as connection:
        return _read(connection, rows)


def exchange(database: str, rows: Mapping[str, str], expected: Document, wanted: Document) -> bool:
    """False, with nothing written, if the rows are no longer as expected."""
    with closing(_connect(database)) as connection, connection:
        connection.execute("BEGIN IMMEDIATE")
        if _read(connection, rows) != expected:
            return False
        for table in rows:
            before, after = expected.get(table, {}), wanted.get(table, {})
            columns, keys = _columns(connection, table)
            for key in before.keys() - after.keys():
                same = " AND ".join(f'"{name}" IS ?' for name in keys)
                connection.execute(f'DELETE FROM "{table}" WHERE {same}', json.loads(key))
            for key, row in after.items():
                if columns and row != before.get(key):
                    _put(connection, table, {name: _stored(row[name]) for name in columns if name in row})
    return True


def skeleton(database: str, rows: Mapping[str, str], copied: Sequence[str]) -> bytes:
    """A database with the same tables, empty but for the logins and the tables in `copied`."""
    with closing(_connect(database)) as theirs, closing(sqlite3.connect(":memory:")) as ours:
        theirs.execute("BEGIN")
        query = "SELECT name, sql FROM sqlite_master WHERE sql NOTNULL AND name NOT GLOB 'sqlite_*' ORDER BY rowid"
        for name, statement in theirs.execute(query).fetchall():
            if not ours.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone():
                ours.execute(statement)  # else a virtual table has made it
        for table, condition in {**dict.fromkeys(copied, "1"), **rows}.items():
            if columns := _columns(theirs, table)[0]:
                for values in theirs.execute(f'SELECT * FROM "{table}" WHERE {condition}'):
                    _put(ours, table, dict(zip(columns, values, strict=True)))
        ours.execute(f"PRAGMA user_version = {theirs.execute('PRAGMA user_version').fetchone()[0]}")
        ours.commit()
        return ours.serialize()


def _connect(database: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{Path(database).absolute().as_uri()}?mode=rw", uri=True, isolation_level=None)


def _columns(connection: sqlite3.Connection, table: str) -> tuple[list[str], list[str]]:
    """All of them, and those of the primary key. None if there is no such table."""
    listed = connection.execute("SELECT name, pk FROM pragma_table_info(?)", (table,)).fetchall()
    return [name for name, _ in listed], [name for name, is_key in listed if is_key]


def _read(connection: sqlite3.Connection, rows: Mapping[str, str]) -> Document:
    document: Document = {}
    for table, condition in rows.items():
        columns, keys = _columns(connection, table)
        for values in connection.execute(f'SELECT * FROM "{table}" WHERE {condition}') if keys else ():
            row = dict(zip(columns, map(_loaded, values), strict=True))
            document.setdefault(table, {})[json.dumps([row[name] for name in keys])] = row
    return document


def _put(connection: sqlite3.Connection, table: str, row: Mapping[str, Any]) -> None:
    names, marks = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
    connection.execute(f'REPLACE INTO "{table}" ({names}) VALUES ({marks})', list(row.values()))


def _loaded(value: Any) -> Any:
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _stored(value: Any) -> Any:
    return json.dumps(value, separators=(",", ":")) if isinstance(value, dict) else value


if __name__ == "__main__":
    order = json.load(sys.stdin)
    json.dump(read(*order) if len(order) == 2 else exchange(*order), sys.stdout)
