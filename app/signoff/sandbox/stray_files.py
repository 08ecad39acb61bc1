"""Finds what looks like work in a process tree's private folders, and keeps a copy of it, since those end with it."""

import json
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from heapq import nlargest
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

from signoff.core.value import Value
from signoff.sandbox import beneath

_MOST_FILES = 2000
_MOST_NOTED = 20_000
_MOST_IN_ONE_FOLDER = 500
"""Of each folder at the top, so that a large one does not hide the others."""
_MOST_BYTES = 32 * 1024 * 1024
_MOST_FOLDERS = 5000
_CACHES = ("node_modules", "__pycache__")
_DOCUMENTS = (".md", ".rst", ".pdf", ".patch")


class PrivateFolders(Value):
    """Those of one process tree. It is stored, for whoever clears up after a kill."""

    state: str
    copy: str
    project: str
    home: str
    sources: Mapping[str, str]
    """For the home and each temporary folder, by its path inside, the real folder."""
    mount_points: frozenset[str] = frozenset()


class _File(NamedTuple):
    inside: str
    """The private folder that has it."""
    path: PurePath
    """From there."""
    stamp: tuple[int, int]
    """Its time and size."""


class StrayFiles:
    """Blocking. A file goes by its path inside, with `~` for the home."""

    def __init__(self, state: Path) -> None:
        self.folder = state / "home-files"
        """No sandbox sees it."""
        self._log = state / "home-files.jsonl"
        self._stamps: dict[str, tuple[int, int]] = {}
        self._lock = threading.Lock()

    def keep(self, private: PrivateFolders) -> None:
        with self._lock:
            found = {_name_of(file, private): file for file in islice(_work_of(private), _MOST_FILES)}
            changed = {name: file for name, file in found.items() if self._stamps.get(name) != file.stamp}
            if not changed:
                return
            sizes, noted = self._sizes(), self._noted()
            news = {}
            for name, file in changed.items():
                with suppress(OSError):  # a link, a large file or a full disk: the log says that it has no copy
                    self._copy(Path(private.sources[file.inside]), name, file, sizes)
                is_kept = self._stamps.get(name) == file.stamp
                if noted.get(name) is (not is_kept) or (name not in noted and len(noted) < _MOST_NOTED):
                    news[name] = is_kept
            self._note(news)

    def take_unnamed(self) -> dict[str, bool]:
        """The files that the user has yet to hear of, and for each whether its copy is up to date."""
        unnamed = {name: is_kept for name, is_kept in self._noted().items() if is_kept is not None}
        self._note(dict.fromkeys(unnamed))
        return unnamed

    def _noted(self) -> dict[str, bool | None]:
        """None for a file that was named."""
        noted: dict[str, bool | None] = {}
        with suppress(FileNotFoundError):
            for line in self._log.read_bytes().splitlines():
                with suppress(ValueError):  # cut short by a kill
                    noted |= json.loads(line)
        return noted

    def _note(self, news: Mapping[str, bool | None]) -> None:
        """By appending, since a fork or a sweep may write too."""
        if news:
            with suppress(OSError), self._log.open("ab") as log:
                log.write(f"\n{json.dumps(news)}".encode())

    def _copy(self, source: Path, name: str, file: _File, sizes: dict[Path, int]) -> None:
        place = PurePath(name[2:] if name.startswith("~") else f"outside-home{name}")
        path = self.folder / place
        room = _MOST_BYTES - sum(sizes.values()) + sizes.get(path, 0)
        is_full = file.stamp[1] > room or (path not in sizes and len(sizes) >= _MOST_FILES)
        # With a HEAD, git could take the folder for a repository, and run its config for whoever goes there.
        if is_full or place.name == "HEAD" or ".git" in place.parts:
            return
        content = beneath.read(source, file.path)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        beneath.write(self.folder, place, content)
        sizes[path], self._stamps[name] = len(content), file.stamp

    def _sizes(self) -> dict[Path, int]:
        """From the disk, so that the bounds also hold across resumes."""
        sizes = {}
        with suppress(RecursionError):
            for folder, _, names in os.walk(self.folder):
                for name in names:
                    with suppress(OSError):
                        sizes[Path(folder, name)] = Path(folder, name).lstat().st_size
        return sizes


def _name_of(file: _File, private: PrivateFolders) -> str:
    return f"{'~' if file.inside == private.home else file.inside}/{file.path}"


def _work_of(private: PrivateFolders) -> Iterator[_File]:
    for worktree in _worktrees(private):
        if inside := max((each for each in private.sources if worktree.is_relative_to(each)), key=len, default=""):
            files = _files_in(private, inside, worktree.relative_to(inside), most_in_one=_MOST_NOTED)
            # What was edited is newer than what was only checked out.
            yield from nlargest(_MOST_IN_ONE_FOLDER, islice(files, _MOST_NOTED), key=lambda file: file.stamp)
    for inside in private.sources:
        is_wanted = None if inside == private.home else _not_temporary(private, inside)
        yield from _files_in(private, inside, PurePath(), is_wanted)


def _worktrees(private: PrivateFolders) -> Iterator[PurePath]:
    """Those that the copy's git lists, by their paths inside."""
    copy, entries = Path(private.copy), PurePath(".git/worktrees")
    with suppress(OSError), beneath.folder_of(copy, entries) as folder:
        for name in sorted(os.listdir(folder))[:_MOST_IN_ONE_FOLDER]:
            with suppress(OSError):
                pointer = os.fsdecode(beneath.read(copy, entries / name / "gitdir")).rstrip("\n")
                yield PurePath(os.path.normpath(private.project / entries / name / pointer)).parent


def _not_temporary(private: PrivateFolders, inside: str) -> Callable[[str], bool]:
    """For a name at the top of a temporary folder: a document, or what is named like the way to the project."""
    project = PurePath(private.project)
    is_here = project.is_relative_to(inside) and not project.is_relative_to(private.home)
    ours = project.relative_to(inside).parts[:1] if is_here else ()
    return lambda name: name.startswith(ours) or (name.endswith(_DOCUMENTS) and not name.startswith(("tmp", "temp.")))


def _files_in(
    private: PrivateFolders,
    inside: str,
    start: PurePath,
    is_wanted: Callable[[str], bool] | None = None,
    most_in_one: int = _MOST_IN_ONE_FOLDER,
) -> Iterator[_File]:
    """`is_wanted` chooses among the names at the top. No link is followed."""
    counts: Counter[str] = Counter()
    # A tree may be too deep or have just been removed, and the path of a worktree can be any text.
    with suppress(OSError, RecursionError, ValueError), beneath.folder_of(Path(private.sources[inside]), start) as root:
        for folder, below, names, descriptor in islice(os.fwalk(dir_fd=root), _MOST_FOLDERS):
            top = "".join(PurePath(folder).parts[:1])
            if top and ("pyvenv.cfg" in names or counts[top] >= most_in_one):
                below.clear()
                continue
            chosen = None if top else is_wanted
            below[:] = sorted(name for name in filter(chosen, below) if name[0] != "." and name not in _CACHES)
            paths = (start / folder / name for name in sorted(filter(chosen, names)) if name[0] != ".")
            own = (path for path in paths if f"{inside}/{path}" not in private.mount_points)
            for path in islice(own, most_in_one - counts[top]):
                with suppress(FileNotFoundError):
                    status = os.lstat(path.name, dir_fd=descriptor)
                    counts[top] += 1
                    yield _File(inside, path, (status.st_mtime_ns, status.st_size))
