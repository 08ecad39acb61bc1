"""The description of one agent, and where its program and config are on this machine."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from signoff.agents.hosts import OTHER_HOSTS, AgentHosts
from signoff.core.asking import AskingGap
from signoff.core.value import Value, field
from signoff.sandbox.needs import Needs

# Go's linker puts a build id within this many bytes of a program's start: as an ELF note, or as text on macOS.
_GO_HEAD = 32 * 1024
_GO_MARKS = (b"\x04\x00\x00\x00Go\x00\x00", b'\xff Go build ID: "')


class Package(Value):
    """The release that we tested, and what it runs on."""

    runtime: Literal["node", "python"]
    name: str
    version: str
    needs: tuple[int, ...]
    """The oldest version of the runtime that will do."""
    native_modules: tuple[str, ...] = ()
    """Its dependencies that have an install script."""
    companions: tuple[str, ...] = ()
    """Packages whose programs it runs, each with its version."""

    def __str__(self) -> str:
        return f"{self.name}{'@' if self.runtime == 'node' else '=='}{self.version}"

    def program(self, folder: Path, name: str) -> Path:
        return folder / ("node_modules/.bin" if self.runtime == "node" else "bin") / name


class ProjectConfig(Value):
    """A file or folder of a project's from which an agent takes hooks, plugins, MCP commands or permissions."""

    path: str
    reach: Literal["folder", "repository", "disk"]
    """How far up from the session's folder the agent looks for it."""
    inert: tuple[str, ...] = ()
    """What in that folder is only instructions, or state."""
    variables: str = ""
    """For a file of variables: it counts only if it sets one that this expression matches."""


class AgentSpec(Value):
    name: str
    """What `--agent` takes."""
    title: str
    """What the user is shown."""
    protocol: Literal["opencode", "acp"]
    command: tuple[str, ...]
    """Its program is looked for on PATH, and then in our own copy of `package`."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """Added to the user's."""
    package: Package | None = None
    """What `signoff install` installs."""
    has_namesakes: bool = False
    """A well-known tool, written in Go, has a program of the same name. So our own copy comes ahead of PATH."""
    asking_mode: str | None = None
    """The agent's id for the mode in which it asks before each edit and command."""
    planning_mode: str | None = None
    """Its id for the mode that goes with our mode `plan`."""
    always_asks: bool = False
    """It has no such modes, and needs none."""
    asking_gap: AskingGap | None = None
    """What it does unasked even so."""
    trusts_mcp_hints: bool = False
    """It does not ask about an MCP tool that calls itself harmless, so signoff carries even the servers on HTTP."""
    mishandles_mcp_probe: bool = False
    """It loses a server that is slow to answer its probe for the newest protocol, so signoff answers that itself."""
    login: tuple[str, ...] = ()
    """The command that /login runs in the shell."""
    project_config: tuple[ProjectConfig, ...] = ()
    """A folder that has any of these must be trusted before the agent starts, and edits to them need a card."""
    user_config: tuple[str, ...] = ()
    """Files and folders of the user's own, under `~` or under the `$VARIABLE` that moves them."""
    protected: tuple[str, ...] = ()
    """Further paths, from the config file."""
    trusting: Mapping[str, str] = field(default_factory=dict)
    """Variables that tell the agent to trust its folder. The user's own values win."""
    telltale_mode: str | None = None
    """A mode that only this agent has, by which it is known under another name."""
    changes_mode_at_once: bool = False
    """Otherwise a change to or from its planning mode may count only from its next turn."""
    is_named: bool = True
    """Otherwise `title` only stands in until the agent has said what it is called."""
    url: str | None = None
    """Of a server that the user runs."""
    sandbox: Needs = Needs()
    hosts: AgentHosts = OTHER_HOSTS
    """What it needs to reach from a sandbox."""


def is_server_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False


def user_config_paths(listed: Iterable[str], environment: Mapping[str, str], home: Path) -> Iterator[Path]:
    """Where entries of `user_config` are. A path is relative if the variable that moves it is."""
    for entry in listed:
        start, _, rest = entry.partition("/")
        if base := str(home) if start == "~" else environment.get(start.removeprefix("$")):
            yield Path(base, rest)
            if base.startswith("~/"):  # some agents expand this themselves
                yield home / base[2:] / rest


def copy_folder(spec: AgentSpec, data: Path) -> Path:
    """Where `signoff install` puts the agent."""
    return data / "agents" / spec.name


def locate(spec: AgentSpec, environment: Mapping[str, str], data: Path) -> Path | None:
    """The agent's program, on PATH or in our own copy."""
    if not spec.command:
        return None
    name, path = os.path.expanduser(spec.command[0]), {**environment, **spec.environment}.get("PATH", os.defpath)
    ours = shutil.which(spec.package.program(copy_folder(spec, data), name)) if spec.package else None
    if spec.has_namesakes and not os.path.dirname(name):
        on_path = filter(None, (shutil.which(name, path=folder) for folder in path.split(os.pathsep)))
        found = ours or next((program for program in on_path if not _is_written_in_go(program)), None)
    else:
        found = shutil.which(name, path=path) or ours
    return Path(found).absolute() if found else None


def _is_written_in_go(program: str) -> bool:
    """Told without running it, because nobody knows what another tool would make of our arguments."""
    try:
        with open(program, "rb") as file:
            head = file.read(_GO_HEAD)
    except OSError:
        return False  # a program need not be readable to run
    return any(mark in head for mark in _GO_MARKS)


def beside(program: Path, name: str) -> str:
    """The command for a program that comes with this one. In our own copy neither is on PATH."""
    return (program.is_absolute() and shutil.which(str(program.with_name(name)))) or name


def login_command(spec: AgentSpec, environment: Mapping[str, str], data: Path) -> tuple[str, ...] | None:
    """What to run in the shell pane to log in."""
    program = locate(spec, environment, data)
    if spec.login and program and spec.package and spec.package.companions:
        return (beside(program, spec.login[0]), *spec.login[1:])
    if not (spec.login and spec.command) or spec.login[0] not in (spec.command[0], os.path.basename(spec.command[0])):
        return spec.login or None
    return (str(program), *spec.login[1:]) if program else None
