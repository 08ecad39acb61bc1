"""Gives a folder a git folder of its own, with the history of one of the user's repositories and none of its powers.

It borrows the user's objects. It has no remote, hook or credential, and only the settings that say how files are read.
"""

import os
import shutil
import zlib
from pathlib import Path

from signoff.core.value import Value
from signoff.workspace import disk
from signoff.workspace.copies.blobs import quoted
from signoff.workspace.copies.users_repository import settings_of
from signoff.workspace.git import Git
from signoff.workspace.repository import git_folder, shared_git_folder, small_text

_CARRIED = (
    r"^(user\.(name|email)|core\.(autocrlf|eol|safecrlf|filemode|symlinks|ignorecase|precomposeunicode|sparsecheckout"
    r"|sparsecheckoutcone)|status\.showuntrackedfiles|submodule\..*\.(active|ignore)|filter\.lfs\.clean)$"
)
_LFS = {"clean": "git-lfs clean -- %f", "smudge": "git-lfs smudge -- %f", "process": "git-lfs filter-process"}
_NOBODY = {"user.name": "signoff", "user.email": "signoff@localhost"}
_DEEPEST_ALTERNATES = 6  # as in git


class Mount(Value):
    source: Path
    target: Path


def history_mounts(home: Path) -> list[Mount]:
    """What a sandbox must bind, read-only, for git to work in this copy and in the one aside. No git is run.

    Outside the sandbox, each target in `home` is a link. Inside, nothing else of `home` may be there.
    """
    mounts = []
    for link in sorted(home.glob("history/*/objects")):
        objects = disk.followed(link)
        mounts += [Mount(objects, link), Mount(objects.parent / "lfs" / "objects", link.parent / "lfs" / "objects")]
    return [mount for mount in mounts if mount.source.is_dir()]


def link_history(home: Path, name: str, source_root: Path) -> list[Path]:
    """The object folders of the repository at `source_root`, by paths that the project's own does not hide."""
    folders, links = [disk.followed(shared_git_folder(source_root) / "objects")], []
    for number, folder in enumerate(folders):
        lines = small_text(folder / "info" / "alternates").splitlines() if number < _DEEPEST_ALTERNATES else []
        folders += (disk.followed(folder / line) for line in lines if line and not line.startswith("#"))
        link = home / "history" / f"{zlib.crc32(os.fsencode(name)):08x}-{number}" / "objects"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(folder)
        links.append(link)
    return links


def make_git_folder(users: Git, home: Path, name: str, folder: Path, commit: str | None) -> None:
    """`name` is the repository's path in the project. With no `commit`, it is on the user's branch."""
    source, own = users.directory, folder / ".git"
    git = Git(users.processes, folder).having(GIT_DIR=own)
    git.run("init", "--quiet", "--template=", f"--object-format={users.line('rev-parse', '--show-object-format')}")
    links = link_history(home, name, source)
    disk.write(own / "objects/info/alternates", os.fsencode("".join(quoted(link) + "\n" for link in links)), None)
    refs = users.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")
    (own / "packed-refs").write_bytes(refs)
    branch = users.line("symbolic-ref", "--quiet", "HEAD", accept=(0, 1))
    if branch:
        git.run("symbolic-ref", "HEAD", branch)
    if commit or not branch:
        git.run(
            "update-ref",
            *([] if branch and not name else ["--no-deref"]),
            "HEAD",
            commit or users.line("rev-parse", "HEAD"),
        )
    settings = _NOBODY | settings_of(users, _CARRIED) | {"core.bare": "false"}
    if "filter.lfs.clean" in settings:
        settings |= {f"filter.lfs.{key}": command for key, command in _LFS.items()}
    for key, value in settings.items():
        git.run("config", "--", key, value)
    (own / "info").mkdir(exist_ok=True)
    shared = shared_git_folder(source)
    for file, users_file in (("exclude", "core.excludesfile"), ("attributes", "core.attributesfile")):
        texts = small_text(source / users.settings[users_file]), small_text(shared / "info" / file)
        (own / "info" / file).write_bytes(os.fsencode("\n".join(texts)))
    for folder_of, file in ((shared, "shallow"), (git_folder(source), "info/sparse-checkout")):
        if (folder_of / file).is_file():
            shutil.copyfile(folder_of / file, own / file)
