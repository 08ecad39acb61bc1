"""Removes a copy's files, and deletes all of a copy. Each can be cut short at any point, and finished later.

Removal is one rename. Then whatever the last snapshot holds is deleted from the renamed folder, and caches too. So what
stays there is just what no snapshot has: git folders with their commits, and ignored or unreadable files.
"""

import filecmp
import os
import shutil
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from signoff.boundary.copies import unmark
from signoff.core.failure import SignoffError
from signoff.core.value import replace
from signoff.workspace import disk
from signoff.workspace.copies import inside, worktree
from signoff.workspace.copies.left_out import is_cache
from signoff.workspace.copies.record import (
    DELETED,
    Removal,
    aside_of,
    entry_kept_in,
    removed_of,
    sandbox_of,
    setup_marks_of,
    write_record,
)
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.copies.users_repository import commit_of, with_users_config
from signoff.workspace.copies.walking import ignored_paths
from signoff.workspace.git import Git, nul_split


def remove(store: CopyStore) -> list[str]:
    """Also finishes a removal. Returns the branches that stay for their commits. Nothing may be running in the copy."""
    with store.held():
        removed = removed_of(store.home)
        if not store.is_removed:
            if removed.exists():
                why = f"{removed} still has the files of an earlier removal."
                raise SignoffError(f"{store.copy_root} was not removed", why, "Move them away.")
            write_record(store.home, replace(store.record, removal=Removal.BEGUN))
            store.copy_root.rename(removed)
        if store.record.removal is Removal.BEGUN and removed.exists():
            _keep_snapshot(store, removed)
        branches = _leave_repository(store)
        if removed.exists():
            _prune(store, removed)
        setup_marks_of(store.home).unlink(missing_ok=True)
        _remove_aside(store)
        inside.remove(store.git.processes, sandbox_of(store.home) / "caches")
        write_record(store.home, replace(store.record, removal=Removal.DONE))
    return branches


def delete(store: CopyStore) -> list[str]:
    """With the store, and whatever was not applied. Returns the branches that stay for their commits."""
    with store.held():
        write_record(store.home, replace(store.record, base="", latest="", is_adopted=False))
        with suppress(FileNotFoundError):
            store.copy_root.rename(store.home / "files")
        branches = _leave_repository(store)
        unmark(store.copy_root)
        disk.remove_empty_folders(store.copy_root.parent, store.copy_root.parent.parent)
        inside.remove(store.git.processes, rubbish := store.home.with_suffix(DELETED))
        store.home.rename(rubbish)
        inside.remove(store.git.processes, rubbish)
    return branches


def _keep_snapshot(store: CopyStore, removed: Path) -> None:
    snapshots = store.of_copy(root=removed)
    tree = snapshots.take(store.base())
    store.keep("removed", tree)
    _sync_objects(store.git.directory)
    spared = tuple(name for name, why in snapshots.notes().unread.items() if why)
    record = replace(store.record, latest=tree, spared=spared, removal=Removal.KEPT)
    write_record(store.home, replace(record, discarded=tree if record.has_unapplied else ""))


def _sync_objects(folder: Path) -> None:
    """They are about to be the last copy of the work, and git does not wait for the disk after a loose one."""
    for path in folder.glob("objects/*/*"):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def _leave_repository(store: CopyStore) -> list[str]:
    """Takes a worktree out of the user's repository, and its branch too unless that has commits of its own."""
    record = store.record
    if record.is_sandbox or not (store.project_root / ".git").exists():
        return []
    users = with_users_config(store.git.processes, store.project_root, store.environment)
    branches = []
    if entry := worktree.entry_of(store.project_root, store.copy_root):
        head = commit_of(users.having(GIT_DIR=entry), "HEAD")
        write_record(store.home, replace(record, head=head))
        if head and worktree.has_own_commits(users, head, "", record.start):
            branches.append(worktree.free_branch(users, f"detached {head[:7]}"))
            users.run("branch", "--no-track", "--", branches[0], head)
        inside.remove(store.git.processes, entry / "git-crypt")
        inside.remove(store.git.processes, entry_kept_in(store.home))
        shutil.move(entry, entry_kept_in(store.home))  # it may hold the commits of submodules
        disk.remove_empty_folders(entry.parent, entry.parent.parent)
    if not worktree.delete_branch_if_spare(users, record.branch, record.start):
        branches.insert(0, record.branch)
    return branches


def _prune(store: CopyStore, removed: Path) -> None:
    record = store.record
    for path in ignored_paths(store.of_copy(root=removed).notes().folders):
        if (
            path not in record.brought
            and inside.is_own_path(removed, os.path.dirname(path))
            and is_cache(removed, path)
        ):
            inside.remove(store.git.processes, removed / path)
    for path in record.brought:
        if inside.is_own_path(removed, os.path.dirname(path)):
            _remove_unchanged(store.git, removed / path, store.project_root / path)
    folders: defaultdict[str, list[str]] = defaultdict(list)
    for path in files_to_restore(store):
        folder, _, name = path.rpartition("/")
        folders[folder].append(name)
    for folder, names in folders.items():
        _require_running(store.git)
        # What cannot be deleted only takes up room.
        with suppress(OSError), inside.opened_folder(removed, folder) as descriptor:
            for name in names:
                with suppress(OSError):
                    os.unlink(name, dir_fd=descriptor)
        if inside.is_own_path(removed, folder):
            disk.remove_empty_folders(removed / folder, removed)


def files_to_restore(store: CopyStore) -> list[str]:
    record = store.record
    names, spared = nul_split(store.git.run("ls-tree", "-r", "-z", "--name-only", record.latest)), set(record.spared)
    return [name for name in names if name not in spared]


def _remove_unchanged(git: Git, path: Path, original: Path) -> None:
    _require_running(git)
    with suppress(OSError):  # what cannot be compared stays, as does a folder with anything left in it
        if path.is_symlink():
            if original.readlink() == path.readlink():
                path.unlink()
        elif path.is_dir():
            for child in os.listdir(path):
                _remove_unchanged(git, path / child, original / child)
            path.rmdir()
        elif filecmp.cmp(path, original, shallow=False):
            path.unlink()


def _remove_aside(store: CopyStore) -> None:
    for path in (*store.git.directory.glob("aside.*"), aside_of(store.home)):
        inside.remove(store.git.processes, path)


def _require_running(git: Git) -> None:
    if git.processes.is_cancelled:
        raise SignoffError("The removal was cancelled")
