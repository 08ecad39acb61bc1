"""What translating either version's events has in common. No I/O: wire JSON in, events and signals out.

Events and fetched history may overlap in any way. What has finished is remembered, so nothing is said twice.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from signoff.agents.arguments import PathBase
from signoff.agents.opencode.tools import Ask, Json, Tool, call_of, is_too_deep, plan_of, request_of
from signoff.core.events import (
    AgentEvent,
    Level,
    ModelReported,
    NoticeRaised,
    PlanUpdated,
    TextSettled,
    ToolUpdated,
    UsageUpdated,
)
from signoff.core.failure import Failure, FailureKind
from signoff.core.models import ModelChoice, Usage
from signoff.core.prompts import Prompt
from signoff.core.redaction import redact
from signoff.core.requests import Request
from signoff.core.tools import BackgroundJob, ToolStatus
from signoff.core.value import Value

_REMEMBERED = 10_000
COMPACTED = NoticeRaised(Level.INFO, "OpenCode summarised the conversation to make room")


class Busy(Value):
    pass


class Idle(Value):
    pass


class Asked(Value):
    request: Request
    session_id: str
    is_whole: bool = True
    """False if a part of its arguments may have been cut off, so that it cannot be shown."""


class Held(Value):
    """A request came before its tool call, or from an unknown session. Unless that changes, ask the server."""


class Answered(Value):
    request_id: str
    allowed: bool


class SessionMoved(Value):
    """A session of ours works in another directory now, so its relative paths mean other files."""

    directory: str


class ProfileUsed(Value):
    session_id: str
    name: str


class ShellStarted(Value):
    tool_id: str
    shell_id: str


class ConfigChanged(Value):
    pass


Chore = Busy | ProfileUsed | ShellStarted | ConfigChanged
"""What one version's calls must react to."""
Output = AgentEvent | Chore | Idle | Asked | Held | Answered | SessionMoved


class Translator(ABC):
    def __init__(self, session_id: str, base: PathBase, since: int = 0) -> None:
        self.session_id, self._base = session_id, base
        self.family: dict[str, str | None] = {session_id: None}
        """Our session and those of its subagents, each with the name to show."""
        self.involved = [session_id]
        """Those whose history may have news."""
        self.since = self._latest = since
        """The server's time, in milliseconds, up to which history has nothing new."""
        self.busy = False
        self.failure: Failure | None = None
        self.cut_short = False
        """The turn ended before the model was done, with no error."""
        self.held: dict[str, Ask] = {}
        self.jobs: dict[str, BackgroundJob] = {}
        self.steers: dict[str, Prompt] = {}
        """Those that the server may have and the model has not, by their messages' ids."""
        self.moved: set[str] = set()
        """The sessions to move back before the next prompt."""
        self.tools: dict[str, Tool] = {}
        """The calls that are not over."""
        self.mcp_servers: set[str] = set()
        """The names of OpenCode's, with which the names of their tools begin."""
        self._streaming: dict[str, bool] = {}
        """The open parts of which we missed nothing, and whether each is reasoning."""
        self._finished: dict[str, bool] = {}
        """What is over, and whether it was a call that succeeded."""
        self._costs: dict[str, float] = {}

    @abstractmethod
    def feed(self, event: Json) -> Iterable[Output]: ...

    @abstractmethod
    def replay(self, session_id: str, messages: list[Json]) -> Iterable[Output]:
        """`messages` are the session's history after `since`, oldest first."""

    @abstractmethod
    def pending(self, entry: Json, *, wait: bool = False) -> Iterable[Output]:
        """A permission request or a question. With `wait`, one that cannot be described in full yet is held."""

    @property
    def has_news(self) -> bool:
        return self._latest > self.since

    def went_on(self, tool_id: str) -> bool:
        """Whether the call has succeeded, or still runs in a busy session."""
        return self._finished.get(tool_id) or (self.busy and tool_id in self.tools)

    def note_gap(self) -> None:
        """Text with a hole in it would read wrongly, so the open parts stay as they are until they come whole."""
        self._streaming.clear()

    def end_turn(self) -> None:
        self.since, self.failure, self.cut_short = self._latest, None, False
        self.involved = [self.session_id, *(job for job in self.jobs if job in self.family)]
        self.held.clear()
        self.steers.clear()
        if not self.jobs:
            self.tools.clear()

    def set_busy(self, busy: bool) -> Iterator[Output]:
        if busy != self.busy:
            self.busy = busy
            yield Busy() if busy else Idle()

    def adopt(self, session_id: str, parent_id: str | None, profile: str | None) -> bool:
        """True if this makes a subagent's session known."""
        if parent_id not in self.family or session_id == self.session_id:
            return False
        if session_id not in self.involved:
            self.involved.append(session_id)
        if session_id in self.family:
            return False
        self.family[session_id] = " › ".join(filter(None, (self.family[parent_id], profile or "subagent")))
        return True

    def note_cost(self, session_id: str, cost: float | None) -> Iterator[Output]:
        """Each session has a total of its own. It only grows, so a lower one was overtaken on its way here."""
        if cost and cost > self._costs.get(session_id, 0):
            self._costs[session_id] = cost
            yield UsageUpdated(Usage(cost=cost), "" if session_id == self.session_id else session_id)

    def _saw(self, time: int) -> None:
        self._latest = max(self._latest, time)

    def _finish(self, key: str, succeeded: bool = False) -> bool:
        """True the first time."""
        if key in self._finished:
            return False
        self._finished[key] = succeeded
        if len(self._finished) > _REMEMBERED:
            del self._finished[next(iter(self._finished))]
        return True

    def _open_text(self, part_id: str, reasoning: bool) -> None:
        if part_id not in self._finished:
            self._streaming[part_id] = reasoning

    def _settle_text(self, part_id: str, text: str, reasoning: bool) -> Iterator[Output]:
        self._streaming.pop(part_id, None)
        if text and self._finish(part_id):
            yield TextSettled(part_id, text, reasoning)

    def _update_tool(self, tool: Tool) -> Iterator[Output]:
        if tool.id in self._finished:
            return
        self.tools[tool.id] = tool
        if tool.name != "todowrite":
            yield ToolUpdated(call_of(tool, self._base, self.mcp_servers))
        elif tool.status is ToolStatus.DONE and not tool.subagent:
            yield PlanUpdated(plan_of(tool.metadata.get("todos", ())))
        for ask in [ask for ask in self.held.values() if ask.tool_id == tool.id]:
            yield from self._ask(ask, wait=True)
        if tool.status.is_over:
            self._finish(tool.id, tool.status is ToolStatus.DONE and not tool.metadata.get("error"))
            del self.tools[tool.id]

    def _ask(self, ask: Ask, wait: bool) -> Iterator[Output]:
        tool = self.tools.get(ask.tool_id or "")
        lacks_arguments = ask.tool_id and (tool is None or tool.status is ToolStatus.PENDING)
        if wait and (lacks_arguments or ask.session_id not in self.family):
            self.held[ask.id] = ask
            yield Held()
        else:
            self.held.pop(ask.id, None)
            request = request_of(ask, tool, self.family[ask.session_id], self._base, self.mcp_servers)
            yield Asked(request, ask.session_id, not is_too_deep(ask.metadata, tool.arguments if tool else {}))

    def _answered(self, request_id: str, reply: str | None) -> Iterator[Output]:
        allowed = reply in ("once", "always")
        if (ask := self.held.pop(request_id, None)) and allowed and ask.session_id in self.family:
            yield from self._ask(ask, wait=False)  # so that the allow is recorded
        yield Answered(request_id, allowed)

    def _end_step(self, message_id: str, finish: str | None, tokens: Json | None) -> Iterator[Output]:
        if not (finish and tokens and self._finish(message_id)):
            return
        if held := tokens["input"] + tokens["output"] + tokens["reasoning"] + sum(tokens["cache"].values()):
            yield UsageUpdated(Usage(context_tokens=held))
        if finish == "length":
            yield NoticeRaised(Level.WARNING, "The reply was cut off at the model's output limit")


def model_report(provider: str, model: str, variant: str | None) -> ModelReported:
    return ModelReported(ModelChoice(f"{provider}/{model}", None if variant == "default" else variant))


def provider_failure(message: str, status: int | None, needs_login: bool = False) -> Failure:
    what = f"The model's provider refused (HTTP {status})" if status else "The call to the model failed"
    kind = FailureKind.LOGIN if needs_login or status == 401 else FailureKind.PROVIDER
    return Failure(what, redact(message).strip() or "It gave no reason.", kind=kind)
