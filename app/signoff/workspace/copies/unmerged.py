"""Work in a sandbox's own git folder that its files lack: commits on other branches, and stashes. Blocking."""

import os
from pathlib import Path

from signoff.boundary.copies import top_of
from signoff.core.failure import SignoffError
from signoff.core.text import one_line
from signoff.core.value import replace
from signoff.workspace.copies import inside
from signoff.workspace.copies.record import write_record
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.copies.users_repository import with_users_config
from signoff.workspace.git import Git

_BRANCHES, _STASH = "refs/heads/", "refs/stash"
_UNREADABLE = "branches and stashes that git cannot read"
_MOST_NAMED = 100
_LONGEST_NAME = 120
_SECONDS = 20


def unmerged_work(store: CopyStore) -> tuple[str, ...]:
    """Each by a name for the user, such as "branch feat". Once the copy is removed, those that it last had."""
    with store.held():
        record = store.record
        if not record.is_sandbox or store.is_removed:
            return record.unmerged
        names = tuple(one_line(name)[:_LONGEST_NAME] for name in _find(store)[:_MOST_NAMED])
        if names != record.unmerged:
            write_record(store.home, replace(record, unmerged=names))
        return names


def why_skipped(name: str) -> str:
    if name == _UNREADABLE:
        return "they may hold work; ask the agent to repair its repository"
    return "only the copy's files are applied; ask the agent to merge it into its working files, and then to delete it"


def _find(store: CopyStore) -> list[str]:
    root = store.copy_root
    # git is confined only in a copy that has its mark, and nothing has run in one that has none.
    if not top_of(root) or not os.path.lexists(root / ".git") or _has_one_branch(root):
        return []
    git = Git(store.git.processes, root, seconds=_SECONDS)
    try:
        rows = git.line("for-each-ref", "--format=%(objectname) %(refname)", _BRANCHES, _STASH).split("\n")
        tips = {ref: commit for commit, _, ref in (row.partition(" ") for row in rows if row)}
        stashes = _stashes(git) if tips.pop(_STASH, None) else []
        lacking = _not_in_head(git, _made_in_copy(store, set(tips.values())))
    except SignoffError:
        if store.git.processes.is_cancelled:
            raise
        return [_UNREADABLE]  # the files can be applied all the same
    return [*(f"branch {ref.removeprefix(_BRANCHES)}" for ref, tip in tips.items() if tip in lacking), *stashes]


def _has_one_branch(root: Path) -> bool:
    """True if no ref but HEAD's own was written, which spares most applies a start of git.

    The user's refs are in a `packed-refs` without the heading that git gives it whenever it writes that file.
    """
    head = os.fsdecode(inside.read_plain(root, ".git/HEAD", 1000)).strip()
    if not head.startswith(f"ref: {_BRANCHES}") or inside.read_plain(root, ".git/packed-refs", 1) == b"#":
        return False
    parts = head.removeprefix("ref: ").split("/")
    try:
        for depth in range(1, len(parts)):
            with inside.opened_folder(root, "/".join((".git", *parts[:depth]))) as folder:
                others = set(os.listdir(folder)) - {parts[depth]}
            if "stash" in others if depth == 1 else others:
                return False
    except OSError:
        return False
    return True


def _stashes(git: Git) -> list[str]:
    """A copy starts with none."""
    subjects = git.line("log", "--walk-reflogs", f"--max-count={_MOST_NAMED}", "--format=%gs", _STASH, "--")
    return [f"stash@{{{number}}} {subject}" for number, subject in enumerate(subjects.split("\n"))]


def _made_in_copy(store: CopyStore, commits: set[str]) -> set[str]:
    """Those that the user's repository does not have."""
    if not commits or not (store.project_root / ".git").exists():
        return commits
    users = with_users_config(store.git.processes, store.project_root, store.environment)
    users = users.having(GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="none")  # a partial clone would ask its remote
    rows = users.line("cat-file", "--batch-check", feed=os.fsencode("".join(f"{each}\n" for each in commits)))
    return {row.partition(" ")[0] for row in rows.split("\n") if row.endswith(" missing")}


def _not_in_head(git: Git, commits: set[str]) -> set[str]:
    if not commits:
        return commits
    feed = os.fsencode("".join(f"{each}\n" for each in (*commits, "^HEAD")))
    return commits.intersection(git.line("rev-list", "--ignore-missing", "--stdin", feed=feed).split("\n"))
