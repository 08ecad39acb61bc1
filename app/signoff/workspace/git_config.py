"""Where the user's own git takes its config and hooks from. Blocking: call it in a thread."""

import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from signoff.core.failure import FailureKind, SignoffError
from signoff.processes.process_group import ProcessGroup
from signoff.workspace.git import Git, nul_split
from signoff.workspace.repository import git_folder, root_of, shared_git_folder

_MOST_FILES = 100
_TIMEOUT = 10


def config_and_hooks(directory: Path, environment: Mapping[str, str], home: Path) -> list[Path]:
    """With every hooks folder that any level names, and every include, whether or not it is in force just now."""
    root = root_of(directory)
    own = [git_folder(root), shared_git_folder(root)] if root else []
    variables = tuple(sorted(item for item in environment.items() if item[0].startswith("GIT_CONFIG_")))
    system, settings = _outside_repositories(variables)
    files = [
        *system,
        home / ".gitconfig",
        Path(environment.get("XDG_CONFIG_HOME") or home / ".config", "git/config"),
        *(Path(value) for name, value in variables if name in ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM") and value),
        *(folder / name for folder in own for name in ("config", "config.worktree")),
    ]
    hooks = [folder / "hooks" for folder in own]
    pending, seen = [directory / file for file in files], set[Path]()

    def note(key: str, value: str, source: Path) -> None:
        path = home / value[2:] if value.startswith("~/") else Path(os.path.expanduser(value))
        if key != "core.hookspath":
            pending.append(source / path)
        elif value:
            hooks.append((root or directory) / path)
            if path.name == "_":  # husky's hooks run the scripts of the same names one folder up
                hooks.append(hooks[-1].parent)

    for key, value in settings:
        note(key, value, directory)
    while pending and len(seen) < _MOST_FILES:
        if (file := pending.pop(0)) not in seen:
            seen.add(file)
            for key, value in _settings_in(file):
                note(key, value, file.parent)
    return [path for path in (*seen, *hooks) if str(path) != os.devnull]


def _settings_in(file: Path) -> tuple[tuple[str, str], ...]:
    try:
        stat = file.stat()
    except OSError:
        return ()  # git skips it too
    return _read(file, (stat.st_ino, stat.st_size, stat.st_ctime_ns)) if file.is_file() else ()


@lru_cache(maxsize=4 * _MOST_FILES)
def _read(file: Path, version: object) -> tuple[tuple[str, str], ...]:
    """`version` is only the cache's key. Of a file with a syntax error, git lists what comes before that."""
    return tuple(_wanted(_ask_git({}, "--file", str(file))))


@lru_cache(maxsize=8)
def _outside_repositories(variables: tuple[tuple[str, str], ...]) -> tuple[list[Path], list[tuple[str, str]]]:
    """The system's files, whose place depends on the build, and the settings that variables make."""
    words = _ask_git({"GIT_CONFIG_NOSYSTEM": "0", **dict(variables)}, "--show-origin")
    origins, entries = words[::2], words[1::2]
    files = {Path(origin.removeprefix("file:")) for origin in origins if origin.startswith("file:")}
    given = [entry for origin, entry in zip(origins, entries, strict=True) if not origin.startswith("file:")]
    return list(files), list(_wanted(given))


def _wanted(entries: list[str]) -> Iterator[tuple[str, str]]:
    for entry in entries:
        key, _, value = entry.partition("\n")
        if key in ("core.hookspath", "include.path") or (key.startswith("includeif.") and key.endswith(".path")):
            yield key, value


def _ask_git(variables: Mapping[str, str], *options: str) -> list[str]:
    processes = ProcessGroup()
    try:
        git = Git(processes, Path("/"), variables, seconds=_TIMEOUT)
        return nul_split(git.run("config", "--list", "-z", "--no-includes", *options, accept=(0, 128)))
    except SignoffError as error:
        if error.failure.kind is FailureKind.NOT_INSTALLED:
            return []  # with no git, no hook runs
        raise
    finally:
        processes.release()
