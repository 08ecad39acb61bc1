"""A worktree's entry and its branch in the user's repository."""

import itertools
import re
import shutil
from pathlib import Path

from signoff.workspace import disk
from signoff.workspace.copies import inside
from signoff.workspace.copies.users_repository import commit_of
from signoff.workspace.git import Git
from signoff.workspace.repository import git_folder, shared_git_folder, small_text

_BRANCHES = "refs/heads/"
_NOBODY = {"user.name": "signoff", "user.email": "signoff@localhost", "commit.gpgSign": "false"}
_LONGEST_NAME = 40


def free_branch(users: Git, title: str) -> str:
    """A number is added to a name that is taken."""
    branches = users.line("for-each-ref", "--format=%(refname:lstrip=2)", _BRANCHES).lower().split("\n")
    taken = {name for branch in branches for name in (branch, *inside.ancestors(branch))}
    prefix = "signoff-" if "signoff" in branches else "signoff/"
    stem = re.sub(r"\W+", "-", title.lower()).strip("-")
    if len(stem) > _LONGEST_NAME:
        stem = stem[: _LONGEST_NAME + 1].rpartition("-")[0] or stem[:_LONGEST_NAME]
    stem = prefix + (stem or "session")
    return next(
        name for name in itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2))) if name not in taken
    )


def add(users: Git, root: Path, branch: str, commit: str) -> None:
    """It has no files yet. With no `commit`, its branch has none either."""
    if commit:
        users.run("worktree", "add", "--quiet", "--no-checkout", "--no-track", "-b", branch, str(root), commit)
    else:  # git can do this by itself only from 2.42 on
        empty = users.setting(_NOBODY).line("commit-tree", "-m", "Nothing", users.line("mktree"))
        users.run("worktree", "add", "--quiet", "--no-checkout", "--detach", str(root), empty)
        users.having(GIT_DIR=git_folder(root)).run("symbolic-ref", "HEAD", _BRANCHES + branch)
    lend_keys(users, git_folder(root))


def lend_keys(users: Git, entry: Path) -> None:
    """git-crypt looks for them in each worktree's own git folder."""
    if (keys := git_folder(users.directory) / "git-crypt").is_dir():
        shutil.copytree(keys, entry / keys.name, dirs_exist_ok=True)


def entry_of(project_root: Path, root: Path) -> Path | None:
    """Found from the repository's side, so that it needs nothing of the worktree itself."""
    wanted = disk.followed(root.parent) / root.name / ".git"
    for pointer in shared_git_folder(project_root).glob("worktrees/*/gitdir"):
        if disk.followed(pointer.parent / small_text(pointer).strip()) == wanted:
            return pointer.parent
    return None


def rename_branch(users: Git, root: Path, branch: str, title: str) -> str:
    """Returns the name that it now has. One that was pushed, or that the worktree has left, keeps its own."""
    entry = entry_of(users.directory, root)
    git = users.having(GIT_DIR=entry) if entry else None
    if git is None or git.line("symbolic-ref", "--quiet", "HEAD", accept=(0, 1)) != _BRANCHES + branch:
        return branch
    if git.line("config", f"branch.{branch}.remote", accept=(0, 1)):
        return branch
    name = free_branch(users, title)
    git.run("branch", "--move", "--", branch, name)
    return name


def has_own_commits(users: Git, commit: str, branch: str, start: str) -> bool:
    """Whether it has any since `start` that no branch has but `branch`."""
    elsewhere = (
        "--not",
        *filter(None, [commit_of(users, start) if start else ""]),
        *([f"--exclude={branch}"] if branch else []),
        "--branches",
    )
    return bool(users.line("rev-list", "--max-count=1", commit, *elsewhere, "--"))


def delete_branch_if_spare(users: Git, branch: str, start: str) -> bool:
    """False if it is kept, for commits that no other branch has."""
    if not branch or not (tip := commit_of(users, _BRANCHES + branch)):
        return True
    if has_own_commits(users, tip, branch, start):
        return False
    users.run("branch", "--quiet", "-D", "--", branch, accept=(0, 1))  # 1: it is checked out somewhere else
    return True
