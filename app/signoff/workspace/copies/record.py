"""Where a private copy lies in our data folder, and the small record that is kept of it. No git is run."""

import json
import os
import zlib
from enum import StrEnum
from pathlib import Path

from msgspec import ValidationError, convert, to_builtins

from signoff.core.failure import SignoffError
from signoff.core.value import Value
from signoff.workspace import disk

DELETED = ".deleted"
"""The ending of a copy's folder while it is being deleted."""
_FILE = "record.json"


class Removal(StrEnum):
    """How far it got. It counts only while the copy's own folder is not there."""

    NONE = "none"
    BEGUN = "begun"
    KEPT = "kept"
    """The last snapshot is taken, and files may be missing."""
    DONE = "done"


class CopyRecord(Value):
    root: str
    """The top of the copy, from the data folder down."""
    subfolder: str
    """From the top of the repository down to the project."""
    is_sandbox: bool = False
    branch: str = ""
    """A worktree's."""
    start: str = ""
    """The commit that the copy was made at."""
    head: str = ""
    """The commit that a worktree was at when it was removed."""
    base: str = ""
    """Empty until the copy is ready."""
    latest: str = ""
    """The last snapshot of the copy."""
    brought: tuple[str, ...] = ()
    """The files and folders that came by the config's `copy`."""
    project_root: str = ""
    """Only for clearing away a copy that no session owns."""
    after_setup: str = ""
    """What `setup` and checks made of the base, which is nobody's work."""
    left_by_setup: tuple[str, ...] = ()
    """The ignored files that it made."""
    removal: Removal = Removal.NONE
    discarded: str = ""
    """The snapshot at the last removal, if that had unapplied work."""
    spared: tuple[str, ...] = ()
    """Files that could not be read then, and so were not deleted."""
    is_from_commit: bool = False
    """It was made with `--from`, so it has none of the user's uncommitted work."""
    unmerged: tuple[str, ...] = ()
    """A sandbox's branches, tags, detached commits and stashes with work that its files lack, as of the last look."""
    is_adopted: bool = False
    """The first release made it, so it holds work even while it has no base."""
    is_disposable: bool = False
    """Nothing that is done in it is work to keep."""

    @property
    def has_unapplied(self) -> bool:
        return self.latest not in (self.base, self.after_setup)


def homes(data: Path) -> Path:
    return data.absolute() / "copies"


def new_root(data: Path, project_root: Path, name: str) -> Path:
    return data.absolute() / "worktrees" / f"{project_root.name}-{zlib.crc32(os.fsencode(project_root)):08x}" / name


def root_in(data: Path, working: Path) -> Path | None:
    """The top of the copy that holds `working`."""
    worktrees = disk.followed(data / "worktrees")
    for folder in (working, *working.parents)[::-1]:
        if folder.parent.parent.name == "worktrees" and disk.followed(folder.parent.parent) == worktrees:
            return folder
    return None


def home_of(data: Path, working: Path) -> Path | None:
    """Found by the folder and not by the session, because a fork works in the copy of its original."""
    root = root_in(data, working)
    return root and homes(data) / root.name


def top_above(project: Path, working: Path, root: Path) -> Path:
    """The top of the user's repository: as far above `project` as the copy's `root` is above `working`."""
    return (project, *project.parents)[min(len(working.relative_to(root).parts), len(project.parents))]


def setup_marks_of(home: Path) -> Path:
    return home / "setup.json"


def entry_kept_in(home: Path) -> Path:
    """Once a worktree is removed: its folder from the user's `.git/worktrees`."""
    return home / "entry"


def lock_of(home: Path) -> Path:
    return home / "lock"


def aside_of(home: Path) -> Path:
    return home / "aside"


def sandbox_of(home: Path) -> Path:
    """What a sandbox keeps beside its copy: the agent's conversations, and caches."""
    return home / "sandbox"


def removed_of(home: Path) -> Path:
    """Once the copy is removed: those of its files that no snapshot holds."""
    return home / "removed"


def read_record(home: Path) -> CopyRecord | None:
    try:
        return convert(json.loads((home / _FILE).read_bytes()), CopyRecord)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, ValidationError) as error:
        raise SignoffError("The record of a private copy cannot be read", f"{home / _FILE}: {error}") from error


def write_record(home: Path, record: CopyRecord) -> None:
    disk.write(home / _FILE, json.dumps(to_builtins(record)).encode(), None, is_synced=True)


def has_vanished(data: Path, working: Path) -> bool:
    """The copy's folder was deleted, and not by us, so nothing after its last snapshot was kept."""
    home, record = home_of(data, working), record_of(data, working)
    if not (home and record) or record.removal in (Removal.KEPT, Removal.DONE):
        return False
    return not (data / record.root).is_dir() and not removed_of(home).exists()


def record_of(data: Path, working: Path) -> CopyRecord | None:
    """For a list of sessions, where a damaged record is none: whatever uses the copy reports that."""
    try:
        home = home_of(data, working)
        return read_record(home) if home else None
    except SignoffError:
        return None
