"""The one interface between a session and any agent.

`prompt`, `steer`, `answer`, `stop` and the setters never wait and never raise, so that the session can decide and
act in one step. They take effect in the order of the calls, and their failures come back as events. The coroutines
raise `SignoffError` and nothing else. Events are emitted on the event loop, and never from inside one of these calls.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence

from signoff.agents.launch import Launch
from signoff.core.agent_options import AgentOption
from signoff.core.asking import AskingGap
from signoff.core.conversations import OwnConversation
from signoff.core.events import AgentEvent
from signoff.core.failure import SignoffError
from signoff.core.logins import LoginMethod, Visit
from signoff.core.mcp import McpStatus
from signoff.core.models import ModelChoice, ModelList, Provider
from signoff.core.prompts import Prompt
from signoff.core.requests import Answer
from signoff.core.transcript import Block
from signoff.core.value import Value

Emit = Callable[[AgentEvent], None]
MESSAGE_LIMIT = 64 * 1024 * 1024


class AgentInfo(Value):
    name: str
    version: str
    session_id: str
    log: str
    """The log that best explains the agent's failures."""
    pid: int | None = None
    """None for a server that we only attached to."""
    model: ModelChoice | None = None
    """What a prompt would use if we chose nothing."""
    takes_reasons: bool = False
    """The model reads a deny's reason within the turn. Otherwise the session sends it as the next prompt."""
    takes_images: bool = False
    takes_keys: bool = False
    """`key_providers` and `connect_key` work."""
    takes_steers: bool = False
    """`steer` works."""
    reads_others: bool = False
    """`history` works beside the session."""
    login_method: str = ""
    """The one that this process had to be sent before it opened the session."""
    options: tuple[AgentOption, ...] = ()
    """As they are at the start. `OptionsListed` follows each change."""
    copied_cost: float = 0
    """What the running total of a new fork begins at."""
    asking_gap: AskingGap | None = None
    history: Sequence[Block] = ()
    """Only for `Launch.wants_history`, and if the agent can tell it."""


class Agent(ABC):
    """One agent process with one session in it. After `close` or `AgentExited`, the session makes a new one."""

    @abstractmethod
    async def start(self, launch: Launch, emit: Emit) -> AgentInfo:
        """Returns once prompts can be sent, with the agent in its asking mode. `close` must follow, even a failure."""

    @abstractmethod
    def prompt(self, prompt: Prompt, *, retry: bool = False) -> None:
        """Start a turn, while none runs. One `TurnEnded` with the prompt's id follows, or else `AgentExited`.

        A text that names one of the agent's listed slash commands runs that command. `retry` means that an earlier
        process died with this prompt: the turn is run again without the model getting the message twice. The adapter
        keeps no preamble for later: `PreambleSent` says that it went, and without that the session sends it again.
        """

    def steer(self, prompt: Prompt) -> None:
        """Add a prompt to the running turn, for the model's next call. It never answers a request or starts a turn.

        Prompts arrive in the order of the calls. By the turn's end, each has had a `SteerDelivered` with no
        `SteerLost` after it, or else is gone from the agent, so that the session can send it again.
        """
        raise NotImplementedError("called only if `AgentInfo.takes_steers`")

    @abstractmethod
    def answer(self, request_id: str, answer: Answer) -> None:
        """Called exactly once for each opened request, unless it expired first."""

    @abstractmethod
    def stop(self) -> None:
        """Interrupt the turn and its subagents, whoever began it. Its open requests are withdrawn in the same step.

        An allow that has not reached the wire yet never will, and is reported as `RequestExpired`. `TurnEnded` comes
        only when the agent is ready for the next prompt.
        """

    @abstractmethod
    def set_model(self, choice: ModelChoice) -> None:
        """Never ends a turn. Holds for every later prompt; `ModelReported` says when it has taken effect."""

    @abstractmethod
    def set_planning(self, planning: bool) -> None:
        """Select the agent's own planning mode, or else its asking mode: now if it can, else with the next prompt."""

    def set_option(self, option_id: str, value: str) -> None:
        """Never ends a turn. Holds from the next one; `OptionsListed` says when it has taken effect."""
        raise NotImplementedError("called only for an option of `OptionsListed`")

    @abstractmethod
    def model_lists(self) -> Mapping[str, Callable[[], Awaitable[ModelList]]]:
        """The agent's lists by name, each with the call that fetches it. The session adds time-outs and retries."""

    @abstractmethod
    def compact(self, turn_id: str) -> None:
        """Have the agent summarise its context, as a turn with this id."""

    @abstractmethod
    async def close(self, grace: float) -> None:
        """Interrupt any turn, give the agent `grace` seconds to leave, then end it and all that it started."""

    async def end_job(self, job_id: str) -> None:
        raise SignoffError("This agent cannot end one background job", remedy="Stop the agent to end them all.")

    async def mcp_states(self) -> list[McpStatus]:
        """As far as the agent says: of its own MCP servers too, and of those in `Launch.mcp` that it does not take."""
        return []

    async def saved_approvals(self) -> Mapping[str, str]:
        """The lasting approvals that the agent itself keeps for this project: what each covers, by its id."""
        return {}

    async def remove_saved_approval(self, approval_id: str) -> None:
        raise SignoffError("This agent's approvals cannot be removed from signoff", remedy="Use its own settings.")

    async def connect(self, launch: Launch) -> None:  # noqa: B027
        """In place of `start`: run the agent with no session, for the next four calls. `close` must follow."""

    async def login_methods(self) -> tuple[LoginMethod, ...]:
        return ()

    async def log_in(self, method: LoginMethod, values: Mapping[str, str], visit: Visit) -> None:
        """Only after `connect`. `values` are for the method's fields. The caller bounds it, and `close` ends it."""
        raise SignoffError("This agent takes no login from signoff", remedy="Use its own login.")

    async def conversations(self) -> list[OwnConversation] | None:
        """Those that the agent keeps for its folder: all, or more than `MOST_LISTED`. None if it cannot list any."""
        return None

    async def history(self, conversation_id: str) -> list[Block]:
        """Of one of `conversations`, which stays as it is."""
        raise SignoffError("This agent cannot show an earlier conversation")

    async def key_providers(self) -> tuple[Provider, ...]:
        """The providers that `connect_key` can log in to."""
        raise SignoffError("This agent takes no API key from signoff", remedy="Use its own login.")

    async def connect_key(self, provider_id: str, key: str) -> None:
        """Called only while no turn runs."""
        raise SignoffError("This agent takes no API key from signoff", remedy="Use its own login.")
