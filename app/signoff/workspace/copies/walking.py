"""Lists a folder's files, and asks git which are ignored. Only the folders that changed since the last time are read.

git's own listing would look into each `.git` that it meets and wait on a pipe named `.gitignore`, and it passes over
special files in silence. So git is shown only the names, and copies of the ignore rules in a scratch folder.
"""

import os
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from signoff.core.failure import SignoffError
from signoff.core.secret_files import is_secret_path
from signoff.workspace import disk, file_times
from signoff.workspace.copies import inside
from signoff.workspace.git import Git, nul_joined, nul_split

_LONGEST_PATH = 900
_MOST_FILES = 1_000_000


class Folder(NamedTuple):
    """Names are joined by slashes, which is many times quicker to store and to compare than lists."""

    inode: int = 0
    changed: int = 0
    """Zero if it may have changed again within the same tick of the clock."""
    rules: str | None = None
    """Its `.gitignore`."""
    files: str = ""
    folders: str = ""
    ignored_files: str = ""
    ignored_folders: str = ""
    is_repository: bool = False
    odd: Mapping[str, str] = {}
    """What git cannot hold, and why. The empty name stands for the folder itself."""


Folders = dict[str, Folder]
"""By their paths, each with a slash at its end. The top's is empty."""


def names(joined: str) -> list[str]:
    return joined.split("/") if joined else []


def ignored_paths(folders: Folders) -> list[str]:
    """A folder that is ignored whole is named, not entered."""
    lists = ((path, each.ignored_files, each.ignored_folders) for path, each in folders.items())
    return [
        path + name
        for path, files, subfolders in lists
        if files or subfolders
        for name in names(files) + names(subfolders)
    ]


class Walk:
    def __init__(
        self,
        git: Git,
        root: Path,
        outer_rules: str | None,
        held_out: Collection[str],
        tracked: Collection[str],
        *,
        withholds_secrets: bool,
    ) -> None:
        """With no `outer_rules`, no rule applies. Paths in `held_out` count as ignored, and `tracked` ones as not."""
        self.withheld: list[str] = []
        """The new files that count as ignored only because they are named like secrets."""
        self._withholds_secrets = withholds_secrets
        self._tracked = tracked
        self._git = git
        self._root = root
        self._outer_rules = outer_rules
        self._held_out = held_out
        self._started = file_times.now_ns()
        self._found: Folders = {}

    def run(self, known: Folders, *, have_rules_changed: bool) -> Folders:
        level, total = {"": have_rules_changed}, 0
        while level:
            fresh: Folders = {}
            for path, is_stale in level.items():
                old = known.get(path)
                if old and not is_stale and self._is_unchanged(path, old):
                    self._found[path] = old
                else:
                    fresh[path] = self._found[path] = self._read(path)
                    level[path] = is_stale or not old or old.rules != fresh[path].rules
                    total += fresh[path].files.count("/")
                if total > _MOST_FILES or self._git.processes.is_cancelled:
                    why = f"It holds over {_MOST_FILES:,} files."
                    raise SignoffError(f"{self._root} was not read", why, "List what is not needed in a .gitignore.")
            self._set_ignored_apart(fresh, {path: known[path] for path in fresh if not level[path]})
            level = {
                f"{path}{name}/": is_stale
                for path, is_stale in level.items()
                for name in names(self._found[path].folders)
            }
        return self._found

    def _is_unchanged(self, path: str, old: Folder) -> bool:
        status = disk.status_of(f"{self._root}/{path}")
        if status is None or (status.st_ino, status.st_ctime_ns) != (old.inode, old.changed):
            return False
        return old.rules is None or old.rules == self._rules_of(path)

    def _rules_of(self, path: str) -> str:
        return os.fsdecode(inside.read_plain(self._root, path + ".gitignore", disk.FILE_LIMIT))

    def _read(self, path: str) -> Folder:
        """With nothing yet set apart as ignored."""
        files, folders, odd, is_repository = [], [], {}, False
        try:
            with inside.opened_folder(self._root, path) as descriptor:
                status = os.fstat(descriptor)
                with os.scandir(descriptor) as entries:
                    for entry in entries:
                        name = entry.name
                        if name == ".git":
                            is_repository = True
                        elif name[0] == "." and _is_refused_by_git(name, entry.is_symlink()):
                            odd[name] = "git allows no such name"
                        elif entry.is_file(follow_symlinks=False) or entry.is_symlink():
                            files.append(name)
                        elif not entry.is_dir(follow_symlinks=False):
                            odd[name] = inside.SPECIAL
                        elif len(os.fsencode(path + name)) > _LONGEST_PATH:
                            odd[name] = "its path is too long"
                        else:
                            folders.append(name)
        except OSError as error:
            if not path:
                raise SignoffError(f"{self._root} cannot be read", f"{disk.cause_of(error)}.") from error
            return Folder(odd={} if inside.is_gone(error) else {"": inside.unreadable(error)})
        if odd.get(".gitattributes") == inside.SPECIAL:  # git would wait on it
            raise SignoffError(f"{self._root / path}/.gitattributes is {inside.SPECIAL}", remedy="Delete it.")
        changed = status.st_ctime_ns if file_times.is_before(status.st_ctime_ns, self._started) else 0
        rules = self._rules_of(path) if ".gitignore" in files else None
        listed = "/".join(sorted(files)), "/".join(sorted(folders))
        return Folder(status.st_ino, changed, rules, *listed, is_repository=is_repository, odd=odd)

    def _set_ignored_apart(self, fresh: Folders, earlier: Folders) -> None:
        """`earlier` has those of the folders whose rules are as they were, so that only new names need asking."""
        asked, ignored = list[str](), set(self._held_out)
        for path, folder in fresh.items():
            old = earlier.get(path, Folder())
            if (folder.files, folder.folders) == (old.files, old.folders):
                continue
            for now, seen, unseen, ending in (
                (folder.files, old.files, old.ignored_files, ""),
                (folder.folders, old.folders, old.ignored_folders, "/"),
            ):
                present = set(names(now))
                ignored.update(path + name for name in present.intersection(names(unseen)))
                asked += (path + name + ending for name in present.difference(names(seen), names(unseen)))
        untracked = [path for path in asked if path not in self._tracked]
        ignored.update(self._ignored_among(untracked, fresh))
        if self._withholds_secrets:
            self.withheld += (path for path in untracked if is_secret_path(path) and path not in ignored)
            ignored.update(self.withheld)
        for path in {name[: name.rfind("/") + 1] for name in ignored}.intersection(fresh):
            folder = fresh[path]
            files, ignored_files = _divided(path, folder.files, ignored)
            folders, ignored_folders = _divided(path, folder.folders, ignored)
            self._found[path] = folder._replace(
                files=files, folders=folders, ignored_files=ignored_files, ignored_folders=ignored_folders
            )

    def _ignored_among(self, paths: list[str], folders: Iterable[str]) -> list[str]:
        if not paths or self._outer_rules is None:
            return []
        with tempfile.TemporaryDirectory(prefix="signoff-rules-") as scratch:
            top, outer = Path(scratch, "top"), Path(scratch, "outer")
            top.mkdir()
            outer.write_bytes(os.fsencode(self._outer_rules))
            for path in {"", *(f"{above}/" for each in folders for above in inside.ancestors(each))}:
                if rules := self._found[path].rules:
                    disk.write(top / path / ".gitignore", os.fsencode(rules), None)
            git = self._git.at(top).setting({"core.excludesFile": str(outer)}).having(GIT_FLUSH="0")
            ignored = _check_ignore(git, paths)
            # To git, `build/` also matches `build/*`. It judges the folder itself only if there is one.
            doubtful = [path[:-1] for path in ignored if path.endswith("/")]
            for path in doubtful:
                (top / path).mkdir(parents=True, exist_ok=True)
            return [path for path in ignored if not path.endswith("/")] + _check_ignore(git, doubtful)


def _check_ignore(git: Git, paths: list[str]) -> list[str]:
    if not paths:
        return []
    feed = nul_joined("./" + path for path in paths)  # so that no name is taken for a pathspec's magic
    found = git.run("check-ignore", "--no-index", "-z", "--stdin", feed=feed, accept=(0, 1))
    return [path[2:] for path in nul_split(found)]


def _divided(path: str, joined: str, ignored: Collection[str]) -> tuple[str, str]:
    seen = (name for name in names(joined) if path + name not in ignored)
    return "/".join(seen), "/".join(name for name in names(joined) if path + name in ignored)


def _is_refused_by_git(name: str, is_link: bool) -> bool:
    return name.lower() == ".git" or (is_link and name.lower() == ".gitmodules")
