"""What can be told of private copies from their small records, with no git and few imports. Blocking."""

import os
from collections.abc import Collection
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.store.records import SessionRecord
from signoff.workspace.copies.record import Removal, homes, read_record, record_of


def work_mark(data: Path, record: SessionRecord) -> str:
    """Empty unless its copy has unapplied work, as of its last turn or its closing."""
    if not record.origin:
        return ""
    copy = record_of(data, Path(record.directory))
    if copy is None:  # a worktree of the first release, which has yet to be looked at
        return "unapplied" if os.path.isdir(record.directory) else ""
    if not (copy.has_unapplied or copy.unmerged):
        return ""
    return "unapplied" if (data / copy.root).is_dir() else "discarded"


def can_be_made_again(data: Path, record: SessionRecord) -> bool:
    return bool(record.origin and os.path.isdir(record.origin) and record_of(data, Path(record.directory)))


def is_owned(home: Path, stored: Collection[SessionRecord]) -> bool:
    return any(f"/{home.name}/" in f"{record.directory}/" for record in stored)


def untidy_homes(data: Path, stored: Collection[SessionRecord]) -> list[Path]:
    """Those that no stored session owns, and those whose removal was cut short."""
    stored, found = [record for record in stored if record.origin], []
    for home in homes(data).glob("*"):
        try:
            copy = read_record(home)
        except SignoffError:
            continue  # whoever opens its session is told
        is_half_removed = copy and copy.removal in (Removal.BEGUN, Removal.KEPT) and not (data / copy.root).is_dir()
        if is_half_removed or not is_owned(home, stored):
            found.append(home)
    return found
