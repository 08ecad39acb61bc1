"""Keeps what each transaction replaced or removed, in a tar file that can be opened without signoff."""

import os
import shutil
import stat
import tarfile
import time
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from signoff.boundary.pinning import pinned
from signoff.workspace import disk
from signoff.workspace.disk import Content

DAYS_KEPT = 30
FOLDER = "replaced"


def folder_of(data: Path, session: str) -> Path:
    return data / FOLDER / session


def expire(data: Path) -> None:
    for path in data.glob(f"{FOLDER}/*/*.tar"):
        status = disk.status_of(path)
        if status and status.st_mtime < time.time() - DAYS_KEPT * 86400:
            path.unlink(missing_ok=True)
            disk.remove_empty_folders(path.parent, data / FOLDER)


def forget(data: Path, session: str) -> None:
    if folder_of(data, session).exists():
        shutil.rmtree(folder_of(data, session))


class Archive:
    def __init__(self, path: Path, root: Path) -> None:
        self.path = path
        self._root = root

    def save(self, files: Iterable[Path]) -> None:
        for folder in (self.path.parent.parent, self.path.parent):
            folder.mkdir(mode=0o700, exist_ok=True)
        with open(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as output:
            with tarfile.open(fileobj=output, mode="w") as tar:
                for file in files:
                    self._add(tar, file)
            output.flush()
            os.fsync(output.fileno())
        disk.sync_folder(self.path.parent)

    def _add(self, tar: tarfile.TarFile, file: Path) -> None:
        """As `tar.add`, which would follow a link that takes the file's place between its look and its read."""
        with pinned(file) as name:
            member = tar.gettarinfo(name, self._name(file))
            if member and member.isreg():
                with open(os.open(name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as content:
                    tar.addfile(member, content)
            elif member:  # tar has no form for a socket
                tar.addfile(member)

    def load(self, file: Path) -> Content:
        member = self._members[self._name(file)]
        if member.issym():
            return Content(os.fsencode(member.linkname), stat.S_IFLNK)
        holder = self._members[member.linkname] if member.islnk() else member
        with self.path.open("rb") as tar:
            tar.seek(holder.offset_data)
            return Content(tar.read(holder.size), stat.S_IFREG | member.mode)

    @cached_property
    def _members(self) -> dict[str, tarfile.TarInfo]:
        with tarfile.open(self.path, "r:") as tar:
            return {member.name: member for member in tar}

    def _name(self, file: Path) -> str:
        return str(file.relative_to(self._root if file.is_relative_to(self._root) else file.anchor))
