"""Takes snapshots of one folder: trees in a copy's store, with the bytes of each file as they lie on disk.

A snapshot has what is not ignored, what is tracked, and what the base has. A file that cannot be read, or that a sparse
checkout took away, stays as it was last seen. An index of ours notices which files changed.
"""

import bisect
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from signoff.core.failure import SignoffError
from signoff.core.secret_files import is_secret_path
from signoff.workspace import disk, file_times
from signoff.workspace.checkpoints.objects import blob_id
from signoff.workspace.copies import inside
from signoff.workspace.copies.blobs import blob_writer, take_over
from signoff.workspace.copies.tracked import Tracked
from signoff.workspace.copies.walking import Folder, Folders, Walk, ignored_paths, names
from signoff.workspace.git import Git, nul_joined, nul_split

_STALE_FILES = ("diff-files", "--raw", "-z", "--no-renames", "--no-abbrev")
_NO_ENTRY = "0 " + "0" * 40
# A file that we hashed is read again for each snapshot, until git has noted its times in a pass over all files.
_REFRESH_FILES, _REFRESH_BYTES = 200, 8 * disk.MEGABYTE


class Notes(NamedTuple):
    """What the index cannot hold."""

    folders: Folders
    index_sum: str = ""
    tree: str = ""
    rules: str = ""
    extra: Sequence[str] = ()
    """In the index, but not among the files of `folders`."""
    unread: Mapping[str, str] = {}
    """With the reason for each."""
    pinned: Sequence[str] = ()
    """Ignored, but tracked or in the base."""
    pinned_for: str = ""
    withheld: Sequence[str] = ()
    """The secrets that this snapshot was the first to meet, and that git does not ignore."""


class Snapshots:
    """Use it only while the store is held."""

    def __init__(
        self,
        git: Git,
        name: str,
        root: Path,
        outer_rules: str | None,
        held_out: Collection[str] = (),
        *,
        is_trusted: bool,
        withholds_secrets: bool = False,
    ) -> None:
        """With `withholds_secrets`, a file such as `.env` is in a snapshot only if it is tracked."""
        self._withholds_secrets = withholds_secrets
        self.root = root
        self.index = git.directory / f"{name}.index"
        self.git = git.at(root).having(GIT_INDEX_FILE=self.index)
        self._store = git
        self._notes_file = git.directory / f"{name}.json"
        self._outer_rules = outer_rules
        self._held_out = frozenset(held_out)
        self._is_trusted = is_trusted
        self._tracked = Tracked(git, root, is_trusted=is_trusted)

    def take(self, base: str) -> str:
        self.index.with_suffix(".index.lock").unlink(missing_ok=True)  # left by a kill
        started, old = file_times.now_ns(), self.notes()
        if self._is_trusted and self.index.exists():
            # Otherwise git uses 20 threads for a large index, which would take the cores from our event loop.
            with self.git.setting({"core.preloadIndex": "false"}).started(*_STALE_FILES) as stale:
                notes = self._update(old, self._walked(old, base), stale)
        else:
            notes = self._walked(old, base)
            old = self._fill(notes) if self._is_trusted else old
            notes = self._update(old, notes, partial(self.git.run, *_STALE_FILES))
        if not notes.tree:
            notes = notes._replace(tree=self._store.having(GIT_INDEX_FILE=self.index).line("write-tree"))
        self._save(old, notes, started)
        return notes.tree

    def notes(self) -> Notes:
        try:
            folders, *rest = json.loads(self._notes_file.read_bytes())
            notes = Notes({path: Folder(*row) for path, row in folders.items()}, *rest)
            if notes.index_sum == self._index_sum():
                return notes
        except (FileNotFoundError, ValueError):
            pass  # they are only a cache, as is the index
        try:
            return Notes({}, extra=nul_split(self.git.run("ls-files", "-z")))
        except SignoffError:
            self.index.unlink(missing_ok=True)
            return Notes({})

    def check_out(self, source: "Snapshots") -> None:
        """Fills the folder with the files of the last snapshot of `source`."""
        shutil.copyfile(source.index, self.index)
        self.git.setting({"checkout.workers": "0"}).run("checkout-index", "--all", "--index", "--force")

    def inherit(self, notes: Notes) -> None:
        """Takes another folder's last snapshot for its own. It has just got those files, untouched."""
        # A file that is made here under a withheld name is new work, and must not pass for ignored.
        parents = {path[: path.rfind("/") + 1] for path in notes.withheld}
        folders = notes.folders | {path: notes.folders[path]._replace(ignored_files="") for path in parents}
        self._save(Notes({}), notes._replace(folders=folders, withheld=()), file_times.now_ns())

    def write_out(self, tree: str, files: bytes) -> None:
        """Writes those files of `tree`, each name followed by NUL, and touches no other."""
        self.index.with_suffix(".index.lock").unlink(missing_ok=True)
        self.git.run("read-tree", tree)
        git = self.git.setting({"checkout.workers": "0"})
        git.run("checkout-index", "--index", "--force", "-z", "--stdin", feed=files)

    def reset_to(self, tree: str) -> None:
        """Changes the files to those of `tree`. Of the others, it deletes those that the last snapshot had."""
        self.index.with_suffix(".index.lock").unlink(missing_ok=True)
        self.git.setting({"checkout.workers": "0"}).run("read-tree", "--reset", "-u", tree)

    def _walked(self, old: Notes, base: str) -> Notes:
        rules = _digest(self._outer_rules)
        is_first = self._is_trusted and not old.folders and (self.root / ".git").exists()
        tracked = frozenset(self._tracked.names([""]) if is_first else ())
        walk = Walk(
            self._store,
            self.root,
            self._outer_rules,
            self._held_out,
            tracked,
            withholds_secrets=self._withholds_secrets,
        )
        folders = walk.run(old.folders, have_rules_changed=rules != old.rules)
        ignored = [path for path in ignored_paths(folders) if path not in self._held_out]
        secrets = filter(is_secret_path, ignored) if self._withholds_secrets else ()
        stamps = [disk.stamp_of(disk.status_of(self.root / path)) for path in secrets]
        version = _digest([base, ignored, stamps, self._tracked.version(_repositories(folders))])
        pinned = old.pinned
        if version != old.pinned_for:
            pinned = self._pinned(ignored, base, _repositories(folders))
        return Notes(folders, rules=rules, pinned=pinned, pinned_for=version, withheld=walk.withheld)

    def _pinned(self, ignored: list[str], base: str, repositories: list[str]) -> list[str]:
        if not ignored:
            return []
        known = self._tracked.names(repositories)
        if base:
            rows = (row.split("\t", 1) for row in nul_split(self._store.run("ls-tree", "-r", "-z", base)))
            known += (name for head, name in rows if not self._is_withheld(name, head[-40:]))
        pinned = set(_at_or_under(sorted(known), ignored))
        submodules = self._tracked.repositories_among(pinned)
        while submodules:
            pinned.update(inner := self._tracked.names(submodules))
            submodules = self._tracked.repositories_among(inner)
        return sorted(name for name in pinned if _is_plain(name) and not _is_within(name, self._held_out))

    def _is_withheld(self, name: str, in_base: str) -> bool:
        """The user may have filled real keys into an `.env` that came by an apply."""
        if not (self._withholds_secrets and is_secret_path(name)):
            return False
        return blob_id(inside.read_plain(self.root, name, disk.FILE_LIMIT)) != in_base

    def _fill(self, notes: Notes) -> Notes:
        """The first snapshot, the quick way. Returns notes that say how far it got."""
        files = [path + name for path, folder in notes.folders.items() for name in names(folder.files)]
        draft = self.index.with_suffix(".draft")
        for path in (draft, draft.with_suffix(".draft.lock")):
            path.unlink(missing_ok=True)
        git = self.git.having(GIT_INDEX_FILE=draft)
        try:
            git.run("update-index", "--add", "--info-only", "-z", "--stdin", feed=nul_joined(sorted(files)))
        except SignoffError:
            return Notes({})  # a file is unreadable or gone, so each is read by itself
        if not files:
            return Notes({})
        rows = nul_split(git.run("ls-files", "--stage", "-z"))
        sources = list(self._tracked.object_folders(_repositories(notes.folders)))
        missing = take_over(self._store, {row[7:47] for row in rows}.union(self._tracked.trees()), sources)
        hashed = {row[50:]: row[:47] for row in rows if row[7:47] in missing}
        unread: dict[str, str] = {}
        with blob_writer(self._store) as writer:
            saved = {name: _entry(writer.entry, self.root, name, "", unread) for name in hashed}
        _write_entries(git, {name: entry for name, entry in saved.items() if entry != hashed[name]})
        os.replace(draft, self.index)
        return Notes(notes.folders, unread=unread)

    def _update(self, old: Notes, notes: Notes, stale: Callable[[], bytes]) -> Notes:
        added, gone = _differences(old.folders, notes.folders)
        pinned, extra = set(notes.pinned), set(old.extra)
        gone = (gone | extra) - added - pinned
        unread: dict[str, str] = {}
        held = self._held(gone, notes.folders, unread)
        # First, because in a sandbox's copy git must not look for a repository in a folder that took a file's place.
        _write_entries(self.git, dict.fromkeys(gone - held))
        fields = nul_split(stale())
        known = {name: f"{head[1:7]} {head[15:55]}" for head, name in zip(fields[::2], fields[1::2], strict=True)}
        # Notes that were lost leave every file in `extra`, and the index then knows which of them changed.
        wanted = {*known, *(added | pinned) - extra, *self._still_listed(old.unread, notes)} - gone
        with blob_writer(self._store) as writer:
            entries = {
                name: _entry(writer.entry, self.root, name, known.get(name, ""), unread) for name in sorted(wanted)
            }
        missing = {name for name, entry in entries.items() if entry is None and name not in unread}
        if missing & known.keys():
            missing -= self._tracked.outside_sparse_checkout(_repositories(notes.folders)) & known.keys()
        changes: dict[str, str | None] = dict.fromkeys(missing & known.keys())
        changes |= {name: entry for name, entry in entries.items() if entry and entry != known.get(name)}
        _write_entries(self.git, changes)
        if len(entries) - len(missing) > _REFRESH_FILES or writer.bytes_read > _REFRESH_BYTES:
            self.git.run("update-index", "-q", "--ignore-missing", "--refresh", accept=(0, 1))
        absent = missing | (unread.keys() - known.keys())
        tree = self._edited(old.tree, dict.fromkeys(gone - held) | changes)
        # A listed file that is missing has just gone. It may be back before its folder is read again.
        unread |= dict.fromkeys(missing - pinned, "")
        return notes._replace(tree=tree, extra=sorted(held | (pinned - absent)), unread=unread)

    def _edited(self, tree: str, changes: Mapping[str, str | None]) -> str:
        """The tree of the index, if a few changes to the last one give it. `write-tree` passes over all files."""
        if not (tree and changes):
            return tree
        # git keeps some names out of an index.
        if len(changes) > _REFRESH_FILES or not all(
            _is_plain(name) and ".gitmodules" not in name.lower() for name in changes
        ):
            return ""
        from signoff.workspace.checkpoints.steps import FileVersion
        from signoff.workspace.git_trees import Trees

        edits = {name: FileVersion(entry[7:], int(entry[:6], 8)) if entry else None for name, entry in changes.items()}
        with ExitStack() as cleanup:
            return Trees(self._store, cleanup).edited(tree, edits)

    def _still_listed(self, paths: Iterable[str], notes: Notes) -> Iterator[str]:
        for path in paths:
            start = path.rfind("/") + 1
            if path[start:] in names(notes.folders.get(path[:start], Folder()).files):
                yield path

    def _held(self, gone: set[str], folders: Folders, unread: dict[str, str]) -> set[str]:
        """Those that were neither deleted nor ignored."""
        if not gone:
            return set()
        ignored, held, missing = set(ignored_paths(folders)), set(), set()
        for name in gone:
            if _is_within(name, ignored):
                continue
            try:
                file = inside.open_file(self.root, name)
            except disk.Unreadable as error:
                held.add(name)
                unread[name] = str(error)
                continue
            if file is None:
                missing.add(name)
            elif not isinstance(file, bytes):
                file.close()
        return held | (missing and missing & self._tracked.outside_sparse_checkout(_repositories(folders)))

    def _save(self, old: Notes, notes: Notes, started: int) -> None:
        if self.index.exists():
            # git reads each file that is no older than its index, as it may have changed again within that second.
            os.utime(self.index, ns=(started, started))
        notes = notes._replace(index_sum=self._index_sum())
        if notes != old:
            disk.write(self._notes_file, json.dumps(notes).encode(), None)

    def _index_sum(self) -> str:
        try:
            with self.index.open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - 20))
                return file.read().hex()
        except FileNotFoundError:
            return ""


def _entry(
    read: Callable[[Path, str, str], str | None], root: Path, name: str, known: str, unread: dict[str, str]
) -> str | None:
    try:
        return read(root, name, known)
    except disk.Unreadable as error:
        unread[name] = str(error)
        return None


def _write_entries(git: Git, entries: Mapping[str, str | None]) -> None:
    if entries:
        rows = (f"{entry or _NO_ENTRY}\t{name}" for name, entry in entries.items())
        git.run("update-index", "-z", "--index-info", feed=nul_joined(rows))


def _differences(old: Folders, new: Folders) -> tuple[set[str], set[str]]:
    """The files that only `new` has, and those that only `old` has."""
    added, gone, nothing = set[str](), set[str](), Folder()
    for path in old.keys() | new.keys():
        before, after = old.get(path, nothing).files, new.get(path, nothing).files
        if before != after:
            were, are = set(names(before)), set(names(after))
            added.update(path + name for name in are - were)
            gone.update(path + name for name in were - are)
    return added, gone


def _repositories(folders: Folders) -> list[str]:
    return [path for path, folder in folders.items() if folder.is_repository]


def _at_or_under(ordered: list[str], paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        yield from ordered[bisect.bisect_left(ordered, path) : bisect.bisect_right(ordered, path)]
        yield from ordered[bisect.bisect_left(ordered, path + "/") : bisect.bisect_left(ordered, path + "0")]


def _is_within(name: str, paths: Collection[str]) -> bool:
    return name in paths or any(folder in paths for folder in inside.ancestors(name))


def _is_plain(name: str) -> bool:
    """An index that an agent wrote can name anything."""
    return {"", ".", "..", ".git"}.isdisjoint(name.lower().split("/"))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
