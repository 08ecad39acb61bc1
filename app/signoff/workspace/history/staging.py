"""Works out the commit that holds a result and, where that can be done, nothing else of the user's. Blocking.

The result is the step between two snapshots of the user's files, with their uncommitted work on both sides. That step
is made again on their last commit, and on what they have staged.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from signoff.core.history import LeftOut
from signoff.core.value import Value, replace
from signoff.workspace import disk
from signoff.workspace.checkpoints.merging import Conflict, merge_bytes
from signoff.workspace.git import Git, nul_joined, nul_split
from signoff.workspace.history.blobs import LINK, Conversions, Entry, Version, export
from signoff.workspace.history.uncommitted import Uncommitted

_ABSENT = "000000"


class Change(Value):
    """Its two versions differ in their paths if the file was renamed."""

    before: Version | None
    after: Version | None

    @property
    def versions(self) -> list[Version]:
        return [each for each in (self.before, self.after) if each]

    @property
    def paths(self) -> list[str]:
        """The old one first."""
        return list(dict.fromkeys(each.path for each in self.versions))


class Staging(Value):
    committed: Mapping[str, Entry | None]
    """What the commit changes. None removes the file."""
    staged: Mapping[str, Entry | None]
    """What the user's index must hold afterwards, so that what they had staged stays staged."""
    shared: tuple[str, ...]
    left_out: tuple[LeftOut, ...]
    renames: Mapping[str, str]
    """The new path of each old one."""
    mixed: Mapping[str, Entry]
    """The files of the commit that also hold work of the user's, as they lie on disk after the apply."""

    @property
    def files(self) -> int:
        """As git counts them: a rename is one."""
        changed = self.committed
        return len(changed) - sum(old in changed and new in changed for old, new in self.renames.items())

    def files_after(self, parent: Mapping[str, Entry], head: Mapping[str, Entry]) -> int:
        """How many files change if the same tree is committed onto `parent`, in place of `head`."""
        tree = {path: entry for path, entry in {**head, **self.committed}.items() if entry}
        added = {path: tree[path].blob for path in tree.keys() - parent.keys()}
        blobs = set(added.values())
        gone = parent.keys() - tree.keys()
        deleted = [path for path in gone if self.renames.get(path) not in added and parent[path].blob not in blobs]
        return sum(entry != parent.get(path) for path, entry in tree.items()) + len(deleted)


def changes_between(store: Git, before: str, after: str, scratch: Path) -> list[Change]:
    """Renames are followed, or the user's edits of a moved file would pass for a new file of the agent's."""
    words = iter(nul_split(store.run("diff-tree", "-r", "-z", "--find-renames", before, after)))
    changes = []
    for heading in words:
        old_mode, new_mode, old_blob, new_blob, status = heading[1:].split()
        old_path = next(words)
        new_path = next(words) if status.startswith("R") else old_path
        old = Version(old_path, old_mode, scratch / old_blob) if old_mode != _ABSENT else None
        new = Version(new_path, new_mode, scratch / new_blob) if new_mode != _ABSENT else None
        changes.append(Change(old, new))
    export(store, {version.file.name for change in changes for version in change.versions}, scratch)
    return changes


class Stager:
    def __init__(
        self, git: Git, head: Mapping[str, Entry], changes: list[Change], applied: list[Change], *, with_index: bool
    ) -> None:
        """`applied` is the part of `changes` that earlier applies wrote.

        Without `with_index`, the commit is for another branch, to which the user's index means nothing.
        """
        self._git = git
        self._changes = changes
        self._head = head
        self._applied = {change.after.path: change.after for change in applied if change.after}
        self._index = dict(_listed(git.run("ls-files", "--stage", "-z"), blob_at=1))
        self._with_index = with_index
        paths = [path for change in changes for path in change.paths]
        self._conversions = Conversions(git, paths)
        self._known = {path: self._head[path].blob for path in paths if path in self._head}
        self._nested = self._nested_repositories(paths)

    def stage(self, uncommitted: Uncommitted, *, write: bool) -> Staging:
        """Unless `write` is set, the user's repository gets no object."""
        obstacles = self._obstacles()
        left_out = [LeftOut(change.paths[-1], why) for change, why in obstacles.items()]
        changes = [change for change in self._changes if change not in obstacles]
        found = self._conversions.stored([each.before for each in changes if each.before], self._known, write=False)
        committed: dict[str, Version | None] = {}
        staged: dict[str, Version | None] = {}
        shared = []
        for change in changes:
            blob = found[change.before] if change.before else None
            is_staged = self._with_index and any(self._index.get(path) != self._head.get(path) for path in change.paths)
            try:
                staged |= self._made_on(self._index, change, blob) if is_staged else {}
            except Conflict:
                if not self._is_staged_as_applied(change):
                    left_out.append(LeftOut(change.paths[-1], "you have staged another version of it"))
                    continue
                staged |= _whole(change, change.after)
            try:
                committed |= self._made_on(self._head, change, blob)
            except Conflict:
                committed |= _whole(change, change.after)
                shared.append(change.paths[-1])
        displaced = self._displaced(committed)
        committed |= dict.fromkeys(displaced)
        origins = {change.paths[-1]: change.paths[0] for change in changes}
        shared += uncommitted.carried_into(
            {path: (each.file, origins[path]) for path, each in committed.items() if each}
        )
        shared = list(dict.fromkeys(shared))
        on_disk = {change.after.path: change.after for change in changes if change.after and self._with_index}
        named = set(shared)
        mixed = {
            path: each
            for path, each in on_disk.items()
            if path in committed and (path in named or committed[path] != each or staged.get(path, each) != each)
        }
        versions = {each for each in (*committed.values(), *staged.values(), *mixed.values()) if each}
        blobs = self._conversions.stored(versions, self._known, write=write)

        def entries(files: Mapping[str, Version | None]) -> dict[str, Entry | None]:
            return {path: Entry(each.mode, blobs[each]) if each else None for path, each in files.items()}

        changed = {path: entry for path, entry in entries(committed).items() if entry != self._head.get(path)}
        staged = {path: each for path, each in staged.items() if path not in changed or each != committed[path]}
        renames = {old: new for new, old in origins.items() if old != new}
        held = {path: Entry(each.mode, blobs[each]) for path, each in mixed.items()}
        return Staging(changed, entries(staged), (*shared, *displaced), tuple(left_out), renames, held)

    def _is_staged_as_applied(self, change: Change) -> bool:
        """The user has staged the whole file since an earlier apply, so the index can take the result whole."""
        path = next((path for path in change.paths if path in self._applied and path in self._index), None)
        if path is None:
            return False
        return (
            self._index[path].blob in self._conversions.stored([self._applied[path]], self._known, write=False).values()
        )

    def _obstacles(self) -> dict[Change, str]:
        obstacles = {}
        for change in self._changes:
            if nested := [each for path in change.paths for each in (path, *_folders(path)) if each in self._nested]:
                obstacles[change] = f"it belongs to the repository in {nested[0]}"
            elif change.after and (name := self._conversions.missing_filter(change.after.path)):
                obstacles[change] = f"your git has no {name} filter set up for it"
        arriving = {change.after.path: change for change in self._changes if change.after and change not in obstacles}
        # Unlike other commands, this one takes no literal paths. "./" keeps a leading colon from being read as magic.
        names = nul_joined(f"./{path}" for path in arriving if path not in self._index and path not in self._head)
        for name in nul_split(self._git.run("check-ignore", "--no-index", "-z", "--stdin", feed=names, accept=(0, 1))):
            obstacles[arriving[name.removeprefix("./")]] = "your git ignores it"
        return obstacles

    def _nested_repositories(self, paths: list[str]) -> set[str]:
        folders = {folder for path in paths for folder in _folders(path)}
        linked = {path for listing in (self._head, self._index) for path in listing if listing[path].is_submodule}
        return linked | {folder for folder in folders if os.path.lexists(self._git.directory / folder / ".git")}

    def _made_on(self, listing: Mapping[str, Entry], change: Change, blob: str | None) -> dict[str, Version | None]:
        """The change, made on the file as `listing` has it. `blob` is what git would store of it before the change."""
        before, after = change.before, change.after
        if after is None:
            return _whole(change, None)
        if after.path in listing and (before is None or before.path != after.path):
            raise Conflict("the user has removed a file of that name")
        if before is None:
            return _whole(change, after)
        if (entry := listing.get(before.path)) is None:
            raise Conflict("git does not have the user's file")
        if (entry.mode == LINK) != (before.mode == LINK):
            raise Conflict("the user has made a link of a file, or a file of a link")
        result = replace(after, mode=entry.mode) if after.mode == before.mode else after
        if entry.blob != blob:
            result = replace(result, file=self._merged(entry, before, after))
        return _whole(change, result)

    def _merged(self, entry: Entry, before: Version, after: Version) -> Path:
        if any(each.mode == LINK or each.file.stat().st_size > disk.FILE_LIMIT for each in (before, after)):
            raise Conflict("it has no lines to tell apart")
        old, new = before.file.read_bytes(), after.file.read_bytes()
        if b"\0" in old or self._conversions.missing_filter(before.path):
            raise Conflict("it has no lines to tell apart")
        stored = self._conversions.checked_out(before.path, entry.blob)
        if (b"\r\n" in stored) != (b"\r\n" in old):
            ending = b"\r\n" if b"\r\n" in stored else b"\n"
            old, new = (data.replace(b"\r\n", b"\n").replace(b"\n", ending) for data in (old, new))
        file = after.file.with_name(os.urandom(16).hex())
        file.write_bytes(merge_bytes(old, stored, new))
        return file

    def _displaced(self, committed: Mapping[str, Version | None]) -> list[str]:
        """Files that the user has removed, and whose place a folder or a file of the result takes."""
        files = {path for path, version in committed.items() if version}
        folders = {folder for path in files for folder in _folders(path)}
        prefixes = tuple(f"{path}/" for path in files if path not in self._head)
        return [path for path in self._head if (path in folders or path.startswith(prefixes)) and path not in committed]


def files_of(git: Git, commit: str | None) -> dict[str, Entry]:
    return dict(_listed(git.run("ls-tree", "-r", "-z", commit), blob_at=2)) if commit else {}


def index_lines(entries: Mapping[str, Entry | None], any_id: str) -> bytes:
    """For `git update-index -z --index-info`. Removals come first, since a folder may take a file's name."""
    gone = Entry("0", "0" * len(any_id))
    ordered = sorted((entry or gone, path) for path, entry in entries.items())
    return nul_joined(f"{entry.mode} {entry.blob}\t{path}" for entry, path in ordered)


def _whole(change: Change, result: Version | None) -> dict[str, Version | None]:
    return {**dict.fromkeys(change.paths), change.paths[-1]: result}


def _folders(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents[:-1]]


def _listed(output: bytes, *, blob_at: int) -> Iterator[tuple[str, Entry]]:
    for line in nul_split(output):
        heading, _, path = line.partition("\t")
        words = heading.split()
        yield path, Entry(words[0], words[blob_at])
