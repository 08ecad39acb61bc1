"""Keeps a turn's list of the files that no checkpoint holds, and notices when one of them is lost. Blocking."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from signoff.workspace.checkpoints.scanner import Scanner
from signoff.workspace.checkpoints.watcher import Touched
from signoff.workspace.writing.unsaved import Unsaved

_COMMAND_KEPT = 2000


class Losses:
    """Where the scanner can tell what was touched, only that is looked at again."""

    def __init__(self, directory: Path, scanner: Scanner, own_folders: tuple[str, ...]) -> None:
        self.unsaved = Unsaved()
        self._directory = directory
        self._scanner = scanner
        self._own_folders = own_folders
        self._lost: set[str] = set()
        self._caches: set[str] = set()
        self._touched: Touched | None = None
        """Since the list was last brought up to date. None stands for everything."""

    def after_checkpoint(self) -> None:
        if self._touched and (more := self._scanner.touched):
            self._touched.files |= more.files
            self._touched.others |= more.others
            self._touched.folders |= more.folders
        else:
            self._touched = None

    def before_command(self, ignored: list[str] | None = None) -> None:
        """`ignored` is the scanner's list, if it has just made one."""
        if self._touched:
            self._caches -= self._touched.folders
            ignored = [name for name in self._touched.others if not self._is_in_cache(name)]
        else:
            self._caches.clear()
            ignored = self._scanner.ignored() if ignored is None else ignored
        names = [name for name in ignored if not f"{name}/".startswith(self._own_folders)]
        self.unsaved.note_skipped(self._directory, self._scanner.skipped)
        self._caches |= self.unsaved.note_ignored(
            self._directory, [*names, *self._heads()], self._scanner.watch_ignored
        )
        self._lost, self._touched = self._lost_now(), Touched()

    def after_commands(self, commands: Sequence[str], until: float) -> None:
        lost = self._lost_now()
        for name in lost - self._lost:
            self.unsaved.lost_at.setdefault(name, []).append(until)
        self.unsaved.commands += ((until, command[:_COMMAND_KEPT]) for command in commands)
        self._lost = lost

    def _lost_now(self) -> set[str]:
        if (touched := self._touched) is None:
            return set(self.unsaved.lost(self._directory))
        names = {*touched.files, *touched.others, *touched.folders, *self._heads(), *self.unsaved.skipped}
        if prefixes := tuple(f"{folder}/" for folder in touched.folders):
            names.update(name for name in self.unsaved.ignored if name.startswith(prefixes))
        return (self._lost - names) | set(self.unsaved.lost(self._directory, names))

    def _heads(self) -> Iterable[str]:
        return (os.path.join(folder, ".git/HEAD") for folder in self._scanner.repositories)

    def _is_in_cache(self, name: str) -> bool:
        while name := os.path.dirname(name):
            if name in self._caches:
                return True
        return False
