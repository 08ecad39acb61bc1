"""Takes checkpoints: saves what changed in a folder since the last one, and says what that was.

A git index of the session's own notices the changes. If there are none, that costs two processes, side by side.
Within a turn in a large project, a watcher names the files to look at, and most checkpoints need no process at all.
"""

import os
import stat
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.value import replace
from signoff.workspace import disk, file_times, listing
from signoff.workspace.checkpoints.arrivals import with_arrivals
from signoff.workspace.checkpoints.index import Index
from signoff.workspace.checkpoints.index_notes import INODE, IndexEntry, from_seed, save_seed
from signoff.workspace.checkpoints.objects import ObjectStore, blob_id
from signoff.workspace.checkpoints.steps import FileVersion, Step
from signoff.workspace.checkpoints.watcher import Touched, Watcher
from signoff.workspace.disk import Stamp
from signoff.workspace.git import Git, git_mode, nul_split

FILE_COUNT_LIMIT = 200_000
SIZE_LIMIT = 1000 * disk.MEGABYTE
_BATCH = 25_000
_MOST_QUICK_FILES = 300
_MOST_QUICK_BYTES = 20 * disk.MEGABYTE
# git compares whole seconds, so it can miss a second change that soon.
_RECENT_NS = 1_100_000_000
_FRESH_SECONDS = 1


class ProjectTooLarge(SignoffError):
    """Trying again would only waste time."""


@dataclass(slots=True)
class _Findings:
    indexed: dict[str, IndexEntry] = field(default_factory=dict)
    """What the index has for those of the files below that it knows."""
    present: dict[str, tuple[Stamp, int]] = field(default_factory=dict)
    """To be saved, with their sizes."""
    linked: set[str] = field(default_factory=set)
    skipped: dict[str, tuple[Stamp, str]] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    """To be taken out of the index first."""
    adopted: set[str] = field(default_factory=set)
    """Ignored, and saved from now on: no change."""


class Scanner:
    def __init__(self, store: ObjectStore, directory: Path, owner: str, on_progress: Callable[[str], None]) -> None:
        self._store = store
        self._directory = directory
        self._prefix = f"{directory}/"
        self._user = os.geteuid()
        self._on_progress = on_progress
        self._index_file = store.folder / f"{owner}.index"
        self._ignore_file = store.folder / f"{owner}.ignore"
        self._project_git = store.git(directory, self._ignore_file).having(GIT_INDEX_FILE=self._index_file)
        self._notes = from_seed(store.folder, self._index_file)
        self._index = Index()
        self._watcher = Watcher(self._project_git, self._notes)
        self._rules: str | None = None
        self._last_full_start = 0
        self.touched: Touched | None = None
        """What may have changed between the last two checkpoints. None if it is not known."""
        self._awaited: set[str] = set()
        self._grown: dict[str, FileVersion] = {}
        """Files that outgrew the limit in this turn, and are saved beside the index until it ends."""
        self._last_start = 0
        self._fresh_until = 0.0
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

    def set_rules(self, rules: str) -> None:
        """The ignore rules from outside the project."""
        self._ignore_file.write_bytes(os.fsencode(rules))
        if rules != self._rules:
            self._rules = rules
            self._watcher.stop()

    def watch_ignored(self, folder: str) -> None:
        self._watcher.add_ignored(folder)

    def close(self) -> None:
        self._watcher.stop()

    def baseline(self) -> None:
        """A checkpoint whose changes belong to no turn."""
        if not self._last_start:
            self._save_first()
            return
        # A turn that had to wait for the first checkpoint need not scan everything again.
        is_fresh = time.monotonic() < self._fresh_until
        self._fresh_until = 0
        self._note(self._save((), () if is_fresh else None))
        self._index.write(self._git)

    def _save_first(self) -> None:
        self._last_start = self._last_full_start = file_times.now_ns()
        if self._index_file.exists():
            with self._git.started("ls-files", "-zci", "--exclude-standard") as listed:
                self._watcher.start(len(self._notes.inodes))
                now_ignored = nul_split(listed())
            self._index.remove(self._git, now_ignored)
            for name in now_ignored:
                self._notes.forget(name)
        else:
            self._on_progress("Saving the first checkpoint")
            self._watcher.start_on_a_guess()
        found = self._save_all(())
        self._note(found)
        self._watcher.stop_if_small()
        if found.indexed or found.present:
            self.leave_seed()
        self._fresh_until = time.monotonic() + _FRESH_SECONDS

    def start_turn(self) -> list[str]:
        """Call it right after a checkpoint. Files that the user's repository tracks are saved even if ignored.

        Returns what `ignored` would.
        """
        self._awaited.clear()
        self._grown.clear()
        self._fresh_until = 0
        self._index.write(self._git)
        with listing.ignored(self._git) as listed:
            missing = self._tracked_and_unsaved()
            if self._watcher.is_running:
                self._index.keep_in_memory(self._git)
            ignored = listed()
        if missing:
            self._note(self._save(missing))
        return self.ignored() if missing else ignored

    def _tracked_and_unsaved(self) -> set[str]:
        if not self._directory.is_dir():
            return set()
        self.repositories = listing.repositories(self._directory, self._notes.inodes)
        tracked = set(listing.tracked(self._git.processes, self._directory, self.repositories))
        unknown = tracked.difference(self._notes.inodes, self._notes.skipped)
        return {name for name in unknown if _is_file(self._status(name))}

    def ignored(self) -> list[str]:
        self._index.write(self._git)
        with listing.ignored(self._git) as listed:
            return listed()

    def checkpoint(self, also: Collection[str] = (), named: Collection[str] | None = None) -> list[Step]:
        """`also` names files to be saved even if they are ignored.

        With `named`, the files that the tools at work name, it may go by the watcher. The caller must then put every
        step in the ledger before it lets go of the store.
        """
        notes, since = self._notes, self._last_start
        found = self._save(also, named)
        before = {name: notes.version(name, entry) for name, entry in found.indexed.items()}
        was_skipped = notes.skipped
        inodes = {name: notes.inodes[name] for name in found.indexed if name in notes.inodes}
        inodes |= {name: was_skipped[name][0][INODE] for name in self._grown if name in was_skipped}
        self._note(found)
        saved = self._index.entries(self._git, found.present)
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
        self._index.write(self._git)
        save_seed(self._store.folder, self._index_file, self._notes)

    def _save(self, also: Collection[str], named: Collection[str] | None = None) -> _Findings:
        self._last_start = file_times.now_ns()
        touched = self._watcher.touched(named or (), self._last_full_start - _RECENT_NS)
        if touched and named is not None and (found := self._save_touched(touched.files, also)):
            self.touched = touched
            return found
        self.touched, self._last_full_start, was_running = None, self._last_start, self._watcher.is_running
        found = self._save_all(also)
        if was_running and any(
            os.path.basename(name) == listing.RULES_FILE for name in (*found.indexed, *found.present)
        ):
            self._watcher.stop()  # it went by rules that had changed without an event
        return found

    def _save_touched(self, touched: set[str], also: Collection[str]) -> _Findings | None:
        """Without git. None if it is too much, or if it would save a blob that no step names."""
        notes = self._notes
        adopted = {name for name in also if name not in touched and name not in notes.inodes}
        adopted -= {*self._awaited, *notes.skipped}
        names = {*touched, *adopted, *self._awaited, *notes.skipped}
        if len(touched) > _MOST_QUICK_FILES:
            return None
        found = _Findings(self._index.entries(self._git, names), adopted=adopted)
        for name in filter(self._is_reachable, names):
            self._sort(name, found)
        size = sum(size for _, size in found.present.values())
        if size > _MOST_QUICK_BYTES or not found.present.keys().isdisjoint((*adopted, *notes.skipped)):
            return None
        entries: dict[str, IndexEntry | None] = dict.fromkeys(found.indexed)
        for name in found.present:
            try:
                content = disk.read(self._directory / name)
            except disk.Unreadable:
                content = None
            if content is None:  # it changed just now
                return None
            entries[name] = entry = git_mode(content.mode), blob_id(content.data)
            if entry != found.indexed.get(name):
                self._store.save(content)
        self._index.set(self._git, {name: entry for name, entry in entries.items() if entry != found.indexed.get(name)})
        self._awaited = {*self._awaited, *adopted}.difference(found.present, found.skipped)
        return found

    def _save_all(self, also: Collection[str]) -> _Findings:
        self._index.write(self._git)
        found = self._find(also)
        size = sum(size for _, size in found.present.values())
        if len(found.present) > FILE_COUNT_LIMIT or size > SIZE_LIMIT:
            raise ProjectTooLarge(
                "There is too much to save",
                f"{len(found.present):,} files, {disk.size_text(size)}; "
                f"the limits are {FILE_COUNT_LIMIT:,} and {disk.size_text(SIZE_LIMIT)}.",
                "List what needs no undo in a .gitignore, then start signoff again.",
            )
        self._index.remove(self._git, found.dropped)
        names = sorted(found.present)
        for start in range(0, len(names), _BATCH):
            if len(names) > _BATCH:
                self._on_progress(f"Saving a checkpoint: {start:,} of {len(names):,} files")
            self._add(names[start : start + _BATCH], found)
        return found

    def _add(self, names: list[str], found: _Findings) -> None:
        for attempts_left in (2, 1, 0):
            try:
                return self._index.add(self._git, self._store.git(), {name: found.present[name][1] for name in names})
            except SignoffError:
                if not attempts_left:
                    raise
            # Most likely a file changed while git read it.
            for name in names:
                del found.present[name]
                self._sort(name, found)
            self._index.remove(self._git, [name for name in names if name not in found.present])
            names = [name for name in names if name in found.present]
        return None

    def _find(self, also: Collection[str]) -> _Findings:
        found, gone = _Findings(), set()
        self._watcher.start(len(self._notes.inodes))
        new, fields = self._differences()
        if len(new) <= FILE_COUNT_LIMIT and self._watcher.start(len(self._notes.inodes) + len(new)):
            new, fields = self._differences()
        for header, name in zip(fields[::2], fields[1::2], strict=True):
            mode, _, blob, _, status = header[1:].split()
            found.indexed[name] = int(mode, 8), blob
            if status == "D":
                gone.add(name)
        listed = {*found.indexed, *new}
        missed = {name for name in self._recently_changed() if name not in listed}
        asked = self._index.entries(self._git, {*missed, *also} - listed)
        found.indexed |= {name: entry for name, entry in asked.items() if name in missed}
        found.adopted = {*also} - listed - {*asked, *self._awaited, *self._notes.skipped}
        unlisted = {*missed, *found.adopted, *self._awaited, *self._notes.skipped} - listed
        for name in (*new, *(name for name in fields[1::2] if name not in gone), *filter(self._is_reachable, unlisted)):
            self._sort(name, found, trusts_mode=name not in self._notes.skipped)
        found.dropped = [name for name in found.indexed if name in missed or name not in found.present]
        self._awaited = {*self._awaited, *found.adopted}.difference(found.present, found.skipped)
        return found

    def _differences(self) -> tuple[list[str], list[str]]:
        """The files that the index lacks, and git's account of those that it has and that changed."""
        with self._git.started("diff-files", "--raw", "-z", "--no-renames", "--no-abbrev") as stale:
            return nul_split(listing.unindexed(self._git)), nul_split(stale())

    def _recently_changed(self) -> list[str]:
        recent, settled = self._notes.recent, time.time_ns() - _RECENT_NS
        changed = {name for name, stamp in recent.items() if disk.stamp_of(self._status(name)) != stamp}
        self._notes.recent = {name: stamp for name, stamp in recent.items() if stamp[-1] > settled}
        return list(changed)

    def _status(self, name: str) -> os.stat_result | None:
        return disk.status_of(self._prefix + name)

    def _is_reachable(self, name: str) -> bool:
        """Not by way of a link, behind which git does not look."""
        folder = (self._directory / name).parent
        return disk.followed(folder) == folder

    def _sort(self, name: str, found: _Findings, trusts_mode: bool = False) -> None:
        """`trusts_mode` saves a system call for each file of the user's. If git then cannot read it, `_add` asks."""
        status = self._status(name)
        if status is None or not _is_file(status):
            return
        stamp = disk.stamp_of(status)
        is_trusted = trusts_mode and status.st_uid == self._user and status.st_mode & stat.S_IRUSR
        if status.st_size > disk.FILE_LIMIT:
            found.skipped[name] = stamp, f"over {disk.size_text(disk.FILE_LIMIT)}"
        elif not is_trusted and stat.S_ISREG(status.st_mode) and not os.access(self._prefix + name, os.R_OK):
            found.skipped[name] = stamp, "unreadable"
        else:
            found.present[name] = stamp, status.st_size
            if status.st_nlink > 1:
                found.linked.add(name)

    def _note(self, found: _Findings) -> None:
        notes = self._notes
        for name in found.indexed:
            notes.forget(name)
        stamps = {name: stamp for name, (stamp, _) in found.present.items()}
        modes = {stamp[0] for stamp in stamps.values()}
        unusual = {mode for mode in modes if stat.S_ISREG(mode) and mode != notes.plain_mode(mode)}
        settled = self._last_start - _RECENT_NS
        for name, stamp in stamps.items():
            notes.inodes[name] = stamp[INODE]
            if stamp[0] in unusual:
                notes.modes[name] = stamp[0]
            else:
                notes.modes.pop(name, None)
            if stamp[-1] > settled:
                notes.recent[name] = stamp
            if name in found.linked:
                notes.linked[name] = stamp
        notes.skipped = found.skipped
        self._watcher.note_saved(stamps, found.indexed)


def _is_file(status: os.stat_result | None) -> bool:
    return status is not None and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode))
