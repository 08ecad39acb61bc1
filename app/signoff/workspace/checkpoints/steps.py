"""What the ledger remembers: how each file changed between two checkpoints, and whose doing that was."""

from enum import StrEnum

from signoff.core.value import Value


class FileVersion(Value):
    blob: str
    mode: int
    """As in `Content`."""


class Origin(StrEnum):
    EDIT = "edit"
    """It matches an edit of the agent's."""
    COMMAND = "command"
    """It happened while a tool of this session ran, and nobody else's."""
    UNSURE = "unsure"
    OTHER = "other"
    LATER = "later"
    """It happened between turns."""

    @property
    def is_ours(self) -> bool:
        return self in (Origin.EDIT, Origin.COMMAND)


class Step(Value):
    path: str
    """Relative to the project."""
    before: FileVersion | None
    """None: there was no file."""
    after: FileVersion | None
    unsaved: str = ""
    """Why the versions are not known."""
    origin: Origin = Origin.OTHER
    label: str = ""
    since: float = 0
    until: float = 0
    has_arrived: bool = False
    """`after` was not made here: it was moved in, or stopped being ignored."""
    is_relinked: bool = False
    """The name became a hard link to some other file, which undo must not write to."""


class ToolRun(Value):
    """A time in which a session may have written files."""

    directory: str
    paths: tuple[str, ...] | None
    """Absolute. None for a command, which may write any."""
    since: float
    until: float | None = None
