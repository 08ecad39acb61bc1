"""Where a path really leads: into the project, out of it, or to something protected."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Protected:
    """Whoever can write one of these can run commands or change what gets asked."""

    names: frozenset[str] = frozenset()
    """At any depth and in any letter case, besides `.git` and `.env*`."""
    paths: tuple[Path, ...] = ()
    """Absolute files and folders."""


@dataclass(frozen=True, slots=True)
class Place:
    named: Path
    """As it was written, made absolute."""
    real: Path
    inside: bool
    protected: bool
    label: str
    """For a warning: the name, and where it leads if that is elsewhere."""


class Places:
    """Made anew for each request, because links change."""

    def __init__(self, directory: Path, protected: Protected) -> None:
        self._names = {".git", ".env", *map(str.casefold, protected.names)}
        self._directory = directory
        self.project = Path(os.path.realpath(directory))
        folders = (Path(os.path.realpath(path)) for path in protected.paths)
        # A session's worktree may lie in our data folder, which does not make all of its files protected.
        self._protected = [folder for folder in folders if folder not in self.project.parents]
        links = (self.project / name for name in self._names)
        self._protected += [Path(os.path.realpath(link)) for link in links if os.path.islink(link)]

    def locate(self, path: Path) -> Place:
        """ValueError if no file can have this name."""
        named = Path(os.path.normpath(self._directory / path))
        if named.is_relative_to(self._directory):
            named = self.project / named.relative_to(self._directory)
        real = Path(os.path.realpath(self._directory / path))
        # The system follows a link before `..`; an agent's runtime may drop `link/..` first. Either must be safe.
        ends = [real, Path(os.path.realpath(named))]
        real = next((end for end in ends if not end.is_relative_to(self.project) or self._is_protected(end)), real)
        label = self._short(named) + ("" if real == named else f" (really {self._short(real)})")
        protected = self._is_protected(named) or self._is_protected(real)
        return Place(named, real, real.is_relative_to(self.project), protected, label)

    def _short(self, path: Path) -> str:
        return str(path.relative_to(self.project) if path.is_relative_to(self.project) else path)

    def _is_protected(self, path: Path) -> bool:
        names = Path(self._short(path).casefold()).parts
        if any(name in self._names or name.startswith(".env") for name in names):
            return True
        return any(Path(str(path).casefold()).is_relative_to(str(folder).casefold()) for folder in self._protected)
