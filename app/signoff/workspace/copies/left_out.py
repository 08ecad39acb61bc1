"""What a snapshot of a copy leaves out, so that no work goes missing in silence."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from signoff.core.value import Value
from signoff.workspace.copies import inside
from signoff.workspace.copies.snapshots import Notes
from signoff.workspace.copies.users_repository import CACHES
from signoff.workspace.copies.walking import ignored_paths

_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


class LeftOut(Value):
    path: str
    """From the top of the copy. That of an ignored folder ends in a slash."""
    why: str


def left_out(root: Path, notes: Notes, brought: Collection[str]) -> list[LeftOut]:
    found = {path: why for path, why in notes.unread.items() if why}
    found |= {path + name: why for path, folder in notes.folders.items() for name, why in folder.odd.items()}
    found |= dict.fromkeys(ignored_work(root, notes, brought), "ignored by git")
    return [LeftOut(path, why) for path, why in sorted(found.items())]


def ignored_work(root: Path, notes: Notes, brought: Collection[str]) -> Iterator[str]:
    passed = {*notes.extra, *brought}
    mixed = {folder for name in passed for folder in inside.ancestors(name)}
    pending = ignored_paths(notes.folders)
    while pending:
        path = pending.pop()
        if path in passed or is_cache(root, path):
            continue
        inner = children(root, path)
        if inner is None:
            yield path
        elif path in mixed:
            pending += (f"{path}/{name}" for name in inner if name != ".git")
        elif inner:
            yield f"{path}/"


def is_cache(root: Path, path: str) -> bool:
    if path.endswith((".pyc", ".egg-info")) or not CACHES.isdisjoint(path.split("/")):
        return True
    folders = (path, *inside.ancestors(path))
    return any(os.path.lexists(f"{root}/{folder}/{mark}") for folder in folders for mark in _CACHE_MARKS)


def children(root: Path, path: str) -> list[str] | None:
    """None if it is no folder that can be read, and none at all if it is gone."""
    try:
        with inside.opened_folder(root, path) as folder:
            return os.listdir(folder)
    except FileNotFoundError:
        return []
    except OSError:
        return None
