"""Takes checkpoints: saves what changed in a folder since the last one, and says what that was.

A git index of the session's own notices the changes. If there are none, that costs two processes, side by side.
"""

import os
import stat
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.value import replace
from signoff.workspace import disk, file_times, listing
from signoff.workspace.checkpoints.arrivals import with_arrivals
from signoff.workspace.checkpoints.index_notes import IndexEntry, from_seed, save_seed
from signoff.workspace.checkpoints.objects import ObjectStore
from signoff.workspace.checkpoints.steps import FileVersion, Step
from signoff.workspace.disk import Stamp
from signoff.workspace.git import Git, nul_joined, nul_split

FILE_COUNT_LIMIT = 200_000
SIZE_LIMIT = 1000 * disk.MEGABYTE
_BATCH = 10_000
_INODE = 1  # its place in a stamp
_PACK_FROM = 500
_NAMES_AS_ARGUMENTS = 50
# git compares whole seconds, so it can miss a second change that soon.
_RECENT_NS = 1_100_000_000


class ProjectTooLarge(SignoffError):
    """Trying again would only waste time."""


@dataclass(slots=True)
class _Findings:
    indexed: dict[str, IndexEntry] = field(default_factory=dict)
    """What the index has for those of the files below that it knows."""
    present: dict[str, tuple[Stamp, int]] = field(default_factory=dict)
    """To be saved, with their sizes."""
    skipped: dict[str, tuple[Stamp, str]] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    """To be taken out of the index first."""
    adopted: set[str] = field(default_factory=set)
    """Ignored, and saved from now on: no change."""


class Scanner:
    def __init__(self, store: ObjectStore, directory: Path, owner: str, on_progress: Callable[[str], None]) -> None:
        self._store = store
        self._directory = directory
        self._on_progress = on_progress
        self._index = store.folder / f"{owner}.index"
        self.ignore_file = store.folder / f"{owner}.ignore"
        self._project_git = store.git(directory, self.ignore_file).having(GIT_INDEX_FILE=self._index)
        self._notes = from_seed(store.folder, self._index)
        self._awaited: set[str] = set()
        self._grown: dict[str, FileVersion] = {}
        """Files that outgrew the limit in this turn, and are saved beside the index until it ends."""
        self._last_start = 0
        self.repositories = [""]
        """The project's folder, and those of the repositories in it, as the turn began."""

    @property
    def _git(self) -> Git:
        """To git, a project that was deleted is shown as an empty one."""
        if self._directory.is_dir():
            return self._project_git
        (empty := self._store.folder / "empty").mkdir(exist_ok=True)
        return self._project_git.at(empty)

    @property
    def skipped(self) -> dict[str, str]:
        return {name: why for name, (_, why) in self._notes.skipped.items()}

    def baseline(self) -> None:
        """A checkpoint whose changes belong to no turn."""
        is_first = not self._last_start
        if is_first and self._index.exists():
            now_ignored = nul_split(self._git.run("ls-files", "-zci", "--exclude-standard"))
            self._update("--force-remove", now_ignored)
            for name in now_ignored:
                self._notes.forget(name)
        elif is_first:
            self._on_progress("Saving the first checkpoint")
        self._note(self._save(()))
        self.start_turn()
        if is_first:
            self.leave_seed()

    def start_turn(self) -> None:
        """Call it right after a checkpoint. Files that the user's repository tracks are saved even if ignored."""
        self._awaited.clear()
        self._grown.clear()
        if self._directory.is_dir():
            self.repositories = listing.repositories(self._directory, self._notes.inodes)
            tracked = listing.tracked(self._git.processes, self._directory, self.repositories)
            unknown = (name for name in tracked if name not in self._notes.inodes and name not in self._notes.skipped)
            if missing := {name for name in unknown if _is_file(self._status(name))}:
                self._note(self._save(missing))

    def ignored(self) -> list[str]:
        return listing.ignored(self._git)

    def checkpoint(self, also: Collection[str] = ()) -> list[Step]:
        """`also` names files to be saved even if they are ignored."""
        notes, since = self._notes, self._last_start
        found = self._save(also)
        before = {name: notes.version(name, entry) for name, entry in found.indexed.items()}
        was_skipped = notes.skipped
        inodes = {name: notes.inodes[name] for name in found.indexed if name in notes.inodes}
        inodes |= {name: was_skipped[name][0][_INODE] for name in self._grown if name in was_skipped}
        self._note(found)
        saved = self._entries(found.present)
        steps = []
        for name in sorted({*found.indexed, *found.present, *found.skipped, *was_skipped} - found.adopted):
            if found.skipped.get(name) != was_skipped.get(name):
                earlier = before.get(name) or self._grown.pop(name, None)
                after = self._save_grown(name) if earlier and name in found.skipped else None
                if earlier and (after or name not in found.skipped):
                    steps.append(Step(name, earlier, after or notes.version(name, saved.get(name))))
                else:
                    steps.append(Step(name, None, None, (found.skipped.get(name) or was_skipped[name])[1]))
            elif (after := notes.version(name, saved.get(name))) != before.get(name):
                steps.append(Step(name, before.get(name), after))
        steps = [replace(step, is_relinked=True) if self._is_relinked(step.path, inodes) else step for step in steps]
        return with_arrivals(steps, since, set(inodes.values()), self._git, self._store)

    def _save_grown(self, name: str) -> FileVersion | None:
        try:
            version = self._store.save(disk.read(self._directory / name, disk.GROWN_LIMIT))
        except disk.Unreadable:  # the step then says that it was not saved
            return None
        if version:
            self._grown[name] = version
        return version

    def _is_relinked(self, name: str, inodes: dict[str, int]) -> bool:
        status = self._status(name)
        return status is not None and status.st_nlink > 1 and status.st_ino != inodes.get(name)

    def leave_seed(self) -> None:
        save_seed(self._store.folder, self._index, self._notes)

    def _save(self, also: Collection[str]) -> _Findings:
        self._last_start = file_times.now_ns()
        found = self._find(also)
        size = sum(size for _, size in found.present.values())
        if len(found.present) > FILE_COUNT_LIMIT or size > SIZE_LIMIT:
            raise ProjectTooLarge(
                "There is too much to save",
                f"{len(found.present):,} files, {disk.size_text(size)}; "
                f"the limits are {FILE_COUNT_LIMIT:,} and {disk.size_text(SIZE_LIMIT)}.",
                "List what needs no undo in a .gitignore, then start signoff again.",
            )
        self._update("--force-remove", found.dropped)
        names = list(found.present)
        for start in range(0, len(names), _BATCH):
            if len(names) > _BATCH:
                self._on_progress(f"Saving a checkpoint: {start:,} of {len(names):,} files")
            self._add(names[start : start + _BATCH], found)
        return found

    def _add(self, names: list[str], found: _Findings) -> None:
        for attempts_left in (2, 1, 0):
            try:
                return self._update("--add", names)
            except SignoffError:
                if not attempts_left:
                    raise
            # Most likely a file changed while git read it.
            for name in names:
                del found.present[name]
                self._sort(name, found)
            self._update("--force-remove", [name for name in names if name not in found.present])
            names = [name for name in names if name in found.present]
        return None

    def _find(self, also: Collection[str]) -> _Findings:
        found, gone = _Findings(), set()
        with self._git.started("diff-files", "--raw", "-z", "--no-renames", "--no-abbrev") as stale:
            new = nul_split(listing.unindexed(self._git))
            fields = nul_split(stale())
        for header, name in zip(fields[::2], fields[1::2], strict=True):
            mode, _, blob, _, status = header[1:].split()
            found.indexed[name] = int(mode, 8), blob
            if status == "D":
                gone.add(name)
        listed = {*found.indexed, *new}
        missed = {name for name in self._recently_changed() if name not in listed}
        asked = self._entries({*missed, *also} - listed)
        found.indexed |= {name: entry for name, entry in asked.items() if name in missed}
        found.adopted = {*also} - listed - {*asked, *self._awaited, *self._notes.skipped}
        unlisted = {*missed, *found.adopted, *self._awaited, *self._notes.skipped} - listed
        for name in (*(listed - gone), *filter(self._is_reachable, unlisted)):
            self._sort(name, found)
        found.dropped = [name for name in found.indexed if name in missed or name not in found.present]
        self._awaited = {*self._awaited, *found.adopted}.difference(found.present, found.skipped)
        return found

    def _recently_changed(self) -> list[str]:
        recent, settled = self._notes.recent, time.time_ns() - _RECENT_NS
        changed = {name for name, stamp in recent.items() if disk.stamp_of(self._status(name)) != stamp}
        self._notes.recent = {name: stamp for name, stamp in recent.items() if stamp[-1] > settled}
        return list(changed)

    def _status(self, name: str) -> os.stat_result | None:
        return disk.status_of(f"{self._directory}/{name}")

    def _is_reachable(self, name: str) -> bool:
        """Not by way of a link, behind which git does not look."""
        folder = (self._directory / name).parent
        return disk.followed(folder) == folder

    def _sort(self, name: str, found: _Findings) -> None:
        status = self._status(name)
        if status is None or not _is_file(status):
            return
        stamp = disk.stamp_of(status)
        if status.st_size > disk.FILE_LIMIT:
            found.skipped[name] = stamp, f"over {disk.size_text(disk.FILE_LIMIT)}"
        elif stat.S_ISREG(status.st_mode) and not os.access(f"{self._directory}/{name}", os.R_OK):
            found.skipped[name] = stamp, "unreadable"
        else:
            found.present[name] = stamp, status.st_size

    def _note(self, found: _Findings) -> None:
        notes = self._notes
        for name in found.indexed:
            notes.forget(name)
        for name, (stamp, _) in found.present.items():
            notes.inodes[name] = stamp[_INODE]
            if stat.S_ISREG(stamp[0]) and stamp[0] != notes.plain_mode(stamp[0]):
                notes.modes[name] = stamp[0]
            else:
                notes.modes.pop(name, None)
            if stamp[-1] > self._last_start - _RECENT_NS:
                notes.recent[name] = stamp
        notes.skipped = found.skipped

    def _update(self, how: str, names: Collection[str]) -> None:
        git = self._git
        if how == "--add" and len(names) >= _PACK_FROM:
            git = git.setting({"core.bigFileThreshold": "1"})  # from git 2.38 on, one pack for all the objects
        if names:
            git.run("update-index", how, "--remove", "--replace", "-z", "--stdin", feed=nul_joined(sorted(names)))

    def _entries(self, names: Collection[str]) -> dict[str, IndexEntry]:
        if not names:
            return {}
        named: Iterable[str] = names if len(names) <= _NAMES_AS_ARGUMENTS else ()
        rows = self._git.having(GIT_LITERAL_PATHSPECS="1").run("ls-files", "--stage", "-z", "--", *named)
        return {row[50:]: (int(row[:6], 8), row[7:47]) for row in nul_split(rows) if row[50:] in names}


def _is_file(status: os.stat_result | None) -> bool:
    return status is not None and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode))
