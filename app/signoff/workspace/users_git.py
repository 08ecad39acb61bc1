"""A git for the user's repository that sees its files as the user's own git does, and runs no program of theirs."""

import os
from collections.abc import Mapping
from pathlib import Path

from signoff.boundary.copies import sandbox_of
from signoff.core.failure import SignoffError
from signoff.processes.process_group import ProcessGroup
from signoff.workspace import disk
from signoff.workspace.git import Git, nul_split
from signoff.workspace.repository import git_folder, root_of

_CONFIG_PLACES = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
# A partial clone would fetch what it lacks, by a command that its config can name.
_NO_FETCH = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}


def users_git(processes: ProcessGroup, directory: Path, environment: Mapping[str, str]) -> Git:
    """It runs at the top of the repository that holds `directory`, and takes paths literally."""
    if (root := root_of(directory)) is None:
        raise SignoffError(
            f"{disk.shown(directory)} is not in a git repository", "So there is no commit to compare it with."
        )
    git = Git(processes, root).having(GIT_DIR=git_folder(root), GIT_WORK_TREE=root, GIT_LITERAL_PATHSPECS="1")
    git = git.having(**_NO_FETCH)
    if sandbox := sandbox_of(root):  # the copy's config is never read, so the project's stands for it
        return git.setting(conversions_and_ignores(_in_project(processes, Path(sandbox.project)), environment))
    return without_filters(git).setting(conversions_and_ignores(git, environment))


def _in_project(processes: ProcessGroup, project: Path) -> Git:
    return Git(processes, Path("/")).having(GIT_DIR=git_folder(project))


def without_filters(git: Git) -> Git:
    keys = nul_split(git.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", accept=(0, 1)))
    if odd := [key for key in keys if "=" in key]:
        raise SignoffError("git was not run", f"The repository's setting {odd[0]} cannot be switched off.")
    return git.setting({key: "false" if key.endswith(".required") else "" for key in keys})


def conversions_and_ignores(git: Git, environment: Mapping[str, str]) -> dict[str, str]:
    """The few settings that decide which files differ, from whichever level of the user's config sets them."""
    places = {"GIT_CONFIG_NOSYSTEM": "0"} | {name: environment[name] for name in _CONFIG_PLACES if name in environment}
    home = environment.get("HOME") or os.path.expanduser("~")
    folder = Path(environment.get("XDG_CONFIG_HOME") or Path(home, ".config"), "git")
    settings = {"core.excludesfile": str(folder / "ignore"), "core.attributesfile": str(folder / "attributes")}
    query = ("config", "-z", "--show-origin", "--get-regexp", r"^core\.(autocrlf|eol|excludesfile|attributesfile)$")
    words = nul_split(git.having(**places).run(*query, accept=(0, 1)))
    for origin, entry in zip(words[::2], words[1::2], strict=True):
        key, has_value, value = entry.partition("\n")
        if origin.startswith("file:"):  # the others are our own
            settings[key] = home + value[1:] if value.startswith("~/") else value if has_value else "true"
    return settings
