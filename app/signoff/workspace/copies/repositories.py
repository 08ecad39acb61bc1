"""Makes each repository in a copy look to git as the user's does: the top one, submodules and nested ones."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from signoff.core.failure import Failure, SignoffError
from signoff.core.text import count, listed
from signoff.core.value import replace
from signoff.workspace.copies import inside
from signoff.workspace.copies.own_git import make_git_folder
from signoff.workspace.copies.users_repository import commit_of, settings_of, with_users_config
from signoff.workspace.git import Git, nul_joined, nul_split
from signoff.workspace.repository import git_folder, shared_git_folder, small_text
from signoff.workspace.users_git import without_filters

_SUBMODULE = "160000"
_IN_PROGRESS = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_PLAIN_INDEX = {"core.splitIndex": "false", "core.untrackedCache": "false", "index.sparse": "false"}
_POINTER = b"version https://git-lfs.github.com/spec/"
_NAMED = 3


class Repositories:
    def __init__(
        self, users: Git, home: Path, root: Path, environment: Mapping[str, str], *, is_worktree: bool
    ) -> None:
        """The top of a worktree has its `.git` already."""
        self._users = users
        self._home = home
        self._root = root
        self._environment = environment
        self._is_worktree = self._has_top = is_worktree
        self.lacks: list[Failure] = []
        """What could not be had."""

    def begin(self) -> None:
        """The part of `attach` that needs no files, for whoever has time while they are written."""
        if not self._has_top:
            make_git_folder(self._users, self._home, "", self._root, None)
            self._has_top = True

    def attach(self, name: str = "", index: Path | None = None) -> None:
        """To the files of the user's present state, which are there. `index` is moved in, in place of the user's."""
        users, folder = self._users_at(name), self._root / name
        if name or not self._has_top:
            make_git_folder(users, self._home, name, folder, None)
        source, own = git_folder(users.directory), git_folder(folder)
        for path in (*source.glob("sharedindex.*"), *(source / file for file in ("index", *_IN_PROGRESS))):
            if path.is_file():
                shutil.copyfile(path, own / path.name)
        if index:
            shutil.move(index, own / "index")
        if any((source / folder).is_dir() for folder in ("rebase-merge", "rebase-apply")):
            why = "The copy has its files and its conflicts, but the rebase goes on only in your own folder."
            self.lacks.append(Failure(f"A rebase is in progress in {users.directory}", why))
        git = self._git_in(name)
        refresh = () if index else ("--refresh",)  # ours has the times of the new files already
        options = ("-q", "--unmerged", "--ignore-submodules", *refresh, "--force-write-index")
        git.run("update-index", *options, accept=(0, 1))
        self._finish(name, git)
        for submodule, _ in self._submodules(name, git):
            self.attach_nested(submodule)

    def attach_nested(self, name: str) -> None:
        folder = self._root / name
        if not inside.is_own_path(self._root, name) or folder.is_file() or os.path.lexists(folder / ".git"):
            return
        folder.mkdir(parents=True, exist_ok=True)
        try:
            self.attach(name)
        except SignoffError as error:
            if self._users.processes.is_cancelled:
                raise
            inside.remove(self._users.processes, folder / ".git")
            self.lacks.append(Failure(f"{name} has its files in the copy, but is no repository there", str(error)))

    def check_out(self, commit: str, name: str = "") -> None:
        """The user's own git writes the files, so that their filters and their sparse checkout apply."""
        users, folder = self._users_at(name), self._root / name
        folder.mkdir(parents=True, exist_ok=True)
        index = self._home / "checkout.index"
        index.unlink(missing_ok=True)
        git = users.at(folder).having(GIT_DIR=git_folder(users.directory), GIT_INDEX_FILE=index)
        git = git.setting({**_PLAIN_INDEX, "checkout.workers": "0", "lfs.skipDownloadErrors": "true"})
        if not self._is_worktree:  # a download would land in the user's repository
            git = git.having(GIT_ALLOW_PROTOCOL="none").setting({"lfs.url": "none://", "lfs.transfer.maxretries": "1"})
        git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
        if name or not self._is_worktree:
            make_git_folder(users, self._home, name, folder, commit)
        shutil.move(index, git_folder(folder) / "index")
        git = self._git_in(name)
        self._finish(name, git)
        for path, wanted in self._submodules(name, git):
            if commit_of(self._users_at(path), wanted):
                self.check_out(wanted, path)
            else:
                why = f"Your checkout of it lacks the commit {wanted[:7]}."
                self.lacks.append(Failure(f"The submodule {path} is empty in the copy", why, "Fetch it there."))

    def _users_at(self, name: str) -> Git:
        if not name:
            return self._users
        users = with_users_config(self._users.processes, self._users.directory / name, self._environment)
        return users.having(GIT_CEILING_DIRECTORIES=users.directory.parent)

    def _git_in(self, name: str) -> Git:
        """Only for a git folder that we have just made."""
        folder = self._root / name
        git = replace(self._users, directory=folder).at(folder).having(GIT_DIR=git_folder(folder))
        return without_filters(git).setting(_PLAIN_INDEX)

    def _submodules(self, name: str, git: Git) -> Iterator[tuple[str, str]]:
        """Those that the user has checked out, with their commits. The others are named."""
        listing = git.run("ls-files", "--stage", "-t", "-z")
        if _SUBMODULE.encode() + b" " not in listing:
            return
        for head, _, path in (row.partition("\t") for row in nul_split(listing) if row[2:8] == _SUBMODULE):
            path = f"{name}/{path}".lstrip("/")
            if (self._users.directory / path / ".git").exists():
                yield path, head.split()[2]
            elif head[0] != "S" and (self._users.directory / path).is_dir():
                if inside.is_own_path(self._root, path) and not (self._root / path).is_file():
                    (self._root / path).mkdir(parents=True, exist_ok=True)
                why, remedy = "It is not checked out in your project either.", "git submodule update --init gets it."
                self.lacks.append(Failure(f"The submodule {path} is empty in the copy", why, remedy))

    def _finish(self, name: str, git: Git) -> None:
        """Names the files that a filter could not give, and keeps git from committing what it cannot encrypt."""
        users, folder = self._users_at(name), self._root / name
        drivers = {key.split(".")[1] for key in settings_of(users, r"^filter\..*\.(clean|process)$")}
        if (
            not git.run("ls-files", "-z", "--", ":(glob)**/.gitattributes")
            and not small_text(shared_git_folder(folder) / "info/attributes").strip()
        ):
            return
        pointers = [
            path for path in _filtered(git, "lfs") if inside.read_plain(folder, path, len(_POINTER)) == _POINTER
        ]
        if pointers:
            what = f"Git LFS has no content here for {count(len(pointers), 'file')}"
            self.lacks.append(
                Failure(what, f"The copy has only pointers: {listed(pointers, _NAMED)}.", "git lfs pull gets them.")
            )
        if "git-crypt" not in drivers and (locked := _filtered(git, "git-crypt")):
            what = f"git-crypt is locked, so the copy has {count(len(locked), 'encrypted file')}"
            self.lacks.append(Failure(what, f"{listed(locked, _NAMED)}.", "Run git-crypt unlock, and start again."))
        if self._is_worktree and not name:
            return
        for driver in sorted(drivers - {"lfs"}):
            if files := _filtered(git, driver):
                git.run("update-index", "--assume-unchanged", "-z", "--stdin", feed=nul_joined(files), accept=(0, 128))
                why = f"So git there passes over {listed(files, _NAMED)}. Changes to them are still applied."
                self.lacks.append(Failure(f"The filter {driver} and its keys stay outside the copy", why))


def _filtered(git: Git, driver: str) -> list[str]:
    return nul_split(git.run("ls-files", "-z", "--", f":(attr:filter={driver})", accept=(0, 128)))
