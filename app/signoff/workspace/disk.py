"""Reads any file, and writes one of our own. A read never waits on a pipe or a device; a write is atomic.

In a sandbox's copy, a link leads where it does for the agent, and never to a file outside the copy.
"""

import errno
import io
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import IO, TypeVar

from signoff.boundary.copies import sandbox_of, top_of
from signoff.boundary.pinning import pinned, with_pinned
from signoff.boundary.views import SandboxView
from signoff.core.path_map import PathMap
from signoff.core.value import Value
from signoff.processes.gil import share_gil

T = TypeVar("T")

MEGABYTE = 1_000_000
FILE_LIMIT = 10 * MEGABYTE
"""A larger file is neither compared nor saved."""
GROWN_LIMIT = 100 * MEGABYTE
"""Up to this size a file is still saved in the turn in which it outgrew `FILE_LIMIT`, so that undo can replace it."""

NOWHERE = Path(os.devnull)
"""Stands before a path that leaves a sandbox's copy. No file can lie under it."""

Stamp = tuple[int, ...]


class Content(Value):
    data: bytes
    """Of a symbolic link, its target."""
    mode: int
    """As in `st_mode`: the type and the permissions."""

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


class Unreadable(Exception):
    """Something is there, but its bytes cannot be had. The message says what it is: "a folder"."""


def size_text(size: int) -> str:
    if size < 1000:
        return f"{size} B"
    return f"{size / 1000:.0f} KB" if size < MEGABYTE else f"{size / MEGABYTE:.1f} MB".replace(".0 ", " ")


def cause_of(error: Exception) -> str:
    return (error.strerror if isinstance(error, OSError) else None) or str(error)


def status_of(path: Path | str) -> os.stat_result | None:
    """Of a link itself, not of its target. None if nothing can be seen there."""
    share_gil()
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return None


def stamp_of(status: os.stat_result | None) -> Stamp:
    """Differs once the file was touched."""
    return (status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) if status else ()


def is_possible(path: Path | str) -> bool:
    """An agent can name a path that no file can have."""
    try:
        return b"\0" not in os.fsencode(path)
    except UnicodeEncodeError:
        return False


def followed(path: Path) -> Path:
    """Where a write to `path` lands."""
    if not is_possible(path):
        return path
    if (sandbox := sandbox_of(path)) is None:
        return Path(os.path.realpath(path))
    real = Path(SandboxView(sandbox).realpath(sandbox.project + str(path)[len(sandbox.copy) :]))
    if real.is_relative_to(sandbox.project):
        return os.path.realpath(sandbox.copy) / real.relative_to(sandbox.project)
    return Path(f"{NOWHERE}{real}")


def reached(directory: Path, name: str) -> Path:
    """What an agent that works in `directory` means by `name`. From a sandbox, that is none of the user's files."""
    path, top = directory / name, top_of(directory)
    return path if top is None or path.is_relative_to(top) else Path(f"{NOWHERE}{path}")


def shown(path: Path) -> str:
    """Under the name that it has for the agent and the user."""
    if NOWHERE in path.parents:
        return str(path).removeprefix(str(NOWHERE))
    return (sandbox_of(path) or PathMap()).to_project(str(path))


def read(path: Path, limit: int = FILE_LIMIT) -> Content | None:
    """None if nothing is there. A link is read as a link."""

    def content(file: IO[bytes], size: int, mode: int) -> Content:
        data = file.read(size + 1) or b""  # a read takes memory for all that it asks for
        if size < len(data) < limit:  # it has grown, or its size says nothing, as in /proc
            data += file.read(limit - len(data)) or b""
        return Content(data, mode)

    return read_with(path, limit, content)


def read_with(path: Path, limit: int, reader: Callable[[IO[bytes], int, int], T]) -> T | None:
    """As `read`. `reader` gets the open file, its size and its mode."""
    if str(path).startswith(f"{NOWHERE}/"):
        raise Unreadable("outside the sandbox's copy")
    try:
        with pinned(path) as name:
            status = name.lstat()
            if stat.S_ISLNK(status.st_mode):
                target = os.fsencode(os.readlink(name))
                return reader(io.BytesIO(target), len(target), stat.S_IFLNK)
            _require_plain(status, limit)  # before opening it, which alone can set a device going
            with open(os.open(name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
                _require_plain(status := os.fstat(file.fileno()), limit)
                return reader(file, status.st_size, status.st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise Unreadable(f"unreadable ({cause_of(error)})") from error


def _require_plain(status: os.stat_result, limit: int) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise Unreadable("a folder")
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable("a pipe, socket or device")
    if status.st_size > limit:
        raise Unreadable(f"too large ({size_text(status.st_size)}; the limit is {size_text(limit)})")


def write(path: Path, data: bytes, mode: int | None, *, is_synced: bool = False) -> None:
    """Not for the user's files: see `writing.transaction`. With no `mode`, the file gets that of any new file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".signoff-{os.urandom(6).hex()}")
    permissions = 0o666 if mode is None else stat.S_IMODE(mode)
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions), "wb") as file:
            file.write(data)
            if is_synced:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def sync_folder(folder: Path) -> None:
    """So that the names in it outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some file systems cannot
            raise
    finally:
        os.close(descriptor)


def remove_empty_folders(start: Path, root: Path) -> None:
    """From `start` upwards, short of `root`."""
    while root in start.parents:
        try:
            with_pinned(os.rmdir, start)
        except OSError as error:
            if error.errno != errno.ENOENT:
                return
        start = start.parent
