"""Notes the files that came by the config's `copy`, to tell later which of them changed. Caches are passed over."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.workspace import disk
from signoff.workspace.copies import inside
from signoff.workspace.copies.left_out import LeftOut, children, is_cache

_FILE = "brought.json"
_WHY = "came by `copy` in the config, so it is never applied"


def note(home: Path, root: Path, names: Collection[str]) -> None:
    """Call it right after they were brought."""
    if names:
        notes = {path: [_stamp(root, path), _digest(root, path)] for path in _files(root, names)}
        disk.write(home / _FILE, json.dumps(_notes(home) | notes).encode(), None)


def changed(home: Path, root: Path, names: Collection[str], *, is_removed: bool) -> Iterator[LeftOut]:
    """A removal deletes the unchanged ones, so after it a missing file says nothing."""
    if not (names and (home / _FILE).exists()):
        return
    notes, present = _notes(home), set(_files(root, names))
    for path in present:
        if path not in notes:
            yield LeftOut(path, f"new, but its folder {_WHY}")
        elif notes[path][0] != _stamp(root, path) and notes[path][1] != _digest(root, path):
            yield LeftOut(path, f"changed, but it {_WHY}")
    if not is_removed:
        yield from (LeftOut(path, f"deleted, but it {_WHY}") for path in notes.keys() - present)


def _files(root: Path, names: Collection[str]) -> Iterator[str]:
    pending = list(names)
    while pending:
        if is_cache(root, path := pending.pop()):
            continue
        if (inner := children(root, path)) is None:
            yield path
        else:
            pending += (f"{path}/{name}" for name in inner if name != ".git")


def _stamp(root: Path, path: str) -> str:
    status = disk.status_of(root / path)
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if status else ""


def _digest(root: Path, path: str) -> str:
    try:
        file = inside.open_file(root, path)
    except disk.Unreadable as why:
        return str(why)
    if file is None or isinstance(file, bytes):
        return f"link to {os.fsdecode(file)}" if file else "gone"
    digest = hashlib.sha256()
    with file:
        while chunk := file.read(disk.MEGABYTE):
            digest.update(chunk)
    return digest.hexdigest()


def _notes(home: Path) -> dict[str, list[str]]:
    """The stamp and the digest of each file."""
    try:
        return dict(json.loads((home / _FILE).read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise SignoffError("The list of copied files is damaged", str(error), f"Delete {home / _FILE}.") from error
