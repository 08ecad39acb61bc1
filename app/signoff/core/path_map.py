"""The two names of each file of a private copy: where it lies, and the project's path that it stands for."""

import posixpath
import re
from collections.abc import Callable
from itertools import accumulate

from signoff.core.tools import Footprint
from signoff.core.value import Value, replace


class PathMap(Value):
    """Both folders are absolute, and the tops of their repositories. With neither, no path changes."""

    project: str = ""
    copy: str = ""

    def to_copy(self, path: str) -> str:
        return _moved(path, self.project, self.copy)

    def to_project(self, path: str) -> str:
        return _moved(path, self.copy, self.project)

    def footprint_to_copy(self, footprint: Footprint) -> Footprint:
        return _with_paths(footprint, self.to_copy) if self.copy else footprint

    def footprint_to_project(self, footprint: Footprint) -> Footprint:
        return _with_paths(footprint, self.to_project) if self.copy else footprint

    def text_to_project(self, text: str) -> str:
        """For prose, which may name the copy anywhere."""
        if not self.copy or self.copy not in text:
            return text
        return re.sub(rf"(?<![\w.-]){re.escape(self.copy)}(?![\w-]|\.\w)", lambda _: self.project, text)


def _moved(path: str, old: str, new: str) -> str:
    """A `..` stays where it can, because only the disk can say where it leads after a link."""
    if not old or not path.startswith("/"):
        return path
    old = old.rstrip("/")
    for spelling in (path, "/" + posixpath.normpath(path).lstrip("/")):
        if f"{spelling}/".startswith(f"{old}/") and not _climbs_out(rest := spelling[len(old) :]):
            return new.rstrip("/") + rest or "/"
    return path


def _climbs_out(rest: str) -> bool:
    steps = (-1 if name == ".." else 1 for name in rest.split("/") if name not in ("", "."))
    return ".." in rest and any(depth < 0 for depth in accumulate(steps))


def _with_paths(footprint: Footprint, move: Callable[[str], str]) -> Footprint:
    """Commands and unknown arguments stay as the agent wrote them."""
    changes = tuple(
        replace(change, path=move(change.path), moved_to=change.moved_to and move(change.moved_to))
        for change in footprint.changes
    )
    return replace(
        footprint,
        directory=footprint.directory and move(footprint.directory),
        reads=tuple(map(move, footprint.reads)),
        changes=changes,
        paths=tuple(map(move, footprint.paths)),
    )
