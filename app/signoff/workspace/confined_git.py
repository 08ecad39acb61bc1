"""How git is started on a sandbox's copy: confined, and with no config or hook that lies in the copy."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from signoff.boundary.copies import top_of
from signoff.boundary.programs import ConfinedRun
from signoff.core.value import Value
from signoff.workspace import disk
from signoff.workspace.repository import git_folder, root_of, small_text

_FILE_SETTINGS = ("core.excludesfile", "core.attributesfile")
_DEEPEST_ALTERNATE = 5  # git's own limit


class GitStart(Value):
    command: list[str]
    """Up to git's own arguments."""
    directory: Path
    variables: Mapping[str, str]
    settings: Mapping[str, str]


def confined(start: GitStart, top: str) -> GitStart:
    """With a git folder of ours it may change the copy. With one of the copy's own, or none, it only reads."""
    variables = dict(start.variables)
    given = variables.get("GIT_DIR", "")
    is_ours = bool(given) and not (top_of(given) or Path(given).is_relative_to(disk.NOWHERE))
    run = ConfinedRun(top, top, is_writable=is_ours)
    if is_ours:
        variables["GIT_DIR"] = run.lend(given, is_writable=True)
        for folder in _alternates(Path(given, "objects")):
            run.show(str(folder))
    else:
        root = root_of(start.directory) or Path(top)
        variables = {"GIT_WORK_TREE": str(root)} | variables | run.without_config(given or str(git_folder(root)))
    if index := variables.get("GIT_INDEX_FILE"):
        variables["GIT_INDEX_FILE"] = f"{run.lend(os.path.dirname(index), is_writable=True)}/{Path(index).name}"
    if objects := variables.get("GIT_OBJECT_DIRECTORY"):
        variables["GIT_OBJECT_DIRECTORY"] = run.lend(objects, is_writable=True)
    settings = {
        key: run.lend(value, is_writable=False) if _names_a_file(key, value) else value
        for key, value in start.settings.items()
    }
    return GitStart(run.command(start.command[0], str(start.directory)), Path("/"), variables, settings)


def _names_a_file(key: str, value: str) -> bool:
    return key.lower() in _FILE_SETTINGS and os.path.isabs(value) and os.path.isfile(value)


def _alternates(objects: Path, depth: int = 0) -> Iterator[Path]:
    """The object folders that one of ours borrows from."""
    for line in small_text(objects / "info" / "alternates").splitlines() if depth < _DEEPEST_ALTERNATE else ():
        if line and not line.startswith("#"):
            yield (folder := Path(os.path.normpath(objects / line)))
            yield from _alternates(folder, depth + 1)
