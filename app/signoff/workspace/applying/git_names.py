"""The paths that no apply may write: those in a git folder, however a file system lets one spell it."""

import re
from pathlib import Path

from signoff.workspace import disk
from signoff.workspace.repository import git_folder, shared_git_folder

# HFS+ ignores these in a name.
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
# NTFS and FAT drop dots and spaces at the end, and know a short name. NTFS also has streams.
_GIT = re.compile(r"(?:^|[/\\])(?:\.git|git~1)[. ]*(?:[/\\:]|\Z)", re.IGNORECASE)


class GitNames:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders = {disk.followed(git_folder(root)), disk.followed(shared_git_folder(root))}

    def __contains__(self, name: str) -> bool:
        # The project itself may lie in a git folder, as a worktree inside a bare repository does.
        within = (folder for folder in self._folders if not self._root.is_relative_to(folder))
        return bool(_GIT.search(_INVISIBLE.sub("", name))) or any(map((self._root / name).is_relative_to, within))
