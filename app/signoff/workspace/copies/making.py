"""Makes a private copy: a worktree, or the copy of a sandbox. Nothing in the user's files, index or stash changes."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from signoff.core.failure import Failure, SignoffError
from signoff.core.text import count, listed
from signoff.core.value import Value, replace
from signoff.processes.process_group import ProcessGroup
from signoff.workspace import disk
from signoff.workspace.copies import bringing, brought, removing, worktree
from signoff.workspace.copies.early_checkout import early_checkout, put_right
from signoff.workspace.copies.record import CopyRecord, new_root, write_record
from signoff.workspace.copies.repositories import Repositories
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.copies.users_repository import commit_of, with_users_config
from signoff.workspace.git import Git
from signoff.workspace.repository import root_of


class Wanted(Value):
    name: str
    project: Path
    is_sandbox: bool = False
    from_ref: str | None = None
    copy: tuple[str, ...] = ()
    copy_folder: Path | None = None


class Made(Value):
    directory: Path
    """Where the session works: in the copy, the place of the project's folder."""
    branch: str | None
    lacks: tuple[Failure, ...]
    """What could not be had."""


def make_copy(
    processes: ProcessGroup,
    data: Path,
    environment: Mapping[str, str],
    wanted: Wanted,
    on_progress: Callable[[str], None] = lambda text: None,
) -> Made:
    """Blocking. What a kill leaves has a record with no base, by which a later sweep knows it."""
    project = disk.followed(wanted.project)
    users = _repository(processes, project, environment, wanted)
    project_root = users.directory if users else project
    commit = _commit(users, wanted.from_ref) if users else ""
    store = CopyStore(processes, data, project_root, new_root(data, project_root, wanted.name), environment)
    root, subfolder = store.copy_root, project.relative_to(project_root)
    branch = worktree.free_branch(users, wanted.name) if users and not wanted.is_sandbox else ""
    record = CopyRecord("/".join(root.parts[-3:]), str(subfolder), wanted.is_sandbox, branch, commit)
    record = replace(record, project_root=str(project_root), is_from_commit=bool(wanted.from_ref))
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with store.held(is_new=True):
            store.create(record)
            lacks = _fill(store, users, wanted, on_progress)
            if processes.is_cancelled:  # after the last git, so that nothing failed
                raise SignoffError("The copy was cancelled")
    except (SignoffError, OSError):
        _clear_away(store)
        raise
    return Made(root / subfolder, branch or None, tuple(lacks))


def _fill(store: CopyStore, users: Git | None, wanted: Wanted, on_progress: Callable[[str], None]) -> list[Failure]:
    record, root = store.record, store.copy_root
    root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    root.mkdir()
    if users and record.branch:
        worktree.add(users, root, record.branch, record.start)
    repositories = (
        Repositories(users, store.home, root, store.environment, is_worktree=bool(record.branch)) if users else None
    )
    lacks = repositories.lacks if repositories else []
    if repositories and wanted.from_ref:
        on_progress(f"Checking out {wanted.from_ref}")
        repositories.check_out(record.start)
        base, withheld = store.of_copy().take(""), list[str]()
    else:
        base, withheld = _copy_present_state(store, repositories, lacks, on_progress)
    (root / record.subfolder).mkdir(parents=True, exist_ok=True)
    if wanted.copy:
        on_progress("Copying the ignored files that the config names")
    names = bringing.matches(store.project_root, wanted.copy_folder, wanted.copy, lacks)
    copied = tuple(bringing.bring(store.git.processes, store.project_root, root, names, lacks))
    brought.note(store.home, root, copied)
    if secrets := [name for name in withheld if not os.path.lexists(root / name)]:
        what = f"Kept outside the sandbox: {listed(secrets, 10)}"
        why = "An untracked file with such a name often holds secrets."
        remedy = "To bring one in, list it in `copy` under [projects] in the config, then quit and resume."
        lacks.append(Failure(what, why, remedy))
    write_record(store.home, replace(record, base=base, latest=base, brought=copied))
    return lacks


def _clear_away(store: CopyStore) -> None:
    """With processes of its own, since the others may have been cancelled."""
    processes = ProcessGroup()
    try:
        with suppress(SignoffError):  # the first failure is the one to report, and a later sweep tries again
            removing.delete(CopyStore(processes, store.data, store.project_root, store.copy_root, store.environment))
    finally:
        processes.release()


def _copy_present_state(
    store: CopyStore, repositories: Repositories | None, lacks: list[Failure], on_progress: Callable[[str], None]
) -> tuple[str, list[str]]:
    """Returns the base, and the secrets that were withheld."""
    on_progress("Reading the project's files")
    source, copy = store.of_project(), store.of_copy()
    with early_checkout(store.git, store.project_root, copy) as is_early, ThreadPoolExecutor(1) as thread:
        begun = thread.submit(repositories.begin) if repositories else None
        base = source.take("")
        if begun:
            begun.result()
        notes = source.notes()
        total = len(notes.extra) + sum(each.files.count("/") + 1 for each in notes.folders.values() if each.files)
        on_progress(f"Copying {count(total, 'file')}")
    index = put_right(copy, base) if is_early else None
    if not is_early:
        copy.check_out(source)
    if repositories:
        on_progress("Setting up git in the copy")
        repositories.attach(index=index)
        for path, folder in notes.folders.items():
            if path and folder.is_repository:
                repositories.attach_nested(path[:-1])
    bringing.bring_empty_folders(notes.folders, store.copy_root)
    copy.inherit(notes)
    unread = {path: why for path, why in notes.unread.items() if why}
    unread |= {path: folder.odd[""] for path, folder in notes.folders.items() if "" in folder.odd}
    if unread:
        why = "\n".join(f"{path}: {why}" for path, why in sorted(unread.items())[:10])
        lacks.append(Failure(f"{len(unread):,} of the project's files and folders could not be copied", why))
    return base, sorted(notes.withheld)


def _repository(processes: ProcessGroup, project: Path, environment: Mapping[str, str], wanted: Wanted) -> Git | None:
    """None for a folder that a sandbox copies by itself."""
    if (root := root_of(project)) is None:
        why = f"{project} is not in a git repository."
    else:
        users = with_users_config(processes, root, environment)
        users.run("rev-parse", "--git-dir")  # fails, with git's own remedy, for one of another owner
        path = f".{os.sep}{project.relative_to(root)}"
        if root == project or not users.run("check-ignore", "--", path, accept=(0, 1)):
            return users
        why = f"{project} is ignored by the repository at {root}."
    if wanted.is_sandbox and not wanted.from_ref:
        return None
    raise SignoffError("", why, "Run `git init` there, or do without.")


def _commit(users: Git, ref: str | None) -> str:
    commit = commit_of(users, ref or "HEAD")
    if ref and not commit:
        raise SignoffError("", f"The repository has no commit named {ref}.", "Give --from a branch, a tag or a commit.")
    return commit
