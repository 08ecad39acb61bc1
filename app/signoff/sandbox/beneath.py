"""Reaches files under a folder that the sandbox can change, without following any link that it planted. Blocking."""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_LARGEST_FILE = 4 * 1024 * 1024


def open_folder(root: Path, relative: PurePath, *, create: bool = False) -> int:
    folder = os.open(root, _FOLDER)
    for name in relative.parts:
        try:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            below = os.open(name, _FOLDER, dir_fd=folder)
        finally:
            os.close(folder)
        folder = below
    return folder


@contextmanager
def folder_of(root: Path, relative: PurePath, *, create: bool = False) -> Iterator[int]:
    folder = open_folder(root, relative, create=create)
    try:
        yield folder
    finally:
        os.close(folder)


def read(root: Path, relative: PurePath) -> bytes:
    """Raises OSError for whatever is not a small, regular file."""
    with folder_of(root, relative.parent) as folder:
        descriptor = os.open(relative.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_FILE:
            raise OSError(f"{relative} is not a small, regular file")
        return os.read(descriptor, _LARGEST_FILE)
    finally:
        os.close(descriptor)


def write(root: Path, relative: PurePath, content: bytes, mode: int = 0o600) -> None:
    """Replaces the file whole."""
    with folder_of(root, relative.parent, create=True) as folder:
        draft = f".{relative.name}.{os.urandom(6).hex()}"
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder)
        try:
            with open(descriptor, "wb") as file:
                file.write(content)
            os.replace(draft, relative.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)


def remove_tree(folder: Path) -> None:
    """Once nothing runs in it. It may hold folders that deny us, or be deeper than Python can recurse."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        script = 'chmod -R u+rwx -- "$0"; rm -rf -- "$0"'
        subprocess.run(["/bin/sh", "-c", script, folder], env={"PATH": os.defpath}, capture_output=True, check=False)
