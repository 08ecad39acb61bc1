"""Asks Linux's inotify which names were touched in chosen folders.

The kernel queues an event before the call that caused it returns. So a read of the queue misses nothing that has
happened, and no thread has to wait on it. watchfiles and watchdog deliver from a thread, some time later.
"""

import errno
import os
from dataclasses import dataclass, field
from pathlib import Path

from signoff.boundary.pinning import pinned_under
from signoff.processes.identity import identity_of
from signoff.processes.journal_mode import MOUNTS, is_local

_USERS_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")
_OUR_SHARE = 8
"""The user's editor and other sessions draw on the same limit."""
_NO_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EACCES)


@dataclass(slots=True)
class Events:
    files: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    """Made, removed, moved or given other permissions. Anything under them may have changed."""


class FolderWatch:
    """Blocking, and for Linux only. Names are relative to `root`, whose own is empty. No link is followed."""

    def __init__(self, root: Path) -> None:
        """Raises `OSError` if `root` cannot be watched."""
        from inotify_simple import INotify, flags

        self._root = root
        self._place = self._place_now()
        self._most = int(_USERS_LIMIT.read_text()) // _OUR_SHARE
        self._local_devices: set[int] = set()
        self._numbers: dict[str, int] = {}
        self._folders: dict[int, str] = {}
        # A write through a memory map has no event of its own, but the end of the map closes the file.
        self._mask = flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB
        self._mask |= flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        self._inotify = INotify()

    def __contains__(self, folder: str) -> bool:
        return folder in self._numbers

    def close(self) -> None:
        self._inotify.close()

    def add(self, folder: str) -> list[tuple[str, bool]]:
        """Watches it, then returns each name in it and whether that is a folder's. Nothing, if it cannot be opened.

        Raises `OSError` at a limit, and where changes could come without events.
        """
        try:
            with pinned_under(str(self._root), folder) as path:
                descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError as error:
            if error.errno in _NO_FOLDER:
                return []
            raise
        try:
            self._watch(folder, descriptor)
            with os.scandir(descriptor) as entries:
                return [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
        finally:
            os.close(descriptor)

    def drop(self, prefixes: tuple[str, ...]) -> None:
        """Stops watching these folders, each with a slash at its end, and those under them."""
        for folder in [folder for folder in self._numbers if f"{folder}/".startswith(prefixes)]:
            del self._folders[number := self._numbers.pop(folder)]
            try:
                self._inotify.rm_watch(number)
            except OSError as error:
                if error.errno != errno.EINVAL:  # the watch went with its folder
                    raise

    def read(self) -> Events | None:
        """Since the last call. None if some may be missing, after which the watch is of no more use."""
        from inotify_simple import flags

        events = Events()
        for number, mask, _, name in self._inotify.read(timeout=0):
            if mask & (flags.Q_OVERFLOW | flags.UNMOUNT):
                return None
            if (folder := self._folders.get(number)) is None:
                continue
            if name:
                (events.folders if mask & flags.ISDIR else events.files).add(f"{folder}/{name}" if folder else name)
            elif folder:
                events.folders.add(folder)
            else:
                return None
        return events if "" in self and self._place_now() == self._place else None

    def _place_now(self) -> object:
        """No event tells of a new mount, or that a folder above the root was moved."""
        return identity_of(self._root), MOUNTS.read_bytes()

    def _watch(self, folder: str, descriptor: int) -> None:
        if (device := os.fstat(descriptor).st_dev) not in self._local_devices:
            if not is_local(self._root / folder):
                raise OSError(errno.EREMOTE, "another machine or program can change it unseen")
            self._local_devices.add(device)
        if len(self._numbers) >= self._most:
            raise OSError(errno.ENOSPC, "too many folders")
        number = self._inotify.add_watch(f"/proc/self/fd/{descriptor}", self._mask)
        if self._folders.setdefault(number, folder) != folder or self._numbers.setdefault(folder, number) != number:
            raise OSError(errno.ESTALE, "a folder was moved just now, or is mounted twice")
