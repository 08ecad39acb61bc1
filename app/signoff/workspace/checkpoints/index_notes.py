"""What a checkpoint's git index cannot hold, and the seed: a copy of both, from which the next session starts."""

import json
import os
import shutil
import stat
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from signoff.workspace import disk
from signoff.workspace.checkpoints.steps import FileVersion
from signoff.workspace.disk import Stamp

IndexEntry = tuple[int, str]
"""A mode as git keeps it, and a blob."""
INODE = 1
"""Its place in a stamp."""
_INODES_PER_LINE = 5000
"""The event loop stands still for as long as a line takes to write or parse."""


@dataclass(slots=True)
class IndexNotes:
    usual: int
    """The permissions of a new file."""
    modes: dict[str, int] = field(default_factory=dict)
    """Those that differ from the usual: git keeps only the executable bit."""
    recent: dict[str, Stamp] = field(default_factory=dict)
    skipped: dict[str, tuple[Stamp, str]] = field(default_factory=dict)
    inodes: dict[str, int] = field(default_factory=dict)
    """Of every file in the index. They tell a file that was changed or renamed from one that was moved in."""
    linked: dict[str, Stamp] = field(default_factory=dict)
    """The files that have other hard links."""

    def plain_mode(self, mode: int) -> int:
        executable = (self.usual & 0o444) >> 2 if mode & 0o100 else 0
        return stat.S_IFLNK if stat.S_ISLNK(mode) else stat.S_IFREG | self.usual | executable

    def forget(self, name: str) -> None:
        for table in (self.modes, self.recent, self.inodes, self.linked):
            table.pop(name, None)

    def version(self, name: str, entry: IndexEntry | None) -> FileVersion | None:
        return entry and FileVersion(entry[1], self.modes.get(name, self.plain_mode(entry[0])))


def save_seed(store: Path, index: Path, notes: IndexNotes) -> None:
    """Spares the next session from reading every file again."""
    seed = store / "seed.index"
    seed.unlink(missing_ok=True)
    lines = [json.dumps([len(notes.inodes), [notes.usual, notes.modes, notes.recent, notes.skipped, notes.linked]])]
    inodes = iter(notes.inodes.items())
    while some := dict(islice(inodes, _INODES_PER_LINE)):
        lines.append(json.dumps(some))
    disk.write(seed.with_suffix(".json"), "\n".join(lines).encode(), None)
    if index.exists():
        os.replace(shutil.copy2(index, seed.with_suffix(".new")), seed)


def from_seed(store: Path, index: Path) -> IndexNotes:
    """Copies the seed to `index`, and returns its notes. Without a seed, the notes are empty."""
    seed = store / "seed.index"
    try:
        first, *rest = map(json.loads, seed.with_suffix(".json").read_bytes().split(b"\n"))
        count, (usual, modes, recent, skipped, linked) = first
        inodes = {name: inode for some in rest for name, inode in some.items()}
        if len(inodes) != count:
            raise ValueError("the notes were cut short")
        # With its time, by which git knows the entries that may have changed just as it was written.
        shutil.copy2(seed, index)
    except (FileNotFoundError, ValueError):  # also the notes of another release
        return IndexNotes(stat.S_IMODE((store / "HEAD").stat().st_mode))
    recent, linked = ({name: tuple(stamp) for name, stamp in table.items()} for table in (recent, linked))
    skipped = {name: (tuple(stamp), why) for name, (stamp, why) in skipped.items()}
    return IndexNotes(usual, modes, recent, skipped, inodes, linked)
