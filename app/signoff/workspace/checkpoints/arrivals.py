"""Tells a new file from one that only came into view: moved in, or an `.env` whose ignore rule was removed.

Undo deletes what a turn created, so taking the second kind for the first would destroy the user's file.
"""

import tempfile
from collections.abc import Set
from pathlib import Path, PurePath

from signoff.core.value import replace
from signoff.workspace import disk, file_times
from signoff.workspace.checkpoints.objects import ObjectStore
from signoff.workspace.checkpoints.steps import Step
from signoff.workspace.git import Git
from signoff.workspace.listing import RULES_FILE, ignored_among
from signoff.workspace.repository import small_text


def with_arrivals(steps: list[Step], since_ns: int, inodes: Set[int], git: Git, store: ObjectStore) -> list[Step]:
    """`inodes` are those that the changed files had at the last checkpoint, which began at `since_ns`."""
    created = [step.path for step in steps if step.after and not step.before]
    arrived = _ignored_before(created, steps, git, store) if created else set()
    saved = {step.before.blob for step in steps if step.before}
    for step in steps:
        if step.after and step.after.blob not in saved and _is_older(f"{git.directory}/{step.path}", since_ns, inodes):
            arrived.add(step.path)
    return [replace(step, has_arrived=True) if step.path in arrived else step for step in steps]


def _is_older(path: str, since_ns: int, inodes: Set[int]) -> bool:
    """Than the last checkpoint, which did not see it."""
    if (status := disk.status_of(path)) is None:
        return False
    # A move from another file system makes a new file, but keeps the time of its last change.
    if file_times.is_before(status.st_mtime_ns, since_ns):
        return True
    birth = file_times.birth_ns(path, status)
    return birth is not None and file_times.is_before(birth, since_ns) and status.st_ino not in inodes


def _ignored_before(paths: list[str], steps: list[Step], git: Git, store: ObjectStore) -> set[str]:
    earlier = {step.path: step.before for step in steps if PurePath(step.path).name == RULES_FILE}
    if not earlier:
        return set()
    with tempfile.TemporaryDirectory(dir=store.folder) as scratch:
        for name in {str(folder / RULES_FILE) for path in paths for folder in PurePath(path).parents}:
            if name in earlier:
                rules = content.data if (content := store.load(earlier[name])) else b""
            else:
                rules = small_text(git.directory / name).encode(errors="surrogateescape")
            if rules:
                disk.write(Path(scratch, name), rules, None)
        return ignored_among(git.at(Path(scratch)), paths)
