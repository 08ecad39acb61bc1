"""What review and undo show."""

from dataclasses import dataclass

from signoff.core.diffs import FileDiff


@dataclass(frozen=True, slots=True)
class TurnChanges:
    files: int = 0
    added: int = 0
    removed: int = 0


@dataclass(frozen=True, slots=True)
class ChangedFile:
    key: str
    """Its path. A file that others changed too is listed again under another key, with their changes included."""
    diff: FileDiff
    ours: bool = True
    """Surely this session's work, so ticked from the start."""
    label: str = ""
    """Who or what changed it, unless that was an allowed edit."""
    problem: str = ""
    """Why it cannot be changed back: a conflict, or a file that was not saved."""
    seen: str = ""
    """Names what the file held when `diff` was made."""


@dataclass(frozen=True, slots=True)
class UndoPlan:
    """Each diff leads from the file as it is to the file as it would be."""

    entry: int
    prompt: str
    """Of the turn. Empty when a revert is redone."""
    files: tuple[ChangedFile, ...]
    is_redo: bool = False

    @property
    def ticked(self) -> frozenset[str]:
        return frozenset(file.key for file in self.files if file.ours and not file.problem)


@dataclass(frozen=True, slots=True)
class Review:
    """Each diff leads to the file as it is, so its new line numbers are those on disk."""

    whole_session: bool
    files: tuple[ChangedFile, ...] = ()
    entries: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class UndoResult:
    summary: str
    for_agent: str = ""
    """For the next prompt's preamble. Empty if no file changed."""
    prompt: str = ""
    """What goes back into the editor."""
    conflicts: tuple[str, ...] = ()
    """For each file that was left untouched, its path and why."""
