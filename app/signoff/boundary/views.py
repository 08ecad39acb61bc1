"""The files as an agent sees them, under the names that it uses. Blocking."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Protocol

from signoff.boundary.pinning import pinned_under
from signoff.core.path_map import PathMap
from signoff.core.value import Value

_MOST_LINKS = 40
_LONGEST_PATH = 4096


class Entry(Protocol):
    """A part of `os.DirEntry`."""

    @property
    def name(self) -> str: ...

    @property
    def path(self) -> str: ...

    def is_symlink(self) -> bool: ...

    def is_dir(self, *, follow_symlinks: bool) -> bool: ...


class FileView:
    """That of an agent which is not confined: the same as ours. The methods are those of `os.path`."""

    sandbox: PathMap | None = None

    def realpath(self, path: str) -> str:
        return os.path.realpath(path)

    def lexists(self, path: str) -> bool:
        return os.path.lexists(path)

    def islink(self, path: str) -> bool:
        return os.path.islink(path)

    def isdir(self, path: str) -> bool:
        return os.path.isdir(path)

    def isfile(self, path: str) -> bool:
        return os.path.isfile(path)

    def is_executable(self, path: str) -> bool:
        return os.access(path, os.X_OK)

    def may_exist(self, path: str) -> bool:
        """As `lexists`, but true where we cannot see."""
        return self.lexists(path)

    def entries(self, folder: str) -> list[Entry]:
        with os.scandir(folder) as listing:
            return list(listing)

    def opened(self, path: str) -> IO[bytes]:
        """Opening a pipe never waits."""
        return _opened(path, 0)

    def read(self, path: str, most: int) -> bytes:
        with self.opened(path) as file:
            return file.read(most) or b""


class _Entry(Value):
    name: str
    path: str
    _is_link: bool
    _is_folder: bool
    _view: FileView

    def is_symlink(self) -> bool:
        return self._is_link

    def is_dir(self, *, follow_symlinks: bool) -> bool:
        return self._view.isdir(self.path) if follow_symlinks and self._is_link else self._is_folder


class SandboxView(FileView):
    """The copy is at the project's path, and links lead where they do inside. The real project is never looked at.

    Beside the copy there are only the folders in `shown`, which have the same path on both sides.
    """

    sandbox: PathMap

    def __init__(self, sandbox: PathMap, shown: Sequence[str] = ()) -> None:
        self.sandbox = sandbox
        others = (folder for folder in shown if not _is_under(folder, sandbox.project))
        # The project hides what lies at its path. Of nested folders only the outermost is safe from the agent.
        self._mounts = {sandbox.project: sandbox.copy} | {folder: folder for folder in sorted(others, key=len)}

    def add(self, inside: str, outside: str) -> None:
        """A folder of ours that the sandbox has under another name."""
        self._mounts = self._mounts | {inside: outside}

    def realpath(self, path: str) -> str:
        waiting, reached, links = path.split("/")[::-1], "", 0
        while waiting:
            name = waiting.pop()
            if name == "..":
                reached = reached.rpartition("/")[0]
            elif name not in ("", "."):
                target = self._target(f"{reached}/{name}") if links < _MOST_LINKS else None
                if target is None:
                    reached = f"{reached}/{name}"
                else:
                    waiting += target.split("/")[::-1]
                    reached = "" if target.startswith("/") else reached
                    links += 1
        return reached or "/"

    def lexists(self, path: str) -> bool:
        return self._own_mode(path) != 0

    def islink(self, path: str) -> bool:
        return stat.S_ISLNK(self._own_mode(path))

    def isdir(self, path: str) -> bool:
        return stat.S_ISDIR(self._mode(self.realpath(path)))

    def isfile(self, path: str) -> bool:
        return stat.S_ISREG(self._mode(self.realpath(path)))

    def is_executable(self, path: str) -> bool:
        return bool(self._mode(self.realpath(path)) & stat.S_IXUSR)

    def may_exist(self, path: str) -> bool:
        return self.lexists(path) or not _is_under(self.realpath(path), self.sandbox.project)

    def entries(self, folder: str) -> list[Entry]:
        real = self.realpath(folder)
        names = self._ways_to_mounts(real)
        found = {name: _Entry(name, os.path.join(folder, name), False, True, self) for name in names}
        with suppress(*([FileNotFoundError] if names else [])), self._pinned(real) as name:
            descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                with os.scandir(descriptor) as listing:
                    for each in listing:
                        kind = each.is_symlink(), each.is_dir(follow_symlinks=False)
                        found[each.name] = _Entry(each.name, os.path.join(folder, each.name), *kind, self)
            finally:
                os.close(descriptor)
        return list(found.values())

    def opened(self, path: str) -> IO[bytes]:
        with self._pinned(self.realpath(path)) as name:
            return _opened(name, os.O_NOFOLLOW)

    def git_folder(self, top: str) -> str:
        """In a submodule, `.git` is a file that points to it."""
        named = ".git"
        with suppress(OSError):  # a folder, or nothing
            if self.isfile(f"{top}/.git"):
                named = os.fsdecode(self.read(f"{top}/.git", _LONGEST_PATH)).removeprefix("gitdir:").strip()
        return self.realpath(os.path.join(top, named.replace("\0", "")))

    @contextmanager
    def _pinned(self, real: str) -> Iterator[str]:
        mount = next((mount for mount in self._mounts if _is_under(real, mount)), None)
        if mount is None:
            raise FileNotFoundError(errno.ENOENT, "It is not in the sandbox's copy", real)
        with pinned_under(self._mounts[mount], real[len(mount) :]) as name:
            yield name

    def _ways_to_mounts(self, real: str) -> set[str]:
        start = real.rstrip("/") + "/"
        return {mount[len(start) :].partition("/")[0] for mount in self._mounts if mount.startswith(start)}

    def _target(self, real: str) -> str | None:
        try:
            with self._pinned(real) as name:
                return os.readlink(name)
        except (OSError, ValueError):  # no link is there
            return None

    def _own_mode(self, path: str) -> int:
        folder, name = os.path.split(path)
        return self._mode(self.realpath(path) if name in ("", ".", "..") else os.path.join(self.realpath(folder), name))

    def _mode(self, real: str) -> int:
        """Zero if nothing is there."""
        try:
            with self._pinned(real) as name:
                return os.lstat(name).st_mode
        except (OSError, ValueError):
            return stat.S_IFDIR | 0o755 if self._ways_to_mounts(real) else 0


def _opened(path: str, more: int) -> IO[bytes]:
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK | more))


def _is_under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")
