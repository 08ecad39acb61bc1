"""What can be learned of the user's repository by reading a few small files, without running git."""

import os
from pathlib import Path

from signoff.workspace import disk


def small_text(path: Path) -> str:
    """Empty if it is missing or unreadable, which is also how git takes these files."""
    try:
        content = disk.read(disk.followed(path), disk.MEGABYTE)
    except disk.Unreadable:
        return ""
    return os.fsdecode(content.data) if content else ""


def root_of(directory: Path) -> Path | None:
    return next((folder for folder in (directory, *directory.parents) if os.path.exists(folder / ".git")), None)


def git_folder(root: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that points to it."""
    return root / (small_text(root / ".git").removeprefix("gitdir:").strip() or ".git")


def shared_git_folder(root: Path) -> Path:
    own = git_folder(root)
    return own / small_text(own / "commondir").strip()
