"""Finds the base of a worktree that the first release made, which has no store."""

from collections.abc import Mapping
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.workspace.copies import inside
from signoff.workspace.copies.snapshots import Snapshots
from signoff.workspace.copies.users_repository import commit_of, with_users_config
from signoff.workspace.git import Git
from signoff.workspace.users_git import without_filters


def starting_point(store: Git, project_root: Path, copy_root: Path, environment: Mapping[str, str]) -> tuple[str, str]:
    """Its branch, and the commit that it began at, or a later one that the project has merged since."""
    if not (copy_root / ".git").is_file():
        raise SignoffError(f"{copy_root} is no longer a worktree", "So there is nothing to compare it with.")
    git = with_users_config(store.processes, project_root, environment)
    head = commit_of(with_users_config(store.processes, copy_root, environment), "HEAD")
    branches = (prefix + copy_root.name for prefix in ("signoff/", "signoff-"))
    branch = next((name for name in branches if commit_of(git, f"refs/heads/{name}")), "")
    moves = git.line("rev-list", "--walk-reflogs", f"refs/heads/{branch}", "--").split() if branch else []
    shared = git.line("merge-base", head, "HEAD", accept=(0, 1, 128))
    if not moves:
        return branch, shared or head
    is_merged_since = shared and git.line("merge-base", moves[-1], shared, accept=(0, 1)) == moves[-1]
    return branch, shared if is_merged_since else moves[-1]


def tree_as_checked_out(store: Git, copy_root: Path, commit: str, environment: Mapping[str, str]) -> str:
    """That release ran no filter, and read only the repository's own config."""
    folder, index = store.directory / "start", store.directory / "start.checkout"
    snapshots = Snapshots(store, "start", folder, None, is_trusted=True)
    users = with_users_config(store.processes, copy_root, environment)
    git = Git(store.processes, folder, seconds=store.seconds).at(folder)
    git = git.having(GIT_DIR=users.line("rev-parse", "--absolute-git-dir"), GIT_INDEX_FILE=index)
    for path in (folder, *store.directory.glob("start.*")):
        inside.remove(store.processes, path)
    folder.mkdir()
    without_filters(git).setting({"core.splitIndex": "false"}).run(
        "read-tree", "--reset", "-u", "--no-recurse-submodules", commit
    )
    tree = snapshots.take("")
    for path in (folder, *store.directory.glob("start.*")):
        inside.remove(store.processes, path)
    return tree
