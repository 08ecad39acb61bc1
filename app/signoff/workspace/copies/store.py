"""A private copy's store: a git folder in our data, which no agent can reach. All snapshots and merges run there."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from signoff.core.failure import FailureKind, SignoffError
from signoff.core.value import replace
from signoff.processes.locks import Lock, holder_of, try_lock
from signoff.processes.process_group import ProcessGroup
from signoff.workspace import disk
from signoff.workspace.copies import adopting, brought, worktree
from signoff.workspace.copies.left_out import LeftOut, left_out
from signoff.workspace.copies.record import (
    CopyRecord,
    home_of,
    lock_of,
    read_record,
    removed_of,
    root_in,
    top_above,
    write_record,
)
from signoff.workspace.copies.snapshots import Snapshots
from signoff.workspace.copies.users_repository import SECONDS, outer_rules, with_users_config
from signoff.workspace.git import Git, nul_split

LOCK_SECONDS = 120
# Overrides every `.gitattributes`, so that bytes are kept exactly, and compared and merged by what they are.
_ATTRIBUTES = b"* -text -crlf -eol -filter -ident -working-tree-encoding !diff !merge !conflict-marker-size\n"
_SETTINGS = {
    "core.protectNTFS": "false",
    "core.protectHFS": "false",
    "core.compression": "1",
    "core.logAllRefUpdates": "false",
}
_RENAMING = threading.Lock()
"""git moves every branch's log through one temporary file, and the attempts of a race are all named at once."""


class CopyStore:
    """Blocking, and for one thread. Every tree is named by its id."""

    def __init__(
        self, processes: ProcessGroup, data: Path, project_root: Path, copy_root: Path, environment: Mapping[str, str]
    ) -> None:
        home = home_of(data, copy_root)
        assert home
        self.data = data
        self.environment = environment
        self.home = home
        """This copy's folder in our data. It outlives the copy's files."""
        self.project_root = project_root
        self.copy_root = copy_root
        swapped = str(project_root).swapcase()
        settings = {**_SETTINGS, "core.ignoreCase": str(swapped != str(project_root) and os.path.exists(swapped))}
        self.git = Git(processes, home / "git", {"GIT_DIR": str(home / "git")}, settings, SECONDS)
        """It has no work tree."""
        self._is_held = False

    @classmethod
    def open(
        cls,
        processes: ProcessGroup,
        data: Path,
        session_id: str,
        project: Path,
        working: Path,
        environment: Mapping[str, str],
    ) -> "CopyStore":
        """A worktree of the first release gets its store now."""
        if (copy_root := root_in(data, working)) is None:
            raise SignoffError(f"The session {session_id} has no private copy", f"It works in {working}.")
        store = cls(processes, data, top_above(project, working, copy_root), copy_root, environment)
        if not (record := read_record(store.home)) or not record.base:
            with store.held(is_new=(copy_root / ".git").is_file()):
                store._adopt(working)
        return store

    @contextmanager
    def held(self, seconds: float = LOCK_SECONDS, *, is_new: bool = False) -> Iterator[None]:
        """One user at a time, across processes. It can be nested. Trouble with the disk leaves it as a failure.

        Only a new store's folder is made for the lock, so that a late job does not bring a deleted one back.
        """
        if self._is_held:
            yield
            return
        deadline = time.monotonic() + seconds
        while (lock := self._try_lock(is_new)) is None:
            if self.git.processes.is_cancelled or time.monotonic() >= deadline:
                why = f"It is in use by {holder_of(lock_of(self.home))}."
                raise SignoffError("The private copy is busy", why, "Try again when that is done.", FailureKind.TIMEOUT)
            time.sleep(0.02)
        self._is_held = True
        try:
            yield
        except OSError as error:
            remedy = f"Check that {self.data} can be written, and that its disk has room."
            raise SignoffError("The private copy could not be used", str(error), remedy) from error
        finally:
            self._is_held = False
            lock.release()

    def _try_lock(self, is_new: bool) -> Lock | None:
        if not (is_new or self.home.is_dir()):
            raise self._gone()
        return try_lock(lock_of(self.home), makes_folder=is_new)

    def _gone(self) -> SignoffError:
        return SignoffError("The private copy is gone", f"{self.home} was deleted.")

    @property
    def record(self) -> CopyRecord:
        if record := read_record(self.home):
            return record
        raise self._gone()

    @property
    def is_removed(self) -> bool:
        return not self.copy_root.is_dir()

    def base(self) -> str:
        return self.record.base

    def set_base(self, tree: str) -> None:
        with self.held():
            write_record(self.home, replace(self.record, base=tree, after_setup=""))

    def snapshot_copy(self) -> str:
        """Once the copy is removed, the snapshot that was kept."""
        with self.held():
            record = self.record
            if self.is_removed:
                return record.latest
            tree = self.of_copy().take(record.base)
            if tree != record.latest:
                write_record(self.home, replace(record, latest=tree))
            return tree

    def snapshot_project(self) -> str:
        with self.held():
            return self.of_project().take(self.base())

    def left_out(self) -> list[LeftOut]:
        """What the copy has and its last snapshot does not, but for caches and what is as `copy` brought it."""
        with self.held():
            root = removed_of(self.home) if self.is_removed else self.copy_root
            names = self.record.brought
            edited = brought.changed(self.home, root, names, is_removed=self.is_removed)
            return sorted((*left_out(root, self.of_copy().notes(), names), *edited), key=lambda each: each.path)

    def changed_paths(self) -> list[str]:
        """From the base to the last snapshot."""
        record = self.record
        return nul_split(self.git.run("diff-tree", "-r", "-z", "--name-only", record.base, record.latest))

    def note_setup(self, before: str) -> None:
        """Call it right after the snapshot that follows `setup`. `before` is the one ahead of it."""
        with self.held():
            record = self.record
            if before in (record.base, record.after_setup):
                left = tuple(each.path for each in self.left_out())
                write_record(self.home, replace(record, after_setup=record.latest, left_by_setup=left))

    def name_branch(self, title: str) -> str:
        """Renames a worktree's branch after its task, and returns the name that it now has."""
        with self.held(), _RENAMING:
            users = with_users_config(self.git.processes, self.project_root, self.environment)
            branch = worktree.rename_branch(users, self.copy_root, self.record.branch, title)
            write_record(self.home, replace(self.record, branch=branch))
            return branch

    def keep(self, name: str, tree: str) -> None:
        """Gives the tree a ref. Nothing in the store is ever pruned, but a ref says what it is."""
        with self.held():
            disk.write(self.git.directory / "refs" / "kept" / name, f"{tree}\n".encode(), None)

    def create(self, record: CopyRecord) -> None:
        folder = self.git.directory
        for name in ("objects/pack", "refs"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        disk.write(folder / "info" / "attributes", _ATTRIBUTES, None)
        disk.write(folder / "HEAD", b"ref: refs/heads/main\n", None)
        write_record(self.home, record)

    def of_project(self) -> Snapshots:
        data = disk.followed(self.data)
        ours = [str(data.relative_to(self.project_root))] if data.is_relative_to(self.project_root) else []
        root, rules, is_sandbox = self.project_root, self._outer_rules, self.record.is_sandbox
        return Snapshots(self.git, "project", root, rules, ours, is_trusted=True, withholds_secrets=is_sandbox)

    def of_copy(self, name: str = "copy", root: Path | None = None) -> Snapshots:
        record = self.record
        root = root or self.copy_root
        return Snapshots(self.git, name, root, self._outer_rules, record.brought, is_trusted=not record.is_sandbox)

    @cached_property
    def _outer_rules(self) -> str:
        return outer_rules(self.git.processes, self.project_root, self.environment)

    def _adopt(self, working: Path) -> None:
        if (record := read_record(self.home)) and record.base:
            return
        branch, start = adopting.starting_point(self.git, self.project_root, self.copy_root, self.environment)
        place, subfolder = "/".join(self.copy_root.parts[-3:]), str(working.relative_to(self.copy_root))
        record = CopyRecord(place, subfolder, branch=branch, start=start, is_adopted=True)
        record = replace(record, project_root=str(self.project_root))
        self.create(record)
        base = adopting.tree_as_checked_out(self.git, self.copy_root, start, self.environment)
        write_record(self.home, replace(record, base=base, latest=self.of_copy().take(base)))
