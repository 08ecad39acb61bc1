"""The signoffs that can be attached to. Each has a folder in `running/` of the data folder, which no sandbox sees.

The folder holds the socket, a description of the sessions, and a lock that the app holds while it lives. Other
versions read these, so fields are only ever added.
"""

import _socket
import errno
import fcntl
import json
import os
from collections.abc import Callable
from contextlib import suppress

from signoff.detach.wire import Link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

RUNNING = "running"
_NOTES = "detached-endings.txt"
LOCK, STATE, _SOCKET = "lock", "state.json", "socket"
_CONNECT_SECONDS = 5


class Running:
    """A session of a signoff that can be attached to."""

    def __init__(self, folder: str, signoff: "dict[str, Any]", session: dict[str, str]) -> None:
        self.folder = folder
        self.is_detached = bool(signoff["detached"])
        self.since = str(signoff["since"])
        """When it was last attached or detached, in ISO 8601 and UTC."""
        self.host = str(signoff["host"])
        self.formats: dict[str, int] = signoff["formats"]
        """The format in which it writes each kind of stored data."""
        self.id, self.title, self.agent = session["id"], session["title"], session["agent"]
        self.project, self.directory, self.mode = session["project"], session["directory"], session["mode"]
        self.state = session["state"]
        """`waiting`, `working`, `failed` or `idle`."""

    @property
    def summary(self) -> str:
        return f"{'detached' if self.is_detached else 'attached'}, {self.state}"


def running_sessions(data: os.PathLike[str]) -> list[Running]:
    """The detached ones first, and of those the latest. It also clears away what killed signoffs have left."""
    found = []
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):  # opening the store reports a bad folder
        for name in os.listdir(parent := os.path.join(data, RUNNING)):
            if not name.startswith("."):  # those are being made
                found += _sessions_in(os.path.join(parent, name))
    return sorted(found, key=lambda each: (each.is_detached, each.since), reverse=True)


def _sessions_in(folder: str) -> list[Running]:
    if not _is_alive(folder):
        remove(folder)
        return []
    try:
        with open(os.path.join(folder, STATE), "rb") as file:
            signoff = json.load(file)
    except FileNotFoundError:
        return []  # it has never been detached
    return [Running(folder, signoff, session) for session in signoff["sessions"]]


def _is_alive(folder: str) -> bool:
    try:
        with open(os.path.join(folder, LOCK), "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        return False
    return False


def remove(folder: str) -> None:
    with suppress(OSError):  # another process is doing the same, or the next one will
        for name in os.listdir(folder):
            os.unlink(os.path.join(folder, name))
        os.rmdir(folder)


def leave_note(folder: str, note: str) -> None:
    """For the next screen, from a signoff that has ended with nobody to tell."""
    path = os.path.join(os.path.dirname(os.path.dirname(folder)), _NOTES)
    with suppress(OSError), open(path, "ab") as file:  # there is nobody to tell of that either
        file.write(f"{note}\n".encode(errors="replace"))


def take_notes(data: os.PathLike[str]) -> str:
    path = os.path.join(data, _NOTES)
    try:
        with open(path, "rb") as file:
            os.unlink(path)
            return file.read().decode(errors="replace").strip()
    except (FileNotFoundError, PermissionError):
        return ""


def listen(folder: str) -> _socket.socket:
    def bind(listener: _socket.socket) -> None:
        listener.bind(_SOCKET)
        os.chmod(_SOCKET, 0o600)
        listener.listen(16)
        listener.setblocking(False)

    return _socket_in(folder, bind)


def connect(folder: str) -> Link:
    def dial(connection: _socket.socket) -> None:
        connection.settimeout(_CONNECT_SECONDS)
        try:
            connection.connect(_SOCKET)
        except (ConnectionRefusedError, FileNotFoundError, TimeoutError) as error:
            why = "It does not answer: it is ending, or it runs on another machine that shares this data folder"
            raise OSError(errno.ECONNREFUSED, why) from error

    return Link(_socket_in(folder, dial))


def _socket_in(folder: str, prepare: Callable[[_socket.socket], None]) -> _socket.socket:
    """A socket's path may have only about 100 bytes, so it is named from within its folder. Not for the app, whose
    threads share the working directory.
    """
    made = _socket.socket(_socket.AF_UNIX)
    try:
        before = os.getcwd()
    except OSError:
        before = "/"
    try:
        os.chdir(folder)
        prepare(made)
    except OSError:
        made.close()
        raise
    finally:
        with suppress(OSError):
            os.chdir(before)
    return made
