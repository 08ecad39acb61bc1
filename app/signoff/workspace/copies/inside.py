"""Reads and deletes in a folder that an agent may be changing. No link in it is followed, and no pipe opened."""

import errno
import os
import stat
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from signoff.core.failure import SignoffError
from signoff.processes.process_group import ProcessGroup
from signoff.workspace.disk import Unreadable, cause_of, followed

SPECIAL = "a pipe, socket or device"
_REMOVE = r"""rm -rf "$1" 2>/dev/null || { find "$1" -type d ! -perm -700 -exec chmod u+rwx {} \; ; rm -rf "$1"; }"""
_SYSTEM_PATH = f"{os.defpath}:/run/current-system/sw/bin"
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


@contextmanager
def opened_folder(root: Path, name: str) -> Iterator[int]:
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for part in filter(None, name.split("/")):
            outer, descriptor = (
                descriptor,
                os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor),
            )
            os.close(outer)
        yield descriptor
    finally:
        os.close(descriptor)


def is_gone(error: OSError) -> bool:
    return error.errno in _GONE


def unreadable(error: OSError) -> str:
    return f"unreadable ({cause_of(error)})"


def open_file(root: Path, name: str) -> IO[bytes] | bytes | None:
    """The open file, or the target of a link. None if neither is there."""
    folder, _, leaf = name.rpartition("/")
    try:
        with opened_folder(root, folder) as parent:
            mode = os.lstat(leaf, dir_fd=parent).st_mode
            if stat.S_ISDIR(mode):
                return None
            if stat.S_ISLNK(mode):
                return os.readlink(os.fsencode(leaf), dir_fd=parent)
            if not stat.S_ISREG(mode):
                raise Unreadable(SPECIAL)
            descriptor = os.open(leaf, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW, dir_fd=parent)
    except OSError as error:
        if is_gone(error):
            return None
        raise Unreadable(unreadable(error)) from error
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise Unreadable(SPECIAL)
    return open(descriptor, "rb")


def read_plain(root: Path, name: str, limit: int) -> bytes:
    """Empty for anything but a plain file that can be read, which is also how git takes its own small files."""
    try:
        file = open_file(root, name)
    except Unreadable:
        return b""
    if file is None or isinstance(file, bytes):
        return b""
    with file:
        return file.read(min(limit, os.fstat(file.fileno()).st_size))


def remove(processes: ProcessGroup, path: Path) -> None:
    """A file, a link or a whole folder, even a read-only one. `rm` copes with any depth, and can be cancelled."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    with processes.joined() as group_id:
        command = ["/bin/sh", "-c", _REMOVE, "sh", str(path.absolute())]
        process = subprocess.Popen(
            command,
            env={"PATH": _SYSTEM_PATH},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            process_group=group_id,
        )
    said = process.communicate()[1]
    if os.path.lexists(path):
        raise SignoffError(f"{path} could not be deleted", said[-500:].decode(errors="replace").strip())


def ancestors(name: str) -> Iterator[str]:
    """Its folders, the nearest first, short of the top."""
    while name := name.rpartition("/")[0]:
        yield name


def is_own_path(root: Path, name: str) -> bool:
    """No link leads there. Only for a folder in which nothing is running."""
    return followed(root / name) == followed(root) / name
