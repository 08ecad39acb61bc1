"""What the repositories in a folder track, as their indexes say."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from signoff.workspace import disk
from signoff.workspace.copies import inside
from signoff.workspace.git import Git, nul_split
from signoff.workspace.repository import git_folder, shared_git_folder, small_text

_INDEX_LIMIT = 500 * disk.MEGABYTE


class Tracked:
    def __init__(self, git: Git, root: Path, *, is_trusted: bool) -> None:
        """Where the folder is not trusted, git sees a copy of each index, and nothing else of its `.git`."""
        self._git = git
        self._root = root
        self._is_trusted = is_trusted

    def version(self, repositories: Iterable[str]) -> list[object]:
        """Differs once an index has changed."""
        own = [
            git_folder(self._root / path) if self._is_trusted else self._root / path / ".git" for path in repositories
        ]
        return [disk.stamp_of(disk.status_of(folder / "index")) for folder in own]

    def names(self, repositories: Iterable[str]) -> list[str]:
        return [path + name for path in repositories for name in self._listed(path)]

    def outside_sparse_checkout(self, repositories: Iterable[str]) -> set[str]:
        return {path + row[2:] for path in repositories for row in self._listed(path, "-t") if row[0] == "S"}

    def trees(self) -> list[str]:
        """Those of the top repository's last commit. A snapshot has most of them, and git is slow to write each."""
        if not any(self.object_folders([""])):
            return []
        git = self._git.having(GIT_DIR=git_folder(self._root), GIT_ALLOW_PROTOCOL="none", GIT_NO_LAZY_FETCH="1")
        rows = git.run("ls-tree", "-r", "-d", "-z", "HEAD", accept=(0, 1, 128)).split(b"\0")
        return [row[12:52].decode() for row in rows if row.startswith(b"040000")]

    def repositories_among(self, paths: Iterable[str]) -> list[str]:
        return [f"{path}/" for path in paths if self._is_trusted and os.path.lexists(f"{self._root}/{path}/.git")]

    def object_folders(self, repositories: Iterable[str]) -> Iterator[Path]:
        """Those whose objects are named as the store's are."""
        for shared in (shared_git_folder(self._root / path) for path in repositories):
            if (shared / "objects").is_dir() and "objectformat" not in small_text(shared / "config").lower():
                yield disk.followed(shared / "objects")

    def _listed(self, path: str, *options: str) -> list[str]:
        # 128: a broken repository, which tracks nothing and is not ours to report.
        if self._is_trusted:
            git = self._git.at(self._root / path).having(GIT_DIR=git_folder(self._root / path))
            return nul_split(git.run("ls-files", "-z", *options, accept=(0, 128)))
        with tempfile.NamedTemporaryFile(prefix="signoff-index-") as index:
            index.write(inside.read_plain(self._root, f"{path}.git/index", _INDEX_LIMIT))
            index.flush()
            return nul_split(
                self._git.having(GIT_INDEX_FILE=index.name).run("ls-files", "-z", *options, accept=(0, 128))
            )
