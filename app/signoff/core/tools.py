"""What an agent does with its tools, in no agent's own words."""

from dataclasses import dataclass
from enum import StrEnum

OUTPUT_LIMIT = 1_000_000


class Action(StrEnum):
    EDIT = "edit"
    RUN = "run"
    READ = "read"
    SEARCH = "search"
    FETCH = "fetch"
    TASK = "task"
    """Starts a subagent."""
    OTHER = "other"


class ChangeKind(StrEnum):
    CREATE = "create"
    EDIT = "edit"
    DELETE = "delete"
    RENAME = "rename"


@dataclass(frozen=True, slots=True)
class FileChange:
    """One file of an edit, as the agent describes it. The description may be wrong: see `FileDiff` for the truth."""

    path: str
    """Absolute."""
    kind: ChangeKind = ChangeKind.EDIT
    patch: str | None = None
    """A unified diff, if the agent gave one."""
    old_text: str | None = None
    """The whole file or a fragment of it, which `new_text` replaces."""
    new_text: str | None = None
    """With no `old_text`, the whole new file."""
    moved_to: str | None = None


class ToolStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"

    @property
    def is_over(self) -> bool:
        return self not in (ToolStatus.PENDING, ToolStatus.RUNNING)


@dataclass(frozen=True, slots=True)
class ToolCall:
    """All that is known of one call so far."""

    id: str
    action: Action
    title: str
    """What it acts on: the command, the path relative to the project, the pattern, the URL or the tool's name."""
    status: ToolStatus = ToolStatus.PENDING
    detail: str = ""
    """The arguments, where the title does not say them all."""
    output: str = ""
    """All of it so far, or the error."""
    exit_code: int | None = None
    changes: tuple[FileChange, ...] = ()
    subagent: str | None = None
    """Who calls, if not the main agent: "explore › general" for a subagent's subagent."""


class StepStatus(StrEnum):
    PENDING = "pending"
    ACTIVE = "active"
    DONE = "done"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class PlanStep:
    text: str
    status: StepStatus


@dataclass(frozen=True, slots=True)
class BackgroundJob:
    """A command or subagent that goes on outside a turn."""

    id: str
    title: str
