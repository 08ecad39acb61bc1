"""Gives a session a git worktree and a branch of its own, and removes them only if no work would be lost."""

import itertools
import os
import re
import zlib
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.text import count
from signoff.core.value import Value
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.workspace import disk
from signoff.workspace.git import Git, nul_split
from signoff.workspace.repository import git_folder, root_of, shared_git_folder, small_text
from signoff.workspace.users_git import without_filters

_BRANCHES = "refs/heads/"
# Ignored folders that a tool makes again. Any other ignored file, such as an `.env`, may be work.
_CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".venv", "node_modules"}
)


class Worktree(Value):
    directory: Path
    """Where the session works: in the new checkout, the place of the project's folder."""
    branch: str


def branch_of(directory: Path) -> str | None:
    """The start of the commit's id if no branch is checked out; None outside a repository."""
    root = root_of(directory)
    head = small_text(git_folder(root) / "HEAD").strip() if root else ""
    if head.startswith("ref:"):
        name = head.removeprefix("ref:").strip().removeprefix(_BRANCHES)
        return None if name == ".invalid" else name  # a placeholder: the refs are in a reftable
    return head[:7] or None


async def create_worktree(project: Path, data: Path, name: str) -> Worktree:
    """Starts from the project's last commit. A number is added to a name that is taken."""
    try:
        return await in_thread(lambda processes: _create(processes, disk.followed(project), data, name))
    except SignoffError as error:
        raise SignoffError(
            "Could not create a worktree", error.failure.why, error.failure.remedy or "Start without a worktree."
        ) from error
    except OSError as error:
        raise SignoffError("Could not create a worktree", str(error), f"Check that {data} can be written.") from error


async def remove_if_unused(project: Path, directory: Path, branch: str) -> str | None:
    """Removes the worktree and its branch, or says why they were kept."""
    try:
        return await in_thread(lambda processes: _remove(processes, project, directory, branch))
    except SignoffError as error:
        return f"{error.failure.what}: {error.failure.why}"
    except OSError as error:
        return str(error)


async def reconnect(project: Path, directory: Path) -> None:
    """After the project has moved: its worktree at `directory` still points to the old place."""

    def repair(processes: ProcessGroup) -> None:
        root, checkout = root_of(project), root_of(directory)
        entries = shared_git_folder(root).glob("worktrees/*/gitdir") if root else ()
        if not checkout or checkout / ".git" not in (Path(small_text(entry).strip()).resolve() for entry in entries):
            raise SignoffError(f"{directory} is not a worktree of {project}", remedy="Name the project that it is of.")
        Git(processes, project).run("worktree", "repair")

    directory = disk.followed(directory)
    await in_thread(repair)


def _create(processes: ProcessGroup, project: Path, data: Path, name: str) -> Worktree:
    if (root := root_of(project)) is None:
        raise SignoffError("", f"{project} is not in a git repository.", "Run `git init` and commit, or do without.")
    git = Git(processes, root)
    if not git.line("rev-parse", "--quiet", "--verify", "HEAD", accept=(0, 1)):
        raise SignoffError("", "The repository has no commit yet.", "Commit first, or start without a worktree.")
    home = data.absolute() / "worktrees" / f"{root.name}-{zlib.crc32(os.fsencode(root)):08x}"
    for folder in (data, home):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    taken = git.line("for-each-ref", "--format=%(refname)", _BRANCHES).split("\n")
    prefix = "signoff-" if f"{_BRANCHES}signoff" in taken else "signoff/"
    stem = re.sub(r"\W+", "-", name.lower())[:40].strip("-") or "session"
    for slug in itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2))):
        if _BRANCHES + prefix + slug not in taken and _claim(home / slug):
            break
    try:
        without_filters(git).run("worktree", "add", "--quiet", "-b", prefix + slug, str(home / slug), "HEAD")
    except SignoffError:
        disk.remove_empty_folders(home / slug, home)
        raise
    directory = home / slug / project.relative_to(root)
    directory.mkdir(parents=True, exist_ok=True)
    return Worktree(directory, prefix + slug)


def _claim(folder: Path) -> bool:
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True


def _remove(processes: ProcessGroup, project: Path, directory: Path, branch: str) -> str | None:
    root = root_of(directory) if directory.is_dir() else None
    if root is None or not (root / ".git").is_file():
        return f"{directory} is no longer a worktree"
    inside = without_filters(Git(processes, root))
    # Looking into a submodule would run its own filters. git refuses to remove a worktree that has one.
    listing = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
    entries = nul_split(inside.run("status", *listing, "--ignore-submodules=dirty"))
    if changed := [entry for entry in entries if not entry.startswith("!!")]:
        return f"it has uncommitted changes in {count(len(changed), 'file')}"
    if ignored := [entry[3:] for entry in entries if _CACHES.isdisjoint(entry[3:].split("/"))]:
        return f"it holds ignored files, such as {ignored[0]}"
    if any(entry[0] != "H" for entry in nul_split(inside.run("ls-files", "-z", "-v")) if (root / entry[2:]).exists()):
        return "git was told not to look at some of its files"
    elsewhere = ("--not", f"--exclude={branch}", "--branches")
    if unmerged := int(inside.line("rev-list", "--count", "HEAD", _BRANCHES + branch, *elsewhere, "--")):
        return f"it has {count(unmerged, 'commit')} that no other branch has"
    outside = Git(processes, project, settings=inside.settings)
    outside.run("worktree", "remove", str(root))
    outside.run("branch", "--quiet", "-D", "--", branch, accept=(0, 1))  # 1: it is checked out somewhere else
    return None
