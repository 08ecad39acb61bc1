"""Tells what SQLite says of our statements from what it says of the file and the disk."""

import sqlite3


def code_of(error: Exception) -> int:
    """The primary result code; 0 if the error has none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_faulty_statement(error: Exception) -> bool:
    """That is a bug of ours, for which the user's file must not be blamed."""
    misuse = sqlite3.ProgrammingError | sqlite3.InterfaceError | sqlite3.IntegrityError
    return isinstance(error, misuse) or code_of(error) == sqlite3.SQLITE_ERROR


def is_damage(error: Exception) -> bool:
    return code_of(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
