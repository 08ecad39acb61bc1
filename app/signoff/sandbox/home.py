"""The private home of one process tree: what is put in it at the start, and what is found there later. Blocking."""

import glob
import json
import os
import pwd
import re
import socket
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePath

from signoff.sandbox import beneath
from signoff.sandbox.bubblewrap import ids_inside
from signoff.sandbox.layout import Layout
from signoff.sandbox.mounts import Kind, Mounts
from signoff.sandbox.needs import Needs
from signoff.sandbox.quiet import NODE_PRELOAD, NODE_PRELOAD_PATH
from signoff.sandbox.toolchains import Toolchains
from signoff.sandbox.variables import holds_secret

# What `setup` downloads there, the agent and the check need later.
CACHES = """
    .cache .npm .cargo/registry .cargo/git go/pkg go/bin .m2/repository .gradle .nuget/packages .gem .bun/install/cache
    .yarn/berry .local/share/pnpm/store .local/share/uv/python .local/share/virtualenvs
"""
# They name mirrors and versions. Each goes in without the lines that hold a secret.
_SETTINGS_OF_TOOLS = """
    ~/.npmrc ~/.config/pip/pip.conf ~/.pip/pip.conf ~/.config/uv/uv.toml ~/.cargo/config.toml ~/.tool-versions
    ~/.config/git/ignore ~/.config/git/attributes ~/.inputrc /etc/pip.conf /etc/npmrc /etc/uv/uv.toml
"""
_SECRET_KEY = re.compile(r"(?i)^[^=]*(auth|token|passw|secret|credential|proxy|key)[^=]*=")
_LARGEST_SETTINGS = 32 * 1024 * 1024
_MOST_LOOKED_AT = 20_000


class Home:
    def __init__(self, scratch: Path, layout: Layout, environment: Mapping[str, str], mounts: Mounts) -> None:
        self.folder = scratch / "home"
        self.settings = ""
        """The text of the agent's settings."""
        self._scratch, self._layout, self._mounts = scratch, layout, mounts
        self._environment = environment
        self._needs = Needs()
        self._given: dict[str, int] = {}
        self.folder.mkdir(mode=0o700)
        mounts.add(Kind.FRESH, layout.real_home, self.folder)
        mounts.add_links(mounts.trusted_route(layout.home))

    def furnish(self, git_settings: Mapping[str, str]) -> None:
        for name in CACHES.split():
            self._keep(name, "caches")
        self._put("~/.gitconfig", "".join(map(_git_setting, git_settings.items())).encode(errors="surrogateescape"))
        self._put("~/.zshrc", b"")  # without one, zsh opens its wizard for new users
        self._put(NODE_PRELOAD_PATH, NODE_PRELOAD.encode())
        for path, text in _system_files(self._layout).items():
            self._put(path, os.fsencode(text))
        for path in _SETTINGS_OF_TOOLS.split():
            if content := _read(self.outside(Needs(), path)):
                lines = os.fsdecode(content).splitlines(keepends=True)
                plain = (line for line in lines if not (holds_secret(line) or _SECRET_KEY.match(line)))
                self._put(path, os.fsencode("".join(plain)))

    def furnish_for(self, needs: Needs, toolchains: Toolchains) -> None:
        self._needs = needs
        for path in needs.state:
            self._keep(path.removeprefix("~/"), "agents")
        for pattern in needs.settings:
            folder, _, names = pattern.rpartition("/")
            outside = self.outside(needs, pattern).parent
            for name in glob.glob(names, root_dir=outside, include_hidden=True):
                if (path := f"{folder}/{name}") not in needs.logins:
                    self._bring(path, outside / name, needs.by_project.get(path), toolchains)

    def give(self, path: str) -> None:
        """Notes that the file at this path in the home is ours, as it is now."""
        with suppress(FileNotFoundError):
            self._given[path] = (self.folder / path).lstat().st_mtime_ns

    def written(self) -> Iterator[str]:
        """The files that the sandbox made or changed, as `~/` and their paths."""
        # A tree that is too deep, or that changes meanwhile, only cuts this list short.
        with suppress(OSError, RecursionError):
            for folder, _, names, descriptor in islice(os.fwalk(self.folder), _MOST_LOOKED_AT):
                for name in names:
                    path = os.path.relpath(os.path.join(folder, name), self.folder)
                    is_given = self._given.get(path) == os.lstat(name, dir_fd=descriptor).st_mtime_ns
                    if not (is_given or self._needs.is_bookkeeping(f"~/{path}")):
                        yield f"~/{path}"

    def outside(self, needs: Needs, path: str) -> Path:
        """Where this process would find `path` if it were not confined."""
        return needs.outside(path, self._environment, Path(self._environment.get("HOME") or self._layout.home))

    def _keep(self, name: str, kind: str) -> None:
        source = kept_folder(self._layout.state, kind, name)
        source.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._mounts.add(Kind.KEPT, self._layout.real_home / name, source)

    def _bring(self, path: str, outside: Path, by_project: str | None, toolchains: Toolchains) -> None:
        if outside.is_dir():
            if route := self._mounts.trusted_route(outside):
                self._mounts.add(Kind.READ_ONLY, self._layout.real_home / path.removeprefix("~/"), route.real)
                toolchains.show_linked(route.real)
        elif (content := _read(outside)) is not None:
            content = _only_of(self._layout.project, content, by_project) if by_project else content
            self.settings += content.decode(errors="replace") + "\n"
            self._put(path, content, is_program=os.access(outside, os.X_OK))

    def _put(self, path: str, content: bytes, *, is_program: bool = False) -> None:
        mode = 0o700 if is_program else 0o600
        if cache := next((name for name in CACHES.split() if path.startswith(f"~/{name}/")), None):
            with suppress(OSError):  # the sandbox has put something in the way, and the agent can do without a cache
                folder = kept_folder(self._layout.state, "caches", cache)
                beneath.write(folder, PurePath(path).relative_to(f"~/{cache}"), content, mode)
        elif path.startswith("~/"):
            beneath.write(self.folder, PurePath(path[2:]), content, mode)
            self.give(path[2:])
        else:
            beneath.write(self._scratch, PurePath(path[1:]), content)
            self._mounts.add(Kind.READ_ONLY, Path(path), self._scratch / path[1:])


def kept_folder(state: Path, kind: str, name: str) -> Path:
    """Side by side, never one in another, where the sandbox could put a link in its place."""
    return state / kind / name.replace("/", "-").lstrip(".")


def _read(file: Path) -> bytes | None:
    """None for what the agent could not read outside either."""
    try:
        return file.read_bytes() if file.is_file() and file.stat().st_size <= _LARGEST_SETTINGS else None
    except OSError:
        return None


def _only_of(project: Path, content: bytes, key: str) -> bytes:
    try:
        settings = json.loads(content)
        ours = {
            folder: entry for folder, entry in settings.get(key, {}).items() if Path(folder).is_relative_to(project)
        }
    except (ValueError, AttributeError):
        return b"{}"  # the other projects cannot be told apart, and the agent could not use it as it is
    return json.dumps(settings | {key: ours}).encode()


def _git_setting(setting: tuple[str, str]) -> str:
    section, _, rest = setting[0].partition(".")
    subsection, _, name = rest.rpartition(".")
    heading = f"{section} {_quoted(subsection)}" if subsection else section
    return f"[{heading}]\n\t{name} = {_quoted(setting[1])}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _system_files(layout: Layout) -> dict[str, str]:
    """Made up, since the real ones list other users and hosts, or send a look-up to a socket that is not there."""
    try:
        name = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        name = "user"
    user, group = ids_inside()
    shell = layout.environment.get("SHELL") or "/bin/sh"
    return {
        "/etc/passwd": f"{name}:x:{user}:{group}::{layout.home}:{shell}\nnobody:x:65534:65534::/:/bin/false\n",
        "/etc/group": f"{name}:x:{group}:\nnogroup:x:65534:\n",
        "/etc/hosts": f"127.0.0.1 localhost {socket.gethostname()}\n::1 localhost\n",
        "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    }
