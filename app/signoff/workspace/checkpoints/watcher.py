"""Names the files of a large project that may have changed, so that a checkpoint need not look at all of them.

Whenever it cannot be sure, it says nothing, and the project is scanned in full. Two kinds of write raise no event in
a file's folder: one through another hard link, and one through a memory map that stays open. So the files that have
other links, those that changed last and those that a command names are looked at every time.
"""

import errno
import heapq
import os
import stat
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from signoff.core.failure import SignoffError
from signoff.workspace import disk
from signoff.workspace.checkpoints.folder_watch import Events, FolderWatch
from signoff.workspace.checkpoints.index_notes import INODE, IndexNotes
from signoff.workspace.disk import Stamp
from signoff.workspace.git import Git
from signoff.workspace.listing import RULES_FILE, folders_of, ignored_among

WATCHED_FROM = 2000
"""With fewer files, a full scan is quick enough."""
_LATEST_KEPT = 100
_MOST_LINKED = 5000
_MOST_ANSWERS = 20_000
_MOST_FOLDERS_CHANGED = 200
# Each of these changes what git lists, or is a name that git may refuse.
_SPECIAL = frozenset((RULES_FILE, ".git", ".gitmodules"))


@dataclass(slots=True)
class Touched:
    files: set[str] = field(default_factory=set)
    """Those that a checkpoint holds or would save. Some may be gone, or unchanged."""
    others: set[str] = field(default_factory=set)
    """Ignored files and folders, and names that are gone and were never saved."""
    folders: set[str] = field(default_factory=set)
    """Anything under these may have changed."""


class Watcher:
    """Blocking. `notes` are the scanner's, and are only read."""

    def __init__(self, git: Git, notes: IndexNotes) -> None:
        self._git = git
        self._notes = notes
        self._watch: FolderWatch | None = None
        # Where case is ignored, an event may spell a name otherwise than its folder does.
        self._is_possible = sys.platform == "linux" and git.settings["core.ignoreCase"] == "False"
        self._entered: set[str] = set()
        """The watched folders that are not ignored."""
        self._repositories: dict[str, str] = {}
        """The folder of each nested one, with a file of it that was saved."""
        self._is_ignored: dict[str, bool] = {}
        self._unwatched: set[str] = set()
        """Files that were saved while their folder had no watch."""
        self._latest: dict[str, Stamp] = {}

    @property
    def is_running(self) -> bool:
        return self._watch is not None

    def start(self, file_count: int) -> bool:
        """Whether it started now. It knows nothing of earlier changes, so a full scan must follow."""
        if self._watch or not self._is_possible or file_count < WATCHED_FROM or not self._git.directory.is_dir():
            return False
        try:
            self._watch = FolderWatch(self._git.directory)
            self._enter(self._watch, [""], Touched())
            self._watch_folders_of(self._notes.inodes)
        except (OSError, SignoffError) as error:
            self._give_up(error)
        return self.is_running

    def start_on_a_guess(self) -> None:
        """For a project that was never scanned, which spares it a second scan. The guess counts ignored files too."""
        count = 0
        for _, folders, files in os.walk(self._git.directory):
            folders[:] = [name for name in folders if name != ".git"]
            if (count := count + len(files)) >= WATCHED_FROM:
                break
        self.start(count)

    def stop_if_small(self) -> None:
        if len(self._notes.inodes) < WATCHED_FROM:
            self.stop()

    def stop(self) -> None:
        if self._watch:
            self._watch.close()
        self._watch = None
        for table in (self._entered, self._repositories, self._is_ignored, self._unwatched):
            table.clear()

    def add_ignored(self, folder: str) -> None:
        """Reports on that folder too, though no checkpoint holds its files."""
        try:
            if self._watch and folder not in self._watch:
                self._watch.add(folder)
        except OSError as error:
            self._give_up(error)

    def touched(self, named: Iterable[str], scanned_ns: int) -> Touched | None:
        """Since the last call. None if that is not known. `scanned_ns` is some time before the last full scan."""
        if self._watch is None:
            return None
        try:
            events = self._watch.read()
            if events and (touched := self._sorted(self._watch, events, self._changed_unseen(named, scanned_ns))):
                return None if self._has_unsaved_repository() else touched
        except (OSError, SignoffError) as error:
            self._give_up(error)
        self.stop()
        return None

    def note_saved(self, stamps: Mapping[str, Stamp], gone: Iterable[str]) -> None:
        for name in gone:
            self._latest.pop(name, None)
        self._latest.update(stamps)
        self._latest = dict(heapq.nlargest(_LATEST_KEPT, self._latest.items(), key=lambda item: item[1][-1]))
        if len(self._notes.linked) > _MOST_LINKED:  # git looks at that many faster
            self._is_possible = False
            self.stop()
        try:
            self._watch_folders_of(stamps)
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError | SignoffError) -> None:
        """git fails if a folder becomes a link while it is asked. That passes, as a move does. A limit would not."""
        self._is_possible = isinstance(error, SignoffError) or error.errno == errno.ESTALE
        self.stop()

    def _changed_unseen(self, named: Iterable[str], scanned_ns: int) -> set[str]:
        stamps = self._latest | self._notes.linked
        changed = {name for name, stamp in stamps.items() if disk.stamp_of(self._status(name)) != stamp}
        for name in named:
            if name in self._notes.inodes and name not in stamps:
                status = self._status(name)
                if status is None or status.st_ctime_ns >= scanned_ns:
                    changed.add(name)
        return changed

    def _sorted(self, watch: FolderWatch, events: Events, unseen: set[str]) -> Touched | None:
        names, known = events.files | unseen | self._unwatched, self._notes.inodes
        if len(events.folders) > _MOST_FOLDERS_CHANGED or any(map(self._is_special, (*names, *events.folders))):
            return None
        touched, self._unwatched = Touched(folders=events.folders), set()
        if prefixes := tuple(f"{folder}/" for folder in events.folders):
            watch.drop(prefixes)
            self._entered = {folder for folder in self._entered if not f"{folder}/".startswith(prefixes)}
            self._repositories = {top: name for top, name in self._repositories.items() if top in self._entered}
            tops = [folder for folder in events.folders if _folder_of(folder) in watch]
            inside = self._enter(watch, [folder for folder in tops if self._is_folder(folder)], touched)
            if any(map(self._is_special, inside)):
                return None
            held = [name for name in known if name.startswith(prefixes)]
            self._watch_folders_of(held)
            names.update(inside, held)
        statuses = {name: self._status(name) for name in names}
        if shared := {status.st_ino for status in statuses.values() if status and status.st_nlink > 1}:
            names.update(name for name, inode in known.items() if inode in shared)
            names.update(name for name, (stamp, _) in self._notes.skipped.items() if stamp[INODE] in shared)
        folders = {name for name, status in statuses.items() if status and stat.S_ISDIR(status.st_mode)}
        new = {name for name, status in statuses.items() if status and name not in known} - folders
        touched.files = {name for name in names if name in known} | (new - self._ignored(new))
        touched.others |= names - touched.files - folders
        return touched

    def _enter(self, watch: FolderWatch, folders: list[str], touched: Touched) -> list[str]:
        """Watches these folders and all under them, but for the ignored. Returns the other names in them."""
        files = []
        while folders:
            ignored = self._ignored([folder for folder in folders if folder], are_folders=True)
            touched.others |= ignored
            level, folders = [folder for folder in folders if folder not in ignored], []
            for folder in level:
                for name, is_folder in watch.add(folder):
                    path = f"{folder}/{name}" if folder else name
                    if name.lower() == ".git":
                        self._repositories[folder] = ""
                        files.append(path)
                    else:
                        (folders if is_folder else files).append(path)
                if folder in watch:
                    self._entered.add(folder)
        return files

    def _ignored(self, names: Collection[str], are_folders: bool = False) -> set[str]:
        """A rule may be for folders alone, so only the answers for files are kept."""
        asked = [name for name in names if _folder_of(name) in self._entered]
        if are_folders:
            return {*names}.difference(asked) | ignored_among(self._git, asked)
        if len(self._is_ignored) > _MOST_ANSWERS:
            self._is_ignored.clear()
        unknown = [name for name in asked if name not in self._is_ignored]
        ignored = ignored_among(self._git, unknown)
        self._is_ignored |= {name: name in ignored for name in unknown}
        return {*names}.difference(name for name in asked if not self._is_ignored[name])

    def _has_unsaved_repository(self) -> bool:
        """Until a file of a nested repository is saved, the rules above it do not hold there."""
        known = self._notes.inodes
        for top, saved in self._repositories.items():
            if top and saved not in known:
                self._repositories[top] = next((name for name in known if name.startswith(f"{top}/")), "")
        return not all(saved for top, saved in self._repositories.items() if top)

    def _watch_folders_of(self, names: Collection[str]) -> None:
        """A saved file can lie in an ignored folder."""
        if watch := self._watch:
            missing = {folder for folder in folders_of(names) if folder not in watch}
            if missing:
                self._unwatched.update(name for name in names if _folder_of(name) in missing)
            for folder in sorted(missing):
                watch.add(folder)

    def _is_special(self, name: str) -> bool:
        folder, _, last = name.rpartition("/")
        return last.lower() in _SPECIAL and folder in self._entered

    def _is_folder(self, name: str) -> bool:
        return (status := self._status(name)) is not None and stat.S_ISDIR(status.st_mode)

    def _status(self, name: str) -> os.stat_result | None:
        return disk.status_of(f"{self._git.directory}/{name}")


def _folder_of(name: str) -> str:
    return name.rpartition("/")[0]
