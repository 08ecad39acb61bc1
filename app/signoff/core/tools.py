"""What an agent does with its tools, in no agent's own words."""

from enum import StrEnum

from signoff.core.value import Value

OUTPUT_LIMIT = 1_000_000
UNKNOWN_SERVER = "?"
"""Stands for an MCP server that the agent did not name."""


class Action(StrEnum):
    EDIT = "edit"
    RUN = "run"
    READ = "read"
    SEARCH = "search"
    FETCH = "fetch"
    TASK = "task"
    """Starts a subagent."""
    OTHER = "other"

    @property
    def word(self) -> str:
        """As the screen and the rules name it."""
        return "tool" if self is Action.OTHER else self.value


class ChangeKind(StrEnum):
    CREATE = "create"
    EDIT = "edit"
    DELETE = "delete"
    RENAME = "rename"


class FileChange(Value):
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
    appends: bool = False
    """`new_text` goes at the end of the file."""
    is_left_out: bool = False
    """The agent described it, in texts that were too large to keep."""

    @property
    def is_described(self) -> bool:
        return self.patch is not None or self.new_text is not None or self.old_text is not None


class Search(Value):
    pattern: str
    """A regular expression."""
    include: str = ""
    """A glob for the names of the files to look in."""


class McpTool(Value):
    server: str
    name: str
    commands: tuple[str, ...] = ()
    """Its arguments that are named like commands. Deny and ask rules bind them, and no `run` rule allows them."""

    def __str__(self) -> str:
        return f"{self.server}: {self.name}"


class Footprint(Value):
    """The one account of what a call does. The card, the rules, the record, the transcript and undo all read it.

    Its paths are absolute.
    """

    commands: tuple[str, ...] = ()
    """Whole command lines."""
    directory: str | None = None
    """Where they run; None is the session's directory."""
    reads: tuple[str, ...] = ()
    changes: tuple[FileChange, ...] = ()
    paths: tuple[str, ...] = ()
    """Named, with nothing to tell whether they are read or changed."""
    urls: tuple[str, ...] = ()
    search: Search | None = None
    """What it looks for in the files under `reads`. Without one, a folder there is only listed."""
    tool: str = ""
    """The agent's name for the tool."""
    unplaced: tuple[str, ...] = ()
    """The values of arguments that we do not know. The policy checks whether each could be a path or a command."""
    unknowns: tuple[str, ...] = ()
    """What cannot be told about it, in words for the card. Each needs a card, in every mode."""
    inert: bool = False
    """It concerns only the conversation, as a thought, a to-do list or a question does."""
    may_ignore_directory: bool = False
    """We do not know whether the agent obeys the argument that `directory` comes from."""
    mcp: McpTool | None = None
    """If the tool is an MCP server's. Such a call has no `commands` and no `changes`."""

    @property
    def command(self) -> str | None:
        return "\n".join(self.commands) or None

    @property
    def changed_paths(self) -> tuple[str, ...]:
        return tuple(path for change in self.changes for path in (change.path, change.moved_to) if path)

    @property
    def subject(self) -> str:
        """All that it names, one to a line."""
        changed = (f"{one.path} -> {one.moved_to}" if one.moved_to else one.path for one in self.changes)
        commands = self.mcp.commands if self.mcp else self.commands
        return "\n".join((*commands, *self.urls, *changed, *self.reads, *self.paths))


def may_write(action: Action, footprint: Footprint) -> bool:
    if footprint.commands or footprint.changes or footprint.unknowns:
        return True
    return action in (Action.EDIT, Action.RUN, Action.OTHER) and not footprint.inert


class ToolStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"

    @property
    def is_over(self) -> bool:
        return self not in (ToolStatus.PENDING, ToolStatus.RUNNING)


class ToolCall(Value):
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
    footprint: Footprint = Footprint()
    subagent: str | None = None
    """Who calls, if not the main agent: "explore › general" for a subagent's subagent."""
    refused: bool = False
    """It failed before it did anything: the agent itself turned it down."""
    may_have_failed: bool = False
    """It is a command, and its agent has not told how it ended."""
    matches: int | None = None
    """How many lines or files a search found, where that can be told."""


class StepStatus(StrEnum):
    PENDING = "pending"
    ACTIVE = "active"
    DONE = "done"
    CANCELLED = "cancelled"


class PlanStep(Value):
    text: str
    status: StepStatus


class BackgroundJob(Value):
    """A command or subagent that goes on outside a turn."""

    id: str
    title: str
