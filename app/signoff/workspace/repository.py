"""What can be learned of the user's repository by reading a few small files, without running git."""

import os
from pathlib import Path

from signoff.boundary.copies import sandbox_of, top_of
from signoff.workspace import disk


def small_text(path: Path) -> str:
    """Empty if it is missing or unreadable, which is also how git takes these files."""
    try:
        content = disk.read(disk.followed(path), disk.MEGABYTE)
    except disk.Unreadable:
        return ""
    return os.fsdecode(content.data) if content else ""


def root_of(directory: Path) -> Path | None:
    """The search never leaves a sandbox's copy."""
    top = top_of(directory)
    folders = (folder for folder in (directory, *directory.parents) if top is None or folder.is_relative_to(top))
    return next((folder for folder in folders if os.path.exists(folder / ".git")), None)


def git_folder(root: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that points to it."""
    return _named(root, small_text(root / ".git").removeprefix("gitdir:").strip() or ".git")


def shared_git_folder(root: Path) -> Path:
    own = git_folder(root)
    return _named(own, small_text(own / "commondir").strip())


def _named(folder: Path, name: str) -> Path:
    """What a file in a sandbox's copy names can only be in that copy."""
    if sandbox := sandbox_of(folder):
        return disk.followed(disk.reached(folder, sandbox.to_copy(name)))
    return folder / name


def branch_of(directory: Path) -> str | None:
    """The start of the commit's id if no branch is checked out; None outside a repository."""
    root = root_of(directory)
    head = small_text(git_folder(root) / "HEAD").strip() if root else ""
    if head.startswith("ref:"):
        name = head.removeprefix("ref:").strip().removeprefix("refs/heads/")
        return None if name == ".invalid" else name  # a placeholder: the refs are in a reftable
    return head[:7] or None
