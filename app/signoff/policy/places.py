"""Where a path really leads: into the project, out of it, or to something protected."""

# ruff: noqa: SIM905

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# Whoever can write one of these can run commands or change what gets asked. `.env` stands for `.env*`.
_PROTECTED_NAMES = frozenset(
    ".git .env .opencode opencode.json opencode.jsonc .claude .claude.json .mcp.json .codex .gemini .vibe".split()
)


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

    def __init__(self, directory: Path, protected: Sequence[Path]) -> None:
        self._directory = directory
        self.project = Path(os.path.realpath(directory))
        folders = (Path(os.path.realpath(path)) for path in protected)
        # A session's worktree may lie in our data folder, which does not make all of its files protected.
        self._protected = [folder for folder in folders if folder not in self.project.parents]
        links = (self.project / name for name in _PROTECTED_NAMES)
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
        if any(name in _PROTECTED_NAMES or name.startswith(".env") for name in names):
            return True
        return any(Path(str(path).casefold()).is_relative_to(str(folder).casefold()) for folder in self._protected)
