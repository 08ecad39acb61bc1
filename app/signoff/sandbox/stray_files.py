"""Finds what looks like work in a private home, and keeps a copy of it, since that home ends with its process."""

import os
import threading
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePath

from signoff.sandbox import beneath

MOST_FILES = 2000
_MOST_IN_ONE_FOLDER = 500
"""Of each folder at the top of the home, so that a large one does not hide the others."""
_MOST_BYTES = 32 * 1024 * 1024
_MOST_FOLDERS = 5000
_CACHES = ("node_modules", "__pycache__")


class StrayFiles:
    """Blocking. Paths are from the top of the home."""

    def __init__(self, state: Path) -> None:
        self.folder = state / "home-files"
        """No sandbox sees it."""
        self._stamps: dict[str, tuple[int, int]] = {}
        self._lock = threading.Lock()

    def keep(self, home: Path, mount_points: Collection[str]) -> dict[str, bool]:
        """For each file, whether its copy is up to date."""
        with self._lock:
            found = dict(islice(_work_in(home, mount_points), MOST_FILES))
            changed = [path for path, stamp in found.items() if self._stamps.get(path) != stamp]
            sizes = self._sizes() if changed else {}
            for path in changed:
                with suppress(OSError):  # a link, a large file or a full disk: the result says that it has no copy
                    self._copy(home, path, found[path], sizes)
            return {path: self._stamps.get(path) == stamp for path, stamp in found.items()}

    def _copy(self, home: Path, path: str, stamp: tuple[int, int], sizes: dict[str, int]) -> None:
        room = _MOST_BYTES - sum(sizes.values()) + sizes.get(path, 0)
        is_full = stamp[0] > room or (path not in sizes and len(sizes) >= MOST_FILES)
        # With a HEAD, git could take the folder for a repository, and run its config for whoever goes there.
        if is_full or PurePath(path).name == "HEAD":
            return
        content = beneath.read(home, PurePath(path))
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        beneath.write(self.folder, PurePath(path), content)
        sizes[path], self._stamps[path] = len(content), stamp

    def _sizes(self) -> dict[str, int]:
        """From the disk, so that the bounds also hold across resumes."""
        return {path: size for path, (size, _) in _work_in(self.folder, (), MOST_FILES)}


def _work_in(
    home: Path, mount_points: Collection[str], most_in_one: int = _MOST_IN_ONE_FOLDER
) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each file with its size and time. No link is followed."""
    counts: Counter[str] = Counter()
    with suppress(OSError, RecursionError):  # a tree that is too deep, or has just been removed
        for folder, below, names, descriptor in islice(os.fwalk(home), _MOST_FOLDERS):
            place = PurePath(folder).relative_to(home)
            top = "".join(place.parts[:1])
            if top and ("pyvenv.cfg" in names or counts[top] >= most_in_one):
                below.clear()
                continue
            below[:] = sorted(name for name in below if not name.startswith(".") and name not in _CACHES)
            paths = (place / name for name in sorted(names) if not name.startswith("."))
            for path in islice((path for path in paths if f"~/{path}" not in mount_points), most_in_one - counts[top]):
                with suppress(FileNotFoundError):
                    status = os.lstat(path.name, dir_fd=descriptor)
                    counts[top] += 1
                    yield str(path), (status.st_size, status.st_mtime_ns)
