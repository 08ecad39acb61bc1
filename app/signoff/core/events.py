"""Everything that an agent can tell a session. Adapters translate their wire format into these."""

from enum import StrEnum

from signoff.core.agent_options import AgentOption
from signoff.core.failure import Failure
from signoff.core.models import ModelChoice, Usage
from signoff.core.prompts import SlashCommand
from signoff.core.rate_limits import RateLimit
from signoff.core.requests import PermissionRequest, Request
from signoff.core.tools import BackgroundJob, PlanStep, ToolCall
from signoff.core.value import Value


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


class TurnStarted(Value):
    """The agent began work that no prompt of ours asked for. A `TurnEnded` with the same id follows."""

    turn_id: str


class TurnEnded(Value):
    turn_id: str
    ending: Ending
    failure: Failure | None = None


class PreambleSent(Value):
    """The agent has the preamble of this turn's prompt, so no later prompt needs to carry it."""

    turn_id: str


class PreambleLost(Value):
    """The agent has not kept the prompt after all. It comes before the turn's end."""

    turn_id: str


class SteerDelivered(Value):
    """The model has this prompt in its context from here on. It comes before the turn's end, or never."""

    prompt_id: str


class SteerLost(Value):
    """The agent has dropped a prompt that seemed to be delivered. It comes before the turn's end."""

    prompt_id: str


class SteerRefused(Value):
    """The agent has not taken this prompt into the turn, and has not kept it."""

    prompt_id: str
    why: str = ""
    """Empty if the turn was over."""


class PromptBookmarked(Value):
    """The agent can fork its session just ahead of this turn's prompt: see `Launch.fork_at`."""

    turn_id: str
    bookmark: str


class TextAdded(Value):
    part_id: str
    """Names one run of text. Never reused, not even by a restarted agent."""
    text: str
    reasoning: bool = False


class TextSettled(Value):
    """The whole text of a part, which repairs any gap in what was streamed. Safe to repeat."""

    part_id: str
    text: str
    reasoning: bool = False


class ToolUpdated(Value):
    call: ToolCall


class PlanUpdated(Value):
    steps: tuple[PlanStep, ...]
    unread: int = 0
    """How many more follow, beyond the limit."""


class UsageUpdated(Value):
    usage: Usage
    """A field that is None keeps its last value."""
    subagent: str = ""
    """The id of a subagent's session, for a cost that the main agent's total leaves out."""


class RequestOpened(Value):
    """Safe to repeat."""

    request: Request


class RequestChanged(Value):
    """The agent has described an open request anew. An answer to the earlier form must not count for this one."""

    request: PermissionRequest


class RequestExpired(Value):
    """The agent no longer waits for this request, or our answer to it did not count."""

    request_id: str
    why: str


class AllowedElsewhere(Value):
    """The agent has obeyed an allow that we did not send, whatever our own answer was or would have been."""

    request: PermissionRequest


class StopNeeded(Value):
    """The agent has got round our cards, so its turn must not go on."""

    cause: Failure


class RetryScheduled(Value):
    """The agent will call its provider again. The next text or tool call means that it got through."""

    cause: str
    attempt: int | None = None
    at: float | None = None
    """Seconds since the epoch."""


class NoticeRaised(Value):
    level: Level
    text: str
    detail: str = ""
    remedy: str = ""


class ModelReported(Value):
    """The model that the agent uses now."""

    choice: ModelChoice


class ModelsChanged(Value):
    """The agent's model lists are worth fetching again."""


class SessionTitled(Value):
    """What the agent calls the conversation now. It may be a placeholder, or only the start of a prompt."""

    title: str


class CommandsListed(Value):
    commands: tuple[SlashCommand, ...]


class OptionsListed(Value):
    """All of them, after each change. None decides what the agent asks about."""

    options: tuple[AgentOption, ...]


class RateLimitsReported(Value):
    """All that the agent knows of. With none, the earlier ones stand until they reset."""

    limits: tuple[RateLimit, ...]


class BackgroundChanged(Value):
    jobs: tuple[BackgroundJob, ...]


class ConnectionChanged(Value):
    connected: bool


class AgentExited(Value):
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
    | SteerDelivered
    | SteerLost
    | SteerRefused
    | PromptBookmarked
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
    | SessionTitled
    | CommandsListed
    | OptionsListed
    | RateLimitsReported
    | BackgroundChanged
    | ConnectionChanged
    | AgentExited
)
