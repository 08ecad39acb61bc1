"""SQLite's journal, chosen by the file system. WAL shares memory, so processes on two hosts would damage the file."""

import os
import re
import sqlite3
import sys
import time
from pathlib import Path

from signoff.processes.sqlite_errors import code_of

MOUNTS = Path("/proc/self/mounts")
# Whatever is not known to be local counts as shared: the rollback journal is only slower.
_LOCAL = frozenset(
    ("ext2", "ext3", "ext4", "xfs", "btrfs", "bcachefs", "zfs", "f2fs", "jfs", "ecryptfs", "tmpfs", "overlay")
)
_MACOS_OWN_VOLUME = "/System/Volumes/Data"


def choose_journal(connection: sqlite3.Connection, folder: Path, seconds: float) -> None:
    """Call it outside a transaction, before the first table is made. It waits `seconds` for other connections.

    Only a new file on a local disk gets WAL. One that has left WAL never returns, since its disk may be local to this
    host and shared with others.
    """
    if not is_local(folder):
        mode = "DELETE"
    elif connection.execute("PRAGMA page_count").fetchone()[0] == 0:
        mode = "WAL"
    else:
        return
    deadline = time.monotonic() + seconds
    while True:
        try:
            connection.execute(f"PRAGMA journal_mode = {mode}").fetchall()
            return
        except sqlite3.OperationalError as error:  # A switch of journal ignores the busy time-out.
            if code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def is_local(folder: Path) -> bool:
    try:
        if sys.platform == "darwin":
            return os.stat(folder).st_dev == os.stat(_MACOS_OWN_VOLUME).st_dev
        mounts = [line.split(b" ") for line in MOUNTS.read_bytes().splitlines()]
    except OSError:
        return False
    kinds = {_mount_point(point): kind.decode() for _, point, kind, *_ in mounts}  # a later mount hides an earlier one
    real = folder.resolve()
    return next((kinds[each] for each in (real, *real.parents) if each in kinds), None) in _LOCAL


def _mount_point(escaped: bytes) -> Path:
    return Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), escaped)))
