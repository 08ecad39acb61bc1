"""The room that private copies take on the disk. Blocking."""

import os
from pathlib import Path

from signoff.core.value import Value
from signoff.workspace import disk
from signoff.workspace.copies.record import homes

_BLOCK = 512


class Space(Value):
    copies: int
    removed: int
    """Those of which only a store is left."""
    size: int
    """In bytes, of all their files and stores."""


def space_taken(data: Path) -> Space:
    copies = {root.name for root in data.glob("worktrees/*/*") if root.is_dir()}
    stores = {record.parent.name for record in homes(data).glob("*/record.json")}
    paths = (
        f"{folder}/{name}"
        for top in (data / "worktrees", homes(data))
        for folder, folders, files in os.walk(top)
        for name in folders + files
    )
    size = sum(status.st_blocks * _BLOCK for status in map(disk.status_of, paths) if status)
    return Space(len(copies), len(stores - copies), size)
