"""Everything that an agent can tell a session. Adapters translate their wire format into these."""

from dataclasses import dataclass
from enum import StrEnum

from signoff.core.failure import Failure
from signoff.core.models import ModelChoice, Usage
from signoff.core.prompts import SlashCommand
from signoff.core.requests import PermissionRequest, Request
from signoff.core.tools import BackgroundJob, PlanStep, ToolCall


class Level(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class Ending(StrEnum):
    DONE = "done"
    STOPPED = "stopped"
    DENIED = "denied"
    """The agent gave up because of a deny or a dismissed question."""
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class TurnStarted:
    """The agent began work that no prompt of ours asked for. A `TurnEnded` with the same id follows."""

    turn_id: str


@dataclass(frozen=True, slots=True)
class TurnEnded:
    turn_id: str
    ending: Ending
    failure: Failure | None = None


@dataclass(frozen=True, slots=True)
class PreambleSent:
    """The agent has the preamble of this turn's prompt, so no later prompt needs to carry it."""

    turn_id: str


@dataclass(frozen=True, slots=True)
class PreambleLost:
    """The agent has not kept the prompt after all. It comes before the turn's end."""

    turn_id: str


@dataclass(frozen=True, slots=True)
class TextAdded:
    part_id: str
    """Names one run of text. Never reused, not even by a restarted agent."""
    text: str
    reasoning: bool = False


@dataclass(frozen=True, slots=True)
class TextSettled:
    """The whole text of a part, which repairs any gap in what was streamed. Safe to repeat."""

    part_id: str
    text: str
    reasoning: bool = False


@dataclass(frozen=True, slots=True)
class ToolUpdated:
    call: ToolCall


@dataclass(frozen=True, slots=True)
class PlanUpdated:
    steps: tuple[PlanStep, ...]


@dataclass(frozen=True, slots=True)
class UsageUpdated:
    usage: Usage
    """A field that is None keeps its last value."""
    subagent: str = ""
    """The id of a subagent's session, for a cost that the main agent's total leaves out."""


@dataclass(frozen=True, slots=True)
class RequestOpened:
    """Safe to repeat."""

    request: Request


@dataclass(frozen=True, slots=True)
class RequestChanged:
    """The agent has described an open request anew. An answer to the earlier form must not count for this one."""

    request: PermissionRequest


@dataclass(frozen=True, slots=True)
class RequestExpired:
    """The agent no longer waits for this request, or our answer to it did not count."""

    request_id: str
    why: str


@dataclass(frozen=True, slots=True)
class AllowedElsewhere:
    """The agent has obeyed an allow that we did not send, whatever our own answer was or would have been."""

    request: PermissionRequest


@dataclass(frozen=True, slots=True)
class StopNeeded:
    """The agent has got round our cards, so its turn must not go on."""

    cause: Failure


@dataclass(frozen=True, slots=True)
class RetryScheduled:
    """The agent will call its provider again. The next text or tool call means that it got through."""

    cause: str
    attempt: int | None = None
    at: float | None = None
    """Seconds since the epoch."""


@dataclass(frozen=True, slots=True)
class NoticeRaised:
    level: Level
    text: str
    detail: str = ""
    remedy: str = ""


@dataclass(frozen=True, slots=True)
class ModelReported:
    """The model that the agent uses now."""

    choice: ModelChoice


@dataclass(frozen=True, slots=True)
class ModelsChanged:
    """The agent's model lists are worth fetching again."""


@dataclass(frozen=True, slots=True)
class CommandsListed:
    commands: tuple[SlashCommand, ...]


@dataclass(frozen=True, slots=True)
class BackgroundChanged:
    jobs: tuple[BackgroundJob, ...]


@dataclass(frozen=True, slots=True)
class ConnectionChanged:
    connected: bool


@dataclass(frozen=True, slots=True)
class AgentExited:
    """The last event, sent after all of the agent's output was read. Not sent when we closed the agent."""

    status: int | None
    """Negative for a signal; None for a server that we only attached to."""
    stderr: str
    """Redacted."""


AgentEvent = (
    TurnStarted
    | TurnEnded
    | PreambleSent
    | PreambleLost
    | TextAdded
    | TextSettled
    | ToolUpdated
    | PlanUpdated
    | UsageUpdated
    | RequestOpened
    | RequestChanged
    | RequestExpired
    | AllowedElsewhere
    | StopNeeded
    | RetryScheduled
    | NoticeRaised
    | ModelReported
    | ModelsChanged
    | CommandsListed
    | BackgroundChanged
    | ConnectionChanged
    | AgentExited
)
