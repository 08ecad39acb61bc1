"""Finds what the programs on the user's PATH need in order to run, and shows that and no more."""

import os
import re
from collections import deque
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from signoff.sandbox.mounts import Mounts, is_within
from signoff.sandbox.variables import CERTIFICATES

# A folder with one of these is a toolchain and nothing else: pyenv and its kin, conda, Homebrew, Volta, Go, a JDK.
_SIGNS_OF_A_WHOLE = ("shims", "conda-meta", "Cellar", "tools/image", "pkg/tool", "lib/jvm.cfg", "bin/cache/dart-sdk")
# Of any other prefix. Its credentials lie beside these, as in ~/.cargo, or in `etc`.
_PARTS = (
    "bin",
    "lib",
    "lib64",
    "libexec",
    "include",
    "share",
    "boot",
    "gems",
    "specifications",
    "extensions",
    "pyvenv.cfg",
)
_PACKAGES = "node_modules"
_USERS_PACKAGES = "lib/python*/site-packages"
_ALREADY_SHOWN = frozenset(map(Path, ("/usr/bin", "/usr/sbin", "/bin", "/sbin")))
_PREFIXES_OF_THE_SYSTEM = frozenset(map(Path, ("/", "/usr", "/usr/local")))
_SECRET = re.compile(r"\.?(credentials|secrets?)(\..*)?|\.env(\..*)?|\.(npmrc|netrc|pypirc|condarc|git)|auth\.json")
# WSL puts these on PATH. Their programs would run outside, if they could be started at all.
_OF_WINDOWS = re.compile(r"/mnt/[a-z]/")
_MOST_ENTRIES = 2000
_MOST_SEARCHED = 20_000


class Toolchains:
    def __init__(self, mounts: Mounts, home: Path) -> None:
        self._mounts, self._home = mounts, home
        self._seen: set[Path] = set()

    def show_all(self, environment: Mapping[str, str]) -> None:
        for folder in os.get_exec_path(environment):
            if not _OF_WINDOWS.match(folder):
                self._show_folder_of_programs(Path(folder))
        data = Path(environment.get("XDG_DATA_HOME") or self._home / ".local/share")
        self._show(Path(environment.get("RUSTUP_HOME") or self._home / ".rustup"))
        self._show(Path(environment.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python"))
        for packages in Path(environment.get("PYTHONUSERBASE") or self._home / ".local").glob(_USERS_PACKAGES):
            self._show(packages)
        for name in ("JAVA_HOME", "GOROOT"):
            self._show_prefix(Path(environment.get(name, "")))
        for name in CERTIFICATES:
            self._mounts.show(Path(environment.get(name, "")))

    def show_program(self, program: Path) -> None:
        """With the installation that it belongs to, and its interpreter's."""
        route = self._mounts.trusted_route(program)
        if not route or not self._is_new(program) or not route.real.is_file():
            return
        self._mounts.show(program)
        for step in (*(link.target for link in route.links if link.target.is_file()), route.real):
            if _PACKAGES in step.parts:
                self._show(Path(*step.parts[: step.parts.index(_PACKAGES) + 1]))
            elif step.parent.name == "bin":
                self._show_prefix(step.parent.parent)
        if interpreter := _interpreter_of(route.real):
            self.show_program(interpreter)

    def show_python_of(self, environment: Path) -> None:
        """For a virtual environment in the project, which may have come from anyone: so it must name a real Python."""
        try:
            python = environment / "bin" / os.readlink(environment / "bin/python")
            while is_within(python, environment):
                python = python.parent / os.readlink(python)
        except OSError:
            python = _base_of(environment) / "python3"
        if any(Path(os.path.realpath(python)).parent.parent.glob("lib*/p*3*/os.py")):
            self.show_program(python)

    def show_folder(self, folder: Path) -> None:
        """For one that the user named: all of it but its sockets, which a read-only mount does not stop."""
        real = self._mounts.show(folder)
        folders, left = deque([real] if real else []), _MOST_SEARCHED
        while folders and left > 0:
            entries = _entries(folders.popleft())
            left -= len(entries)
            folders += (Path(entry.path) for entry in entries if entry.is_dir(follow_symlinks=False))
            for entry in filter(_is_special, entries):
                self._mounts.hide(Path(entry.path))

    def show_linked(self, folder: Path) -> None:
        """What the links in a folder of settings lead to, as when they are kept with the user's dotfiles."""
        for entry in _entries(folder):
            if entry.is_symlink():
                self._show(folder / os.readlink(entry))

    def _show_folder_of_programs(self, folder: Path) -> None:
        real = self._show(folder)
        if not real or real in _ALREADY_SHOWN or not self._is_new(real / "*"):
            return
        if _PACKAGES in real.parts:
            self._show(Path(*real.parts[: real.parts.index(_PACKAGES) + 1]))
            return
        if real.name in ("bin", "sbin", "shims", "condabin"):
            self._show_prefix(real.parent)
        if real.name == "shims":
            return
        for entry in _entries(real):
            if entry.is_symlink():
                if "/" in os.readlink(entry) and os.access(entry, os.X_OK):
                    self.show_program(Path(entry.path))
            elif entry.is_file() and (interpreter := _interpreter_of(Path(entry.path))):
                self.show_program(interpreter)

    def _show_prefix(self, prefix: Path) -> None:
        route = self._mounts.trusted_route(prefix)
        if not route or route.real in _PREFIXES_OF_THE_SYSTEM:
            return
        self._mounts.add_links(route)
        real = route.real
        if not self._is_new(real / "**") or is_within(self._home, real):
            return
        if real == self._home / ".local":
            self._show(real / "lib")  # its `share` and `state` are the data of every program
        elif any(os.path.exists(real / sign) for sign in _SIGNS_OF_A_WHOLE):
            self._show(real)
        elif not os.path.exists(real / ".git") or os.path.exists(real / "pyvenv.cfg"):  # else it is another project
            for part in _PARTS:
                self._show(real / part)
            if os.path.exists(real / "pyvenv.cfg"):
                self.show_program(real / "bin/python")
                self._show_prefix(_base_of(real).parent)

    def _show(self, path: Path) -> Path | None:
        real = self._mounts.show(path)
        if real and real not in _ALREADY_SHOWN and self._is_new(real):
            for entry in _entries(real):
                if _is_special(entry) or (_SECRET.fullmatch(entry.name) and not entry.is_symlink()):
                    self._mounts.hide(Path(entry.path))
        return real

    def _is_new(self, key: Path) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(islice(entries, _MOST_ENTRIES))
    except OSError:
        return []  # a file, or a folder that the sandbox cannot list either


def _is_special(entry: os.DirEntry[str]) -> bool:
    return not (entry.is_symlink() or entry.is_file() or entry.is_dir())


def _start_of(file: Path) -> bytes:
    try:
        with open(file, "rb", buffering=0) as opened:
            return opened.read(1024)
    except OSError:
        return b""  # the sandbox cannot read it either


def _interpreter_of(script: Path) -> Path | None:
    """pip and uv write a long path in the second line, for `sh` to run."""
    found = re.match(rb"#!/bin/sh\n'''exec' ['\"]?(/[^'\"\n\0]+?)['\"]? \"|#! ?(/[^\s\0]+)", _start_of(script))
    return Path(os.fsdecode(found[1] or found[2])) if found else None


def _base_of(environment: Path) -> Path:
    found = re.search(rb"^home *= *(/[^\n\0]*)", _start_of(environment / "pyvenv.cfg"), re.MULTILINE)
    return Path(os.fsdecode(found[1].strip())) if found else Path()
