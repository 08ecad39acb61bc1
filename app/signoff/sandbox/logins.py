"""Keeps a login and the sandbox's copy of it in step. Blocking.

A provider may accept a refresh token only once, so a refresh on either side must reach the other. All of a login goes
in. Only what `tokens.py` lets through comes out.
"""

import fcntl
import json
import os
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

from signoff.core.failure import SignoffError
from signoff.core.value import Value, field
from signoff.sandbox import beneath, login_rows
from signoff.sandbox.tokens import with_refreshed

_SCRIPT_SECONDS = 20
_LONGEST_ANSWER = 4 * 1024 * 1024
_UNREADABLE = (OSError, ValueError, RecursionError, subprocess.SubprocessError)


class Login(Value):
    outside: str
    """The real file."""
    folder: str
    """A folder that the sandbox writes."""
    name: str
    """The path of the copy, in `folder`."""
    note: str
    """A file out of the sandbox's reach, which says what both sides last had in common."""
    rows: Mapping[str, str] = field(default_factory=dict)
    """For a database, as in `LoginTables`. So is `copied_once`."""
    copied_once: tuple[str, ...] = ()
    script: tuple[str, ...] = ()
    """Runs `login_rows.py` confined to `folder`."""


def synchronise(logins: Iterable[Login], lock: Path, *, is_start: bool = False) -> None:
    """At a start the copy is put right, whatever became of it. Later, one that cannot be read is being written."""
    for login in logins:
        try:
            with open(lock, "ab") as held:
                fcntl.flock(held, fcntl.LOCK_EX)
                _synchronise(login, _Rows(login) if login.rows else _File(login), is_start)
        except (OSError, sqlite3.Error, subprocess.SubprocessError) as error:
            what = f"The login in {login.outside} could not be kept in step with the sandbox"
            raise SignoffError(what, f"{error}.", "Put that right. If the agent then asks for it, /login.") from error


def _synchronise(login: Login, sides: "_File | _Rows", is_start: bool) -> None:
    note = Path(login.note)
    seen, given = json.loads(note.read_bytes()) if note.exists() else (None, None)
    marks = _marks(login)
    if seen == marks and not (is_start and not login.rows):
        return
    try:
        outside = sides.read_outside()
    except ValueError:
        return  # it is being written, or the agent could not read it outside either
    if outside or given:
        try:
            inside = sides.read_inside()
        except _UNREADABLE:
            inside = None
        merged = with_refreshed(outside, given, inside)
        if merged != outside and not sides.write_outside(outside, merged):
            return  # it has just changed, and the next round starts from there
        if inside is None and not is_start:
            return
        is_due = is_start or outside != given
        if is_due and merged != inside and not sides.write_inside(inside, merged):
            return
        given = merged
    elif is_start and outside is not None and not os.path.lexists(Path(login.folder, login.name)):
        sides.write_inside(None, outside)
    if not marks[1][0] and is_start:
        marks[1] = _marks(login)[1]  # we have just made the copy, and need not read it again
    note.parent.mkdir(parents=True, exist_ok=True)
    beneath.write(note.parent, PurePath(note.name), json.dumps([marks, given]).encode())


def _marks(login: Login) -> list[list[list[int]]]:
    """Of the outside and of the inside. They change whenever that side does."""
    endings = ("", "-wal") if login.rows else ("",)
    files = (os.path.realpath(login.outside), os.path.join(login.folder, login.name))
    return [[_mark(file + ending) for ending in endings] for file in files]


def _mark(file: str) -> list[int]:
    try:
        status = os.lstat(file)
    except OSError:
        return []
    return [status.st_ino, status.st_size, status.st_mtime_ns]


class _File(Value):
    login: Login

    def read_outside(self) -> Any:
        try:
            return json.loads(Path(self.login.outside).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None

    def read_inside(self) -> Any:
        return json.loads(beneath.read(Path(self.login.folder), PurePath(self.login.name)))

    def write_outside(self, expected: Any, wanted: Any) -> bool:
        real = Path(os.path.realpath(self.login.outside))
        with suppress(ValueError):  # it is being written
            if self.read_outside() == expected:
                beneath.write(real.parent, PurePath(real.name), json.dumps(wanted, indent=2).encode())
                return True
        return False

    def write_inside(self, expected: Any, wanted: Any) -> bool:
        content = json.dumps({} if wanted is None else wanted, indent=2).encode()
        beneath.write(Path(self.login.folder), PurePath(self.login.name), content)
        return True


class _Rows(Value):
    login: Login

    def read_outside(self) -> Any:
        return login_rows.read(self.login.outside, self.login.rows) if os.path.exists(self.login.outside) else None

    def read_inside(self) -> Any:
        return self._run_script() if self._exists_inside() else None

    def write_outside(self, expected: Any, wanted: Any) -> bool:
        return login_rows.exchange(self.login.outside, self.login.rows, expected, wanted)

    def write_inside(self, expected: Any, wanted: Any) -> bool:
        login = self.login
        if self._exists_inside():
            with suppress(*_UNREADABLE):  # the agent will say what is wrong with its own database
                return bool(self._run_script(expected, wanted or {}))
            return False
        if wanted is not None:
            content = login_rows.skeleton(login.outside, login.rows, login.copied_once)
            beneath.write(Path(login.folder), PurePath(login.name), content)
        return True

    def _exists_inside(self) -> bool:
        return os.path.lexists(Path(self.login.folder, self.login.name))

    def _run_script(self, *documents: Any) -> Any:
        order = json.dumps([self.login.name, self.login.rows, *documents]).encode()
        with tempfile.TemporaryFile() as answer:
            subprocess.run(
                self.login.script,
                cwd="/",
                env={},
                input=order,
                stdout=answer,
                stderr=subprocess.DEVNULL,
                timeout=_SCRIPT_SECONDS,
                check=True,
            )
            answer.seek(0)
            return json.loads(answer.read(_LONGEST_ANSWER))
