"""The difference between a commit of the user's repository and the project's files as they are.

The changed files are added to a throw-away index and object folder. So git converts their line endings and finds their
renames as a commit would, and nothing in the repository changes.
"""

import os
import stat
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from signoff.core.diffs import FileDiff
from signoff.core.failure import SignoffError
from signoff.core.review import ChangedFile, Review, Scope
from signoff.core.tools import ChangeKind
from signoff.core.value import replace
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.workspace import disk
from signoff.workspace.git import Git, nul_joined, nul_split
from signoff.workspace.git_diffs import MOST_BYTES, MOST_FILES, TOO_MANY, Pair, diffs_of, raw_pairs, within
from signoff.workspace.users_git import users_git

_MAIN_BRANCHES = ("main", "master", "origin/HEAD", "origin/main", "origin/master")
_UNTRACKED = "??"
_LARGEST_INDEX = 500 * disk.MEGABYTE


async def git_review(directory: Path, environment: Mapping[str, str], scope: Scope, ref: str = "") -> Review:
    """Without `ref`, `Scope.BRANCH` takes the main branch. Only files under `directory` count."""
    try:
        return await in_thread(lambda processes: _review(processes, disk.followed(directory), environment, scope, ref))
    except OSError as error:
        raise SignoffError("The changes could not be read", str(error), "Check that $TMPDIR has room.") from error


def _review(processes: ProcessGroup, directory: Path, environment: Mapping[str, str], scope: Scope, ref: str) -> Review:
    git = users_git(processes, directory, environment)
    folder = str(directory.relative_to(git.directory))
    head = _commit(git, "HEAD")
    if scope is Scope.BRANCH:
        ref = ref or _main_branch(git)
        base = _merge_base(git, ref, head)
    else:
        base = head or git.line("hash-object", "-t", "tree", "--stdin")
    states = _states(git, folder)
    with tempfile.TemporaryDirectory(prefix="signoff-diff-") as scratch:
        git = _with_own_index(git, Path(scratch))
        left_out = _add(git, states)
        pairs = [pair for pair in _changed(git, base, folder) if pair[1].path not in left_out]
        diffs = {**dict(diffs_of(git, pairs, folder)), **left_out}
        filters = _filters(git, list(states))
    if scope is Scope.UNCOMMITTED:
        shown = {*diffs, *(old.path for old, _ in pairs)}
        note = "the staged version differs, but the file is as in the last commit"
        staged = (path for path, state in states.items() if state[0] not in " ?" and path not in shown)
        diffs |= {path: FileDiff(path, ChangeKind.EDIT, note=note) for path in staged}
    files = []
    for path, diff in sorted(diffs.items()):
        label = "; ".join(filter(None, (_label(states.get(path)), filters.get(path))))
        name = within(folder, path)
        files.append(ChangedFile(name, replace(diff, path=name), label=label))
    return Review(scope, tuple(files), ref=ref if scope is Scope.BRANCH else "")


def _commit(git: Git, ref: str) -> str:
    """Empty if `ref` names no single commit."""
    if ref.startswith("-") or not disk.is_possible(ref):
        return ""
    found = git.line("rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}", accept=(0, 1, 128))
    return found if found.isalnum() else ""


def _main_branch(git: Git) -> str:
    if found := next((name for name in _MAIN_BRANCHES if _commit(git, name)), None):
        return found
    raise SignoffError("The repository has no branch main or master", remedy="Name the branch to compare with.")


def _merge_base(git: Git, ref: str, head: str) -> str:
    if not head:
        raise SignoffError(f"Cannot compare with {ref}", "The current branch has no commit yet.")
    if not (commit := _commit(git, ref)):
        raise SignoffError(f"There is no branch, tag or commit {ref}", remedy="`git branch --all` lists the branches.")
    if not (base := git.line("merge-base", commit, head, accept=(0, 1))):
        raise SignoffError(f"Cannot compare with {ref}", "It shares no commit with the current branch.")
    return base


def _states(git: Git, folder: str) -> dict[str, str]:
    """The two letters of `git status` for each file, the tracked ones first."""
    # Looking into a submodule would run its own filters.
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
    states: dict[str, str] = {}
    for entry in nul_split(git.run("status", *options, "--", folder)):
        state, path = entry[:2], entry[3:].removesuffix("/")
        states[path] = "DA" if path in states else state  # removed from the index, and still on disk
    return states


def _label(state: str | None) -> str:
    if state is None:
        return "committed"
    if state == _UNTRACKED:
        return "untracked"
    if "U" in state or state in ("AA", "DD"):
        return "in conflict"
    return "not staged" if state[0] == " " else "staged" if state[1] == " " else "staged, and changed since"


def _with_own_index(git: Git, scratch: Path) -> Git:
    index, objects = (git.line("rev-parse", "--git-path", name) for name in ("index", "objects"))
    _copy_index(disk.followed(git.directory / index), scratch / "index")
    (scratch / "objects" / "info").mkdir(parents=True)
    (scratch / "objects" / "info" / "alternates").write_bytes(os.fsencode(git.directory / objects))
    settings = {"core.splitIndex": "false", "core.safecrlf": "false", "core.compression": "0", "core.fsync": "none"}
    return git.having(GIT_INDEX_FILE=scratch / "index", GIT_OBJECT_DIRECTORY=scratch / "objects").setting(settings)


def _copy_index(source: Path, target: Path) -> None:
    """With its time, by which git knows the files that may have changed in the same instant."""
    status = disk.status_of(source)
    try:
        content = disk.read(source, _LARGEST_INDEX)
    except disk.Unreadable as obstacle:
        raise SignoffError("The changes could not be read", f"git's index is {obstacle}.") from obstacle
    if content and status:  # or nothing was ever added
        target.write_bytes(content.data)
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _add(git: Git, states: Mapping[str, str]) -> dict[str, FileDiff]:
    """Makes the index match the files. Returns a row for each file that it leaves out."""
    gone: list[str] = []
    added: list[str] = []
    left_out: dict[str, FileDiff] = {}
    room = MOST_BYTES
    for path, state in states.items():
        if state[1] == " ":
            continue
        status = disk.status_of(git.directory / path)
        if status is None or state[1] == "D":
            gone.append(path)
        elif why := _obstacle(git.directory / path, status, state, room if len(added) < MOST_FILES else -1):
            is_new = state == _UNTRACKED or state[0] == "A"
            left_out[path] = FileDiff(path, ChangeKind.CREATE if is_new else ChangeKind.EDIT, note=why)
        else:
            added.append(path)
            room -= status.st_size
    git.run("update-index", "-z", "--force-remove", "--stdin", feed=nul_joined(gone))
    git.run("update-index", "-z", "--add", "--remove", "--replace", "--stdin", feed=nul_joined(added))
    return left_out


def _obstacle(path: Path, status: os.stat_result, state: str, room: int) -> str:
    if stat.S_ISDIR(status.st_mode):
        return "" if state[1] == "M" else "another repository"
    if not (stat.S_ISLNK(status.st_mode) or (stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK))):
        return "it cannot be read"
    if status.st_size > disk.FILE_LIMIT:
        return f"too large to compare, {disk.size_text(status.st_size)}"
    return TOO_MANY if status.st_size > room else ""


def _changed(git: Git, base: str, folder: str) -> list[Pair]:
    options = ("--cached", "--raw", "-z", "--find-renames", "--no-ext-diff", "--no-textconv")
    return raw_pairs(git.run("diff-index", *options, "--ignore-submodules=dirty", base, "--", folder))


def _filters(git: Git, paths: Sequence[str]) -> dict[str, str]:
    """For each file that a commit would pass through a program, such as LFS, a warning that we did not."""
    words = nul_split(git.run("check-attr", "-z", "--stdin", "filter", feed=nul_joined(paths)))
    named = zip(words[::3], words[2::3], strict=True)
    return {path: f"shown without its filter {name}" for path, name in named if name not in ("unspecified", "unset")}
