"""What must be written to turn a folder that holds one tree into another, and what stands in the way of that."""

import hashlib
import stat
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import IO

from signoff.core.applying import Conflict
from signoff.core.failure import SignoffError
from signoff.core.secret_files import is_secret_path
from signoff.core.value import Value
from signoff.workspace import disk
from signoff.workspace.applying.held_copy import Write
from signoff.workspace.applying.history import Written
from signoff.workspace.checkpoints.steps import FileVersion
from signoff.workspace.git import git_mode
from signoff.workspace.git_diffs import Pair, Side
from signoff.workspace.git_trees import is_alike, version_on
from signoff.workspace.writing.swaps import ABSENT, fingerprint_of, obstacle

_IGNORED = "a file that git ignores or cannot read is in its place"
_SECRET = "a file that may hold secrets is in its place, and is never merged or replaced"
_PIECE = 1 << 20


class Hashed(Value):
    """A file on disk, of any size."""

    version: FileVersion
    fingerprint: str
    size: int


def is_file_at(root: Path, name: str) -> bool:
    """As a snapshot sees it: a folder is no file, and nor is one behind a link."""
    path = root / name
    status = disk.status_of(path)
    return bool(status and not stat.S_ISDIR(status.st_mode) and disk.followed(path.parent) == path.parent)


def hashed_at(root: Path, name: str) -> Hashed | None:
    """Raises `disk.Unreadable`."""
    return disk.read_with(root / name, sys.maxsize, _hashed) if is_file_at(root, name) else None


def _hashed(file: IO[bytes], size: int, mode: int) -> Hashed:
    blob, whole = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False), hashlib.sha256()
    for left in range(size, 0, -_PIECE):
        blob.update(piece := file.read(min(left, _PIECE)))
        whole.update(piece)
    return Hashed(FileVersion(blob.hexdigest(), mode), fingerprint_of(whole.hexdigest(), mode), size)


def is_at(root: Path, name: str, version: FileVersion | None) -> bool:
    try:
        found = hashed_at(root, name)
    except disk.Unreadable:
        return False
    return is_alike(found.version if found else None, version)


def obstacles(root: Path, pairs: Sequence[Pair]) -> list[Conflict]:
    """The new files whose places are taken by something that no snapshot holds."""
    removed = {root / old.path for old, new in pairs if old.mode and not (new.mode and new.path == old.path)}
    found = []
    for new in (new for old, new in pairs if _is_arrival(old, new)):
        if is_file_at(root, new.path):
            if not is_at(root, new.path, version_on(new)):
                found.append(Conflict(new.path, _SECRET if is_secret_path(new.path) else _IGNORED))
        elif why := obstacle(root / new.path, removed):
            found.append(Conflict(new.path, f"{why}, which is ignored, secret or unreadable"))
    return found


def writes_for(root: Path, pairs: Sequence[Pair]) -> list[Write]:
    """Raises unless the files are as the old sides say. A file keeps its permissions, also through a rename."""
    writes = []
    for old, new in pairs:
        before, seen = _checked(root, old) if old.mode else (None, ABSENT)
        after, is_masked = _arriving(new, before)
        if before and not (new.mode and new.path == old.path):
            writes.append(Write(Written(old.path, before, None), seen))
        if not _is_arrival(old, new):
            writes += [Write(Written(new.path, before, after, is_masked), seen)] if after else []
        elif not is_at(root, new.path, after):
            writes.append(Write(Written(new.path, None, after, is_masked), ABSENT))
    return writes


def folders_of(names: Iterable[str]) -> list[str]:
    """These paths, any of which may be a folder, and those above them. The outer ones come first."""
    return sorted({str(folder) for name in names for folder in (PurePath(name), *PurePath(name).parents[:-1])})


def folder_modes(root: Path, names: Iterable[str]) -> dict[str, int]:
    statuses = {folder: disk.status_of(root / folder) for folder in folders_of(names)}
    return {name: stat.S_IMODE(each.st_mode) for name, each in statuses.items() if each and stat.S_ISDIR(each.st_mode)}


def _is_arrival(old: Side, new: Side) -> bool:
    return bool(new.mode) and not (old.mode and old.path == new.path)


def _checked(root: Path, side: Side) -> tuple[FileVersion, str]:
    try:
        found = hashed_at(root, side.path)
    except disk.Unreadable as what:
        raise SignoffError(f"Could not write {side.path}", f"It is {what}.", "No file was changed.") from what
    if not (found and is_alike(found.version, version_on(side))):
        raise SignoffError(f"Could not write {side.path}", "It changed just now.", "No file was changed. Try again.")
    return found.version, found.fingerprint


def _arriving(new: Side, before: FileVersion | None) -> tuple[FileVersion | None, bool]:
    """The version to write, and whether the umask applies to it."""
    if not stat.S_ISREG(new.mode):
        return version_on(new), False
    can_run = new.mode & stat.S_IXUSR
    if before is None or not stat.S_ISREG(before.mode):
        return FileVersion(new.blob, stat.S_IFREG | (0o777 if can_run else 0o666)), True
    mode = before.mode
    if git_mode(mode) != new.mode:  # whoever may read it may run it
        mode = mode | stat.S_IXUSR | (mode & 0o044) >> 2 if can_run else mode & ~0o111
    return FileVersion(new.blob, mode), False
