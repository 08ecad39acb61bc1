"""Files of which we hold no copy. Once one is gone, whatever a command wrote may be its only form, as after `gzip`."""

import json
import os
import stat
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path

from signoff.workspace import disk

_MOST_NAMES = 20_000
# Tools fill and empty these as they run, and can make them again.
_CACHES = frozenset(("__pycache__", "node_modules", ".venv", ".tox", ".git"))
_CACHE_MARKS = frozenset(("CACHEDIR.TAG", "pyvenv.cfg"))


@dataclass(slots=True)
class Unsaved:
    """By path in the project."""

    ignored: dict[str, list[int]] = field(default_factory=dict)
    """The size and the time of each file. Empty for a folder."""
    skipped: dict[str, list[int]] = field(default_factory=dict)
    """Too large or unreadable: the size and the time of each."""
    lost_at: dict[str, list[float]] = field(default_factory=dict)
    """The checkpoints at which each was newly found to be lost."""
    commands: list[tuple[float, str]] = field(default_factory=list)
    """Those that ran up to each checkpoint."""

    def note_ignored(self, root: Path, names: Iterable[str], before_listing: Callable[[str], None]) -> set[str]:
        """A name may be a folder's. Where there are too many files, those nearest the top are noted.

        Returns the caches, which are left out.
        """
        waiting, room, caches = deque(name.rstrip("/") for name in names), _MOST_NAMES, set()
        while waiting:
            name = waiting.popleft()
            path = f"{root}/{name}"
            if os.path.basename(name) in _CACHES:
                caches.add(name)
                continue
            if (status := disk.status_of(path)) is None:
                continue
            if not stat.S_ISDIR(status.st_mode):
                if not any(self.ignored.get(name, [])[:1]):
                    self.ignored[name] = [status.st_size, status.st_mtime_ns]
                continue
            if room > 0:
                before_listing(name)
            inside = _listing(path) if room > 0 else []
            if _CACHE_MARKS.isdisjoint(inside):
                if not 0 < len(inside) <= room:  # the folder stands for what is not noted
                    self.ignored[name] = []
                waiting += (f"{name}/{inner}" for inner in inside[:room])
                room = max(0, room - len(inside))
            else:
                caches.add(name)
        return caches

    def note_skipped(self, root: Path, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.skipped and (status := disk.status_of(root / name)):
                self.skipped[name] = [status.st_size, status.st_mtime_ns]

    def lost(self, root: Path, among: Collection[str] | None = None) -> Iterator[str]:
        """Logs grow and builds are rewritten all the time, so those changes do not count.

        Of the ignored files, only those `among` these are looked at.
        """
        for name, (size, time) in self.skipped.items():
            status = disk.status_of(root / name)
            if status is None or status.st_size < size or (status.st_size == size and status.st_mtime_ns != time):
                yield name
        for name in self.ignored if among is None else self.ignored.keys() & among:
            stamp, status = self.ignored[name], disk.status_of(f"{root}/{name}")
            if status is None or (stamp and stamp[0] and not status.st_size):
                yield name

    def changed(self, root: Path) -> Iterator[str]:
        for name, stamp in (self.ignored | self.skipped).items():
            if stamp and (status := disk.status_of(f"{root}/{name}")) and [status.st_size, status.st_mtime_ns] != stamp:
                yield name

    def update(self, earlier: "Unsaved") -> None:
        self.ignored |= earlier.ignored
        self.skipped |= earlier.skipped
        self.commands += earlier.commands
        for name, times in earlier.lost_at.items():
            self.lost_at.setdefault(name, []).extend(times)

    def to_bytes(self) -> bytes:
        return json.dumps({each.name: getattr(self, each.name) for each in fields(self)}, sort_keys=True).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Unsaved":
        return cls(**json.loads(data))


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:  # the folder itself is noted instead
        return []
