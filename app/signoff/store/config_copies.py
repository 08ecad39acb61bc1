"""The config of private copies: `[projects."FOLDER"]` and `[sandbox]`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from signoff.core.hosts import parse_pattern
from signoff.core.text import has_hidden, reveal
from signoff.core.value import Value
from signoff.store.config_table import Table

_HIGHEST_PORT = 65535


class ProjectEntry(Value):
    copy: tuple[str, ...] | None = None
    setup: str | None = None
    check: str | None = None


class ProjectCommand(Value):
    line: str
    """For the shell."""
    folder: Path
    """Where it runs: the user's folder that its entry names."""


class ProjectSettings(Value):
    """For one folder. Each key comes from the nearest entry that has it."""

    copy: tuple[str, ...] = ()
    """Paths or patterns, relative to `copy_folder`."""
    copy_folder: Path | None = None
    setup: ProjectCommand | None = None
    check: ProjectCommand | None = None


class SandboxConfig(Value):
    default: bool = False
    read: tuple[str, ...] = ()
    """As written: absolute, or under `~`. So is `write`."""
    write: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    """Each a name, `*.name` or an address, perhaps with `:PORT`."""
    ports: tuple[int, ...] = ()
    variables: tuple[str, ...] = ()
    """Names or patterns of those that go in although they may be secret."""


def in_home(path: str, home: Path) -> Path:
    """Where a folder of the config is, with its links followed."""
    return Path(os.path.realpath(home / path[2:] if path == "~" or path.startswith("~/") else path))


def settings_for(project: Path, entries: Mapping[str, ProjectEntry], home: Path) -> ProjectSettings:
    project = Path(os.path.realpath(project))
    placed = [(in_home(name, home), entry) for name, entry in entries.items()]
    covering = [(folder, entry) for folder, entry in placed if project.is_relative_to(folder)]
    covering.sort(key=lambda item: len(item[0].parts), reverse=True)
    copies = ((entry.copy, folder) for folder, entry in covering if entry.copy is not None)
    setups = (ProjectCommand(entry.setup, folder) for folder, entry in covering if entry.setup)
    checks = (ProjectCommand(entry.check, folder) for folder, entry in covering if entry.check)
    copy, copy_folder = next(copies, ((), None))
    return ProjectSettings(copy, copy_folder, next(setups, None), next(checks, None))


def read_projects(projects: Table) -> dict[str, ProjectEntry]:
    entries = {}
    for name in projects.values:
        if not _is_folder(name):
            fix = 'Name the project by its whole path, in quotes: [projects."~/shop"].'
            raise projects.error(name, f"“{reveal(name)}” is not the plain path of a folder.", fix)
        table = projects.table(name).only(ProjectEntry)
        copy = _copied(table) if "copy" in table.values else None
        entries[name] = ProjectEntry(copy, _command_line(table, "setup"), _command_line(table, "check"))
    return entries


def read_sandbox(table: Table) -> SandboxConfig:
    table.only(SandboxConfig)
    default = table.switch("default")
    read, write = _folders(table, "read"), _folders(table, "write")
    return SandboxConfig(default, read, write, _hosts(table), _ports(table), _variables(table))


def _is_folder(path: str) -> bool:
    return (path == "~" or path.startswith(("/", "~/"))) and not has_hidden(path) and "*" not in path


def _copied(table: Table) -> tuple[str, ...]:
    patterns = table.texts("copy")
    for pattern in patterns:
        parts = PurePosixPath(pattern).parts
        if not parts or pattern.startswith(("/", "~/")) or {"..", ".git"} & set(parts) or has_hidden(pattern):
            fix = 'Give a path from the project\'s folder down, such as ".env.test".'
            raise table.error("copy", f"“{reveal(pattern)}” is not a file of the project.", fix)
    return patterns


def _command_line(table: Table, name: str) -> str | None:
    line = table.text(name)
    if line and has_hidden(re.sub(r"[\n\t]", " ", line)):
        raise table.error(name, f"it holds an invisible character: {reveal(line)}", "Use plain spaces.")
    return line


def _folders(table: Table, name: str) -> tuple[str, ...]:
    paths = table.texts(name)
    for path in paths:
        if not _is_folder(path):
            fix = 'Give a whole path with no pattern or variable, such as "~/.pyenv" or "/opt/tools".'
            raise table.error(name, f"“{reveal(path)}” is not the plain path of a folder.", fix)
    return paths


def _hosts(table: Table) -> tuple[str, ...]:
    hosts = table.texts("hosts")
    for host in hosts:
        if not _is_host(host):
            fix = 'Give a name with no scheme or path: "example.org", "*.example.org" or "example.org:8443".'
            raise table.error("hosts", f"“{reveal(host)}” is not a host.", fix)
    return hosts


def _variables(table: Table) -> tuple[str, ...]:
    names = table.texts("variables")
    for name in names:
        if not re.fullmatch(r"\w+\*?", name):
            fix = 'Give a name, or its start and a star: "DATABASE_URL" or "AWS_*".'
            raise table.error("variables", f"“{reveal(name)}” is not the name of a variable.", fix)
    return names


def _is_host(text: str) -> bool:
    try:
        return parse_pattern(text).host != "*"
    except ValueError:
        return False


def _ports(table: Table) -> tuple[int, ...]:
    ports = table.get("ports", list, "a list of numbers: ports = [11434]") or []
    for number, port in enumerate(ports, 1):
        if not _is_port(port):
            fix = f"Give a number from 1 to {_HIGHEST_PORT}, without quotes."
            raise table.error("ports", f"item {number} is not a port.", fix)
    return tuple(dict.fromkeys(ports))


def _is_port(port: object) -> bool:
    return type(port) is int and 0 < port <= _HIGHEST_PORT
