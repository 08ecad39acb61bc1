"""What the user's last commit lacks: earlier applies, and their own work, in their files or in the copy. Blocking."""

import re
import stat
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from signoff.workspace import disk
from signoff.workspace.applying.history import Event, Kind, Written
from signoff.workspace.checkpoints.merging import Conflict, merge_bytes
from signoff.workspace.checkpoints.steps import FileVersion
from signoff.workspace.disk import Content
from signoff.workspace.git import Git, nul_split
from signoff.workspace.git_trees import Trees
from signoff.workspace.history.blobs import Conversions, Entry

_WORD = re.compile(rb"[\w\x80-\xff]")
_DIGIT = re.compile(rb"\d")
_BOILERPLATE = re.compile(rb"import |from \S+ import |#include|#!|if __name__")
_LONG, _LONG_WITH_DIGIT = 12, 6


class _Source(NamedTuple):
    """A version of a file that may hold work of the user's."""

    path: str
    blob: str
    is_large: bool
    earlier: Callable[[], bytes] = bytes
    """What the file held before that work, if it began before the last commit."""


class Uncommitted:
    def __init__(
        self, git: Git, store: Git, trees: Trees, head: Mapping[str, Entry], project: str, changed: Collection[str]
    ) -> None:
        """`project` is the snapshot of the user's files. An apply may have written the `changed` paths since."""
        self._trees, self._head, self._project = trees, head, project
        self._conversions = Conversions(git, ())
        status = git.run("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules")
        suspects = {line[3:] for line in nul_split(status)} | set(changed)
        self._files: dict[str, FileVersion | None] = dict.fromkeys(suspects)
        self._large = set()
        self._replaced: dict[str, FileVersion] = {}
        """Files as they were before an earlier apply, which may have moved all of the user's work out of them."""
        self._former: list[_Source] = []
        for path, version, is_large in _listed(store, project, suspects):
            self._files[path] = version
            if is_large:
                self._large.add(path)

    def recall(self, base: str, start: Callable[[], Mapping[str, Entry]], events: Sequence[Event]) -> None:
        """Adds the work that came into the copy, and that the user has since stashed, deleted or rewritten.

        `start` gives the files of the commit that the copy was made at.
        """
        if former := self._changed_since(events[0].base_before if events else base):
            files = start()
            for source in former:
                if (entry := files.get(source.path)) is None or entry.is_submodule:
                    self._former.append(source)
                elif entry.blob != source.blob:
                    earlier = partial(self._conversions.checked_out, source.path, entry.blob)
                    self._former.append(source._replace(earlier=earlier))
        for event in (event for event in events if event.kind is Kind.HAND_OVER):
            before = {old.path: old for old, _ in self._trees.changes(event.base_before, event.base_after)}
            for source in self._changed_since(event.base_after):
                if old := before.get(source.path):
                    earlier = partial(self._trees.to_compare, old.blob)
                    self._former.append(source._replace(earlier=earlier) if old.has_blob else source)

    def _changed_since(self, snapshot: str) -> list[_Source]:
        """Its files that are neither on disk nor committed as it has them."""
        paths = {old.path for old, _ in self._trees.changes(snapshot, self._project)}
        listed = _listed(self._trees.git, snapshot, paths) if paths else ()
        return [_Source(path, each.blob, large) for path, each, large in listed if not self._is_committed(path, each)]

    def take_out_applies(self, events: Sequence[Event]) -> tuple[str, list[str]]:
        """The snapshot without the applies that are still uncommitted, and the files in which one had to stay.

        From here on, all that is left counts as the user's own.
        """
        edits, stuck = {}, []
        in_force, taken_out = _in_force(events), set()
        for path, writes in in_force.items():
            if path not in self._files:
                continue
            version = self._files[path]
            try:
                for number, write in reversed(writes):
                    if (earlier := self._without(write, version)) != version:
                        taken_out.add(number)
                    version = earlier
            except Conflict:
                stuck.append(path)
            if version != self._files[path]:
                edits[path] = version
        self._files |= edits
        for path in in_force.keys() - edits.keys():
            if before := next((write.before for number, write in in_force[path] if number in taken_out), None):
                self._replaced[path] = before
        return self._trees.edited(self._project, edits) if edits else self._project, stuck

    def carried_into(self, files: Mapping[str, tuple[Path, str]]) -> list[str]:
        """Those of a commit's files into which the user's work was copied or moved.

        Each has its bytes, in a file that is named by its blob unless it is a merge, and its path in the last commit.
        """
        every = (*self._files.items(), *self._replaced.items())
        present = ((path, each) for path, each in every if each and not self._is_committed(path, each))
        if not (sources := [*self._former, *(_Source(path, each.blob, path in self._large) for path, each in present)]):
            return []
        adding: dict[bytes, set[str]] = defaultdict(set)
        copies: dict[str, set[str]] = defaultdict(set)
        for path, (file, origin) in files.items():
            if size := file.stat().st_size:
                copies[file.name].add(path)
            if size <= disk.FILE_LIMIT:
                for line in _lines(file.read_bytes()) - _lines(self._committed(origin)):
                    adding[line].add(path)
        carriers: set[str] = set()
        distinctive: set[bytes] = set()
        for source in sources:
            if source.is_large:
                carriers |= copies[source.blob]
                continue
            data = self._trees.read(source.blob)
            lines = _lines(data)
            if not (copies[source.blob] or any(line in adding for line in lines)):
                continue
            committed, earlier = self._committed(source.path), source.earlier()
            if data not in (committed, earlier):
                carriers |= copies[source.blob]
            if own := lines - _lines(committed) - _lines(earlier):
                distinctive |= set(filter(_is_distinctive, own))
                # Short lines count too, where a file has every one that the user added.
                carriers |= set.intersection(*(adding.get(line, set()) for line in own))
        return sorted(carriers.union(*(adding.get(line, ()) for line in distinctive)))

    def _without(self, write: Written, now: FileVersion | None) -> FileVersion | None:
        """The file without this write, unless that is committed, or gone already."""
        path, before, after = write.path, write.before, write.after
        if after is None:
            return before if now is None and path in self._head else now
        if now is None or self._is_committed(path, now) or (before is None and path in self._head):
            return now
        if before is None or stat.S_ISLNK(now.mode) or any(self._trees.is_large(v.blob) for v in (before, after, now)):
            if now.blob != after.blob:
                raise Conflict("the user has changed it since")
            return before
        old, new, present = (self._trees.read(each.blob) for each in (before, after, now))
        committed = self._committed(path)
        if old == new:
            return FileVersion(now.blob, before.mode)
        with suppress(Conflict):
            if merge_bytes(old, committed, new) == committed:
                return now
        # A commit may hold the write with later edits, which no merge recognises.
        has, had = _lines(present), _lines(committed)
        differing = _lines(old) ^ _lines(new)
        if committed != old and differing and not differing & (has ^ had):
            return now
        mode = now.mode if before.mode == after.mode else before.mode
        return self._trees.save(Content(merge_bytes(new, present, old), mode))

    def _is_committed(self, path: str, version: FileVersion) -> bool:
        """False proves nothing, since git may store a file converted."""
        entry = self._head.get(path)
        return entry is not None and (entry.blob, int(entry.mode, 8)) == (version.blob, version.mode)

    def _committed(self, path: str) -> bytes:
        """As it would lie on disk. Empty if the last commit has no such file, or if it is too large to compare."""
        entry, version = self._head.get(path), self._files.get(path)
        if entry is None or entry.is_submodule or path in self._large:
            return b""
        if version and version.blob == entry.blob:
            return self._trees.read(entry.blob)
        return self._conversions.checked_out(path, entry.blob)


def _listed(store: Git, snapshot: str, paths: Collection[str]) -> Iterator[tuple[str, FileVersion, bool]]:
    """Each of these files that it has, and whether that is too large to compare."""
    for line in nul_split(store.run("ls-tree", "-r", "-l", "-z", snapshot)):
        heading, _, path = line.partition("\t")
        mode, kind, blob, size = heading.split()
        if path in paths and kind == "blob":
            yield path, FileVersion(blob, int(mode, 8)), int(size) > disk.FILE_LIMIT


def _in_force(events: Sequence[Event]) -> dict[str, list[tuple[int, Written]]]:
    """For each path, what applies wrote there and no undo took back, the oldest first, with its event's number."""
    writes: dict[str, list[tuple[int, Written]]] = defaultdict(list)
    for number, event in enumerate(events):
        for file in event.files:
            if event.kind is Kind.UNDO:
                del writes[file.path][-1:]
            elif event.kind is not Kind.HAND_OVER:
                writes[file.path].append((number, file))
    return writes


def _lines(data: bytes) -> set[bytes]:
    """Without indentation, which changes when code is moved."""
    return set() if b"\0" in data else {line.strip() for line in data.splitlines() if _WORD.search(line)}


def _is_distinctive(line: bytes) -> bool:
    """Two people would hardly both write it."""
    return len(line) >= (_LONG_WITH_DIGIT if _DIGIT.search(line) else _LONG) and not _BOILERPLATE.match(line)
