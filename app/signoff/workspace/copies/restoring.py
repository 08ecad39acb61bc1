"""Makes a removed copy again, at its old path and with all that it held. It appears whole, by one rename."""

import os
import shutil
from pathlib import Path

from signoff.core.failure import Failure, SignoffError
from signoff.core.value import replace
from signoff.workspace import disk
from signoff.workspace.copies import bringing, brought, inside, removing, worktree
from signoff.workspace.copies.aside import CopySettings
from signoff.workspace.copies.record import Removal, entry_kept_in, removed_of, write_record
from signoff.workspace.copies.repositories import Repositories
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.copies.users_repository import commit_of, with_users_config
from signoff.workspace.git import Git, nul_joined
from signoff.workspace.repository import shared_git_folder, small_text
from signoff.workspace.users_git import without_filters


def restore(store: CopyStore, settings: CopySettings) -> list[Failure]:
    """Returns what could not be had. A copy that was deleted by hand comes back as its last snapshot."""
    with store.held():
        if not store.is_removed:
            return []
        if store.record.removal is not Removal.DONE:
            removing.remove(store)
        record, folder, processes = store.record, removed_of(store.home), store.git.processes
        write_record(store.home, replace(record, removal=Removal.KEPT))
        folder.mkdir(exist_ok=True)
        store.of_copy(root=folder).write_out(record.latest, nul_joined(removing.files_to_restore(store)))
        lacks: list[Failure] = []
        names = bringing.matches(store.project_root, settings.copy_folder, settings.copy, lacks)
        copied = list(bringing.bring(processes, store.project_root, folder, names, lacks))
        brought.note(store.home, folder, copied)
        if inside.is_own_path(folder, record.subfolder):
            (folder / record.subfolder).mkdir(parents=True, exist_ok=True)
        if not record.is_sandbox:
            _enter_repository(store, folder)
        elif not os.path.lexists(folder / ".git") and (store.project_root / ".git").exists():
            users = with_users_config(processes, store.project_root, store.environment)
            Repositories(users, store.home, folder, store.environment, is_worktree=False).attach()
        all_brought = tuple(sorted({*record.brought, *copied}))
        write_record(store.home, replace(store.record, brought=all_brought, removal=Removal.BEGUN))
        store.copy_root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.rename(store.copy_root)
    return lacks


def _enter_repository(store: CopyStore, folder: Path) -> None:
    """`git worktree add` takes only an empty folder, so we write the entry, as gitrepository-layout describes it."""
    if not (store.project_root / ".git").exists():
        raise SignoffError("The worktree cannot be made again", f"{store.project_root} is no longer a git repository.")
    record, users = store.record, with_users_config(store.git.processes, store.project_root, store.environment)
    entry = disk.followed(shared_git_folder(store.project_root)) / "worktrees" / store.copy_root.name
    entry.parent.mkdir(exist_ok=True)
    if (kept := entry_kept_in(store.home)).exists() and not entry.exists():
        shutil.move(kept, entry)
    branch = small_text(entry / "HEAD").strip().partition("ref: refs/heads/")[2] if entry.exists() else record.branch
    head = _head(users, entry, branch, record.head)
    pointers = {"gitdir": disk.followed(store.copy_root) / ".git", "commondir": "../..", "HEAD": head}
    for name, text in pointers.items():
        disk.write(entry / name, os.fsencode(f"{text}\n"), None)
    if not (folder / ".git").is_dir():
        disk.write(folder / ".git", os.fsencode(f"gitdir: {entry}\n"), None)
    worktree.lend_keys(users, entry)
    # The reflog and the index may name objects that were pruned while the repository did not know of them.
    inside.remove(store.git.processes, entry / "logs")
    git = without_filters(users.at(folder).having(GIT_DIR=entry))
    git.run("read-tree", "--no-recurse-submodules", *(("--reset", "HEAD") if commit_of(git, "HEAD") else ("--empty",)))
    git.run("update-index", "-q", "--ignore-submodules", "--refresh", accept=(0, 1))


def _head(users: Git, entry: Path, branch: str, commit: str) -> str:
    """On its branch, which is made again if it was deleted, unless that is now checked out elsewhere."""
    commit = (commit and commit_of(users, commit)) or commit_of(users, "HEAD")
    if not branch:
        return commit
    ref = f"refs/heads/{branch}"
    tip = commit_of(users, ref)
    heads = (entry.parent.parent / "HEAD", *entry.parent.glob("*/HEAD"))
    if tip and any(small_text(head).strip() == f"ref: {ref}" for head in heads if head.parent != entry):
        return tip
    if commit and not tip:
        users.run("branch", "--no-track", "--", branch, commit)
    return f"ref: {ref}"
