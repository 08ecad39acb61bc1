"""The SQLite file: opening it, transactions, and its errors in the user's words. Used from one thread only."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from signoff.core.failure import SignoffError
from signoff.detach.upgrades import require_none_older
from signoff.processes.gil import share_gil
from signoff.processes.identity import Identity, identity_of
from signoff.processes.journal_mode import choose_journal
from signoff.processes.sqlite_errors import code_of, is_faulty_statement
from signoff.store import schema
from signoff.store.codec import DamagedError

T = TypeVar("T")
FILE_NAME = "store.sqlite"
BUSY_SECONDS = 5.0


class Database:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._connection: sqlite3.Connection | None = None
        self._identities: dict[Path, Identity | None] = {}
        """Of the file and its write-ahead log, as they were opened."""

    @property
    def is_replaced(self) -> bool:
        """Or deleted. The open file can still be read, but no other process will ever see it."""
        return self._connection is not None and identity_of(self._path) != self._identities[self._path]

    def read(self, job: Callable[["Database"], T]) -> T:
        return self._transact("read", "BEGIN", job)

    def write(self, job: Callable[["Database"], T]) -> T:
        """All of the job's changes are committed, or none."""
        return self._transact("save to", "BEGIN IMMEDIATE", job)

    def run(self, sql: str, *parameters: object) -> list[Any]:
        """SQLite's text cannot hold a lone surrogate, so such a string travels as a blob. We store no other blobs."""
        assert self._connection
        share_gil()
        rows = self._connection.execute(sql, [_storable(value) for value in parameters]).fetchall()
        return [tuple(map(_restored, row)) for row in rows] if bytes in map(type, chain.from_iterable(rows)) else rows

    def stream(self, sql: str, *parameters: int) -> Iterator[Any]:
        """Like `run`, for more rows than should be in memory at once."""
        assert self._connection
        for number, row in enumerate(self._connection.execute(sql, parameters)):
            if not number % 64:  # it costs a quarter as much as a short row
                share_gil()
            yield tuple(map(_restored, row)) if bytes in map(type, row) else row

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None if there is no row."""
        return next((row[0] for row in self.run(sql, *parameters)), None)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def let_go(self) -> None:
        """Of a replaced file. Its write-ahead log goes too, or SQLite would apply it to the new one."""
        for path, identity in self._identities.items():
            if identity and identity_of(path) == identity:
                with suppress(OSError):  # Opening the new file says what is wrong with the folder.
                    path.unlink()
        self.close()

    def check(self) -> None:
        if (verdict := self.value("PRAGMA quick_check(1)")) != "ok":
            raise DamagedError(" ".join(verdict.split()))

    def _transact(self, verb: str, begin: str, job: Callable[["Database"], T]) -> T:
        connection = self._connection or self._open()
        try:
            with connection:
                connection.execute(begin)
                self._format()  # A newer signoff may have migrated the store while we run.
                return job(self)
        except (sqlite3.Error, DamagedError) as error:
            if is_faulty_statement(error):
                raise
            raise self._explain(verb, error) from error

    def _open(self) -> sqlite3.Connection:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Made here for its mode, which SQLite gives to the WAL too. A file that exists is left alone: closing
            # any descriptor of it would drop the locks of this process.
            with suppress(FileExistsError):
                os.close(os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
                self._path.parent.chmod(0o700)  # It may be older than the store, as after `signoff install`.
            self._connection = sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level=None)
            self._identities = {self._path: identity_of(self._path)}
            self._prepare(self._connection)
            for ending in ("-wal", "-shm"):
                self._identities[Path(f"{self._path}{ending}")] = identity_of(Path(f"{self._path}{ending}"))
        except SignoffError:
            self.close()
            raise
        except (sqlite3.Error, OSError, DamagedError) as error:
            self.close()
            raise self._explain("open", error) from error
        return self._connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        with connection:
            self.run("BEGIN")
            found = self._format()  # before anything is written to a file that may not be ours to change
        choose_journal(connection, self._path.parent, BUSY_SECONDS)
        self.run("PRAGMA synchronous = NORMAL")
        self.run("PRAGMA cache_size = -512")  # KiB. The system's own cache has the rest.
        self.run("PRAGMA journal_size_limit = 16777216")
        if found < len(schema.MIGRATIONS):
            require_none_older(self._path.parent, "store", len(schema.MIGRATIONS))
            with connection:
                self.run("BEGIN IMMEDIATE")
                for statements in schema.MIGRATIONS[self._format() :]:  # Another process may have been quicker.
                    for statement in statements:
                        self.run(statement)
                self.run(f"PRAGMA application_id = {schema.APPLICATION_ID}")
                self.run(f"PRAGMA user_version = {len(schema.MIGRATIONS)}")

    def _format(self) -> int:
        ours = self.value("PRAGMA application_id") == schema.APPLICATION_ID
        if not ours and self.value("SELECT count(*) FROM sqlite_master"):
            raise DamagedError("it is another program's database")
        found: int = self.value("PRAGMA user_version")
        if found > len(schema.MIGRATIONS):
            raise SignoffError(
                f"The store {self._path} is from a newer signoff",
                f"It has format {found}; this version knows formats up to {len(schema.MIGRATIONS)}.",
                "Upgrade signoff. The store was not changed.",
            )
        return found

    def _explain(self, verb: str, error: Exception) -> SignoffError:
        what, code = f"Could not {verb} the store {self._path}", code_of(error)
        if isinstance(error, DamagedError) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            remedy = "Restore it from a backup, or move it aside to start with an empty store. Nothing was deleted."
            return SignoffError(what, f"The file is damaged: {error}.", remedy)
        if code == sqlite3.SQLITE_FULL:
            return SignoffError(what, "The disk is full.", "Free some space. What is unsaved is kept until you quit.")
        if code == sqlite3.SQLITE_BUSY:
            return SignoffError(what, "Another program keeps it locked.", "Close that program, or resume it.")
        why = f"{error.strerror}: {error.filename}" if isinstance(error, OSError) else f"SQLite says: {error}."
        remedy = f"Check that {self._path.parent} is a folder that you can write to, on a disk with free space."
        return SignoffError(what, why, remedy)


def _storable(value: object) -> object:
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return value.encode(errors="surrogatepass")
    return value


def _restored(value: object) -> object:
    try:
        return value.decode(errors="surrogatepass") if isinstance(value, bytes) else value
    except UnicodeDecodeError as error:
        raise DamagedError("a row holds bytes that are no text") from error
