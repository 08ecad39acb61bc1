"""What a reading command of git would do in one repository, beyond its arguments. It asks git itself."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from signoff.boundary.views import FileView
from signoff.core.value import Value
from signoff.policy.contents import listed_by_git

_SUBMODULE = "160000 "
_MOST_REPOSITORIES = 20
_FINDS_CONFIG = re.compile(r"HOME|XDG_CONFIG_HOME|GIT_CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM)")
# Each is matched against a key, a line end and the value.
_RUNS_A_PROGRAM = re.compile(
    r"(?:core\.pager|pager\.[^\n]+|core\.fsmonitor|log\.showsignature)(?:\n(?!(?:cat|false|no|off|0|)\Z)|\Z)"
    r"|(?:diff\.external|diff\.[^\n]+\.(?:command|textconv)|filter\.[^\n]+\.(?:clean|smudge|process)|hook\.[^\n]+)\n"
    r"|(?:format\.pretty|pretty\.[^\n]+)\n.*%[-+ ]?G|(?:branch|tag)\.sort\n.*signature|log\.diffmerges\nr"
    r"|extensions\.partialclone|remote\.[^\n]+\.promisor",  # a partial clone fetches what it lacks
    re.DOTALL,
)


class Repository(Value):
    top: str
    tracked: tuple[str, ...]
    """In the index or the last two commits, so with those just removed. Absolute, with those of its submodules."""


def quiet_repository(folder: str, environment: Mapping[str, str], view: FileView) -> Repository | None:
    """The one that git finds from `folder`. None if there is none, or if reading it would run a program that it names.

    The user's own config does not count: a pager or git-lfs that they have set up is a part of their git.
    """
    variables = {name: value for name, value in environment.items() if _FINDS_CONFIG.fullmatch(name)}
    start = Path(view.realpath(folder))
    top = next((each for each in map(str, (start, *start.parents)) if _may_be_repository(each, view)), None)
    if top is None:
        return None
    tracked: list[str] = []
    waiting = [top]
    for _ in range(_MOST_REPOSITORIES):
        current = waiting.pop()
        if not _is_quiet(current, variables, view):
            return None
        if (entries := listed_by_git(["ls-files", "-z", "--stage"], current, view, variables)) is None:
            return None
        if (committed := _committed(current, variables, view)) is None:
            return None
        tracked += [os.path.join(current, name) for name in committed]
        for entry in entries:
            tracked.append(path := os.path.join(current, entry.partition("\t")[2]))
            if entry.startswith(_SUBMODULE) and view.lexists(os.path.join(path, ".git")):
                waiting.append(path)
        if not waiting:
            return Repository(top, tuple(dict.fromkeys(tracked)))
    return None


def _committed(top: str, variables: Mapping[str, str], view: FileView) -> list[str] | None:
    """The files of HEAD, which `git diff --cached` compares, and of its parent, which `git show` does."""
    asked = ["rev-list", "-2", "--first-parent", "--ignore-missing", "HEAD", "--"]
    if (commits := listed_by_git(asked, top, view, variables, separator="\n")) is None:
        return None
    trees = [listed_by_git(["ls-tree", "-r", "-z", "--name-only", commit], top, view, variables) for commit in commits]
    return None if None in trees else [name for tree in trees for name in tree or ()]


def _may_be_repository(folder: str, view: FileView) -> bool:
    """A bare one is made of ordinary files, which an edit can write."""
    return view.lexists(os.path.join(folder, ".git")) or view.isfile(os.path.join(folder, "HEAD"))


def _is_quiet(top: str, variables: Mapping[str, str], view: FileView) -> bool:
    words = listed_by_git(["config", "--list", "-z", "--show-scope"], top, view, variables)
    # `git status` and `git diff` refresh the times in the index, and that runs this hook.
    asked = ["rev-parse", "--show-toplevel", "--git-path", "hooks/post-index-change"]
    places = listed_by_git(asked, top, view, variables, separator="\n")
    if words is None or places is None or len(places) != 2 or not view.lexists(os.path.join(top, ".git")):
        return False
    own = [setting for scope, setting in zip(words[::2], words[1::2], strict=False) if scope in ("local", "worktree")]
    has_hook = view.lexists(os.path.join(top, places[1]))
    return view.realpath(places[0]) == top and not has_hook and not any(map(_RUNS_A_PROGRAM.match, own))
