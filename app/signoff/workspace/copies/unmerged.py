"""Work in a sandbox's own git folder that its files lack: commits that HEAD does not reach, and stashes. Blocking."""

import os
import re
from pathlib import Path

from signoff.boundary.copies import top_of
from signoff.core.failure import SignoffError
from signoff.core.text import one_line
from signoff.core.value import replace
from signoff.workspace.copies import inside
from signoff.workspace.copies.left_out import children
from signoff.workspace.copies.record import write_record
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.copies.users_repository import with_users_config
from signoff.workspace.git import Git

_BRANCHES, _TAGS, _STASH = "refs/heads/", "refs/tags/", "refs/stash"
_DETACHED = "detached commit "
_COMMIT = "[0-9a-f]{40,64}"
_MOVE = re.compile(rf"^({_COMMIT}) ({_COMMIT}) [^\t\n]*\t(?:checkout: moving from (\S+))?", re.MULTILINE)
_LONGEST_LOG = 16 * 1024 * 1024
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
    then = "or to expire the reflog" if name.startswith(_DETACHED) else "and then to delete it"
    return f"only the copy's files are applied; ask the agent to merge it into its working files, {then}"


def _find(store: CopyStore) -> list[str]:
    root = store.copy_root
    # git is confined only in a copy that has its mark, and nothing has run in one that has none.
    if not top_of(root) or not os.path.lexists(root / ".git"):
        return []
    detached = _detached_tips(root)
    if not detached and _has_one_branch(root):
        return []
    git = Git(store.git.processes, root, seconds=_SECONDS)
    try:
        fields = "--format=%(refname) %(objecttype) %(objectname) %(*objecttype) %(*objectname)"
        rows = (
            row.rstrip().split(" ") for row in git.line("for-each-ref", fields, _BRANCHES, _TAGS, _STASH).split("\n")
        )
        tips = {row[0]: row[-1] for row in rows if row[-2:-1] == ["commit"]}
        stashes = _stashes(git) if tips.pop(_STASH, None) else []
        made = _made_in_copy(store, {*tips.values(), *detached})
        names, reached = list[str](), {"HEAD"}
        for kind, prefix in (("branch", _BRANCHES), ("tag", _TAGS)):
            own = {ref.removeprefix(prefix): tip for ref, tip in tips.items() if ref.startswith(prefix) and tip in made}
            lacking = _not_reached(git, set(own.values()), reached)
            names += (f"{kind} {name}" for name, tip in own.items() if tip in lacking)
            reached |= lacking
        left = sorted(_not_reached(git, detached & made, reached))[:_MOST_NAMED]
        names += (_DETACHED + tip[:10] for tip in left if not _was_picked(git, tip))
    except SignoffError:
        if store.git.processes.is_cancelled:
            raise
        return [_UNREADABLE]  # the files can be applied all the same
    return [*names, *stashes]


def _detached_tips(root: Path) -> set[str]:
    """Where work on a detached HEAD was left: by a checkout, or in another worktree."""
    others = [f".git/worktrees/{name}" for name in (children(root, ".git/worktrees") or [])[:_MOST_NAMED]]
    heads = (os.fsdecode(inside.read_plain(root, f"{folder}/HEAD", 100)).strip() for folder in others)
    tips = {head for head in heads if re.fullmatch(_COMMIT, head)}
    for folder in (".git", *others):
        left, arrived = set[str](), ""
        log = os.fsdecode(inside.read_plain(root, f"{folder}/logs/HEAD", _LONGEST_LOG))
        for old, new, checkout_from in _MOVE.findall(log):
            if old == new:
                continue
            if not checkout_from:
                left.discard(old)  # it was built on, amended, rebased or reset
            elif checkout_from == old != arrived:
                left.add(old)
            arrived = new if checkout_from else ""
        tips |= left
    return tips


def _was_picked(git: Git, tip: str) -> bool:
    """HEAD has the same changes in other commits."""
    return {row[:1] for row in git.line("cherry", "HEAD", tip, accept=(0, 128)).split("\n")} == {"-"}


def _has_one_branch(root: Path) -> bool:
    """True if no ref but HEAD's own was written, which spares most applies a start of git.

    The user's refs are in a `packed-refs` without the heading that git gives it whenever it writes that file.
    """
    head = os.fsdecode(inside.read_plain(root, ".git/HEAD", 1000)).strip()
    if not head.startswith(f"ref: {_BRANCHES}") or inside.read_plain(root, ".git/packed-refs", 1) == b"#":
        return False
    if children(root, f".git/{_TAGS}"):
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


def _not_reached(git: Git, commits: set[str], tips: set[str]) -> set[str]:
    if not commits:
        return commits
    feed = os.fsencode("".join(f"{each}\n" for each in (*commits, *(f"^{tip}" for tip in tips))))
    return commits.intersection(git.line("rev-list", "--ignore-missing", "--stdin", feed=feed).split("\n"))
