"""Reads files as the user had committed them. Only the named files are looked up, and no filter runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from signoff.workspace import disk
from signoff.workspace.copies import inside
from signoff.workspace.git import Git, nul_joined, nul_split
from signoff.workspace.git_diffs import Side
from signoff.workspace.git_trees import Trees
from signoff.workspace.repository import git_folder
from signoff.workspace.users_git import without_filters

_NAMES_AT_ONCE = 200


class Commit:
    """Of the repository at `folder`. Its paths start there."""

    def __init__(self, store: Git, folder: Path, name: str, cleanup: ExitStack) -> None:
        git = store.at(folder).having(GIT_DIR=git_folder(folder), GIT_LITERAL_PATHSPECS="1")
        self._git = git.having(GIT_ALLOW_PROTOCOL="none", GIT_NO_LAZY_FETCH="1")
        self._name = name
        self._trees = Trees(self._git, cleanup)

    def files(self, paths: Sequence[str]) -> dict[str, Side]:
        """If the commit was pruned, the present one stands in. A repository with no commit has no files."""
        for name in dict.fromkeys((self._name, "HEAD")) if self._name else ():
            found = {side.path: side for side in self._listed(name, paths)}
            if found or self._git.run("rev-parse", "--quiet", "--verify", f"{name}^{{tree}}", accept=(0, 1, 128)):
                self._name = name
                return found
        return {}

    def read(self, file: Side) -> bytes:
        """With git's own conversions, such as `working-tree-encoding`, if it has one."""
        if {"ident", "working-tree-encoding"}.isdisjoint(self._attributes(file.path)):
            return self.read_raw(file)
        return without_filters(self._git).run("cat-file", "--filters", f"--path={file.path}", file.blob)

    def read_raw(self, file: Side) -> bytes:
        return self._trees.to_compare(file.blob)

    def has_filter(self, path: str) -> bool:
        return "filter" in self._attributes(path)

    def is_untouched(self, path: str) -> bool:
        """By the times in the user's index, which need no filter."""
        return not without_filters(self._git).run("diff-index", "--name-only", self._name, "--", path)

    def _attributes(self, path: str) -> set[str]:
        # With no index, which is slow to read in a large project, git takes the attributes from the files alone.
        git = self._git.having(GIT_INDEX_FILE=Path(self._git.variables["GIT_DIR"], "no-index"))
        words = nul_split(git.run("check-attr", "--all", "-z", "--stdin", feed=nul_joined([path])))
        return {name for name, value in zip(words[1::3], words[2::3], strict=True) if value != "unset"}

    def _listed(self, commit: str, paths: Sequence[str]) -> Iterator[Side]:
        for start in range(0, len(paths), _NAMES_AT_ONCE):
            some = paths[start : start + _NAMES_AT_ONCE]
            for row in nul_split(self._git.run("ls-tree", "-z", commit, "--", *some, accept=(0, 1, 128))):
                head, path = row.split("\t", 1)
                mode, kind, blob = head.split()
                if kind == "blob":
                    yield Side(path, int(mode, 8), blob)


def by_repository(root: Path, paths: Iterable[str]) -> dict[str, list[str]]:
    """The paths under the folder of their nearest repository, which is "" or ends in a slash. Some have none."""
    found = defaultdict(list)
    for path in paths:
        folders = (*(f"{folder}/" for folder in inside.ancestors(path)), "")
        tops = (folder for folder in folders if disk.status_of(root / folder / ".git"))
        if (top := next(tops, None)) is not None:
            found[top].append(path)
    return found
