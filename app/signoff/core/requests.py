"""What an agent asks of the user, and the answers that it can get."""

from enum import StrEnum

from signoff.core.network import Attempt
from signoff.core.tools import Action, Footprint
from signoff.core.value import Value


class PermissionRequest(Value):
    id: str
    """Never reused, not even by a restarted agent."""
    action: Action
    title: str
    tool_id: str | None = None
    """Several requests may share one."""
    subagent: str | None = None
    footprint: Footprint = Footprint()
    detail: str = ""
    """Whatever else the user must see to judge it, such as an unknown tool's arguments."""
    deny_group: str | None = None
    """The agent takes a deny of one request as a deny of every open one in the same group."""
    obstacle: str = ""
    """Why no allow of ours can be sent, if none can."""
    plan: str | None = None
    """In Markdown, if the agent asks to stop planning and carry this out. Only the user answers such a request."""
    attempt: Attempt | None = None
    """If it is the sandbox's proxy that asks, and not the agent."""


class Choice(Value):
    label: str
    description: str = ""


class Question(Value):
    text: str
    header: str = ""
    choices: tuple[Choice, ...] = ()
    multiple: bool = False
    takes_own_words: bool = True


class QuestionRequest(Value):
    id: str
    questions: tuple[Question, ...]
    tool_id: str | None = None
    subagent: str | None = None


Request = PermissionRequest | QuestionRequest


def is_plan(request: Request) -> bool:
    return isinstance(request, PermissionRequest) and request.plan is not None


def is_network(request: Request) -> bool:
    return isinstance(request, PermissionRequest) and request.attempt is not None


class Allow(Value):
    """Once, always: lasting grants are ours, never the agent's."""


class Deny(Value):
    reason: str = ""


class Reply(Value):
    answers: tuple[tuple[str, ...], ...]
    """For each question, the chosen labels or the typed text."""


class Withdraw(Value):
    """The turn is stopped or over. The agent still needs an answer, because silence hangs it."""


Answer = Allow | Deny | Reply | Withdraw


class Outcome(StrEnum):
    ALLOWED = "allowed"
    PARTLY_ALLOWED = "partly allowed"
    DENIED = "denied"
    ANSWERED = "answered"
    WITHDRAWN = "withdrawn"
    EXPIRED = "expired"
    UNASKED = "ran without asking"


USER = "you"
NO_SCREEN = "signoff run"
"""Who denies a request that would need a card, where there is no screen."""
NOBODY_TO_APPROVE = "This needs the user's approval, and nobody is there to give it. Go on without it if you can."
NOBODY_TO_ANSWER = (
    "Nobody is there to answer. Go on if you can, and say in your reply what you assumed or need to know."
)
NOBODY_TO_READ_PLAN = "Nobody is there to approve the plan, so do not carry it out."


def reason_with_no_screen(request: Request) -> str:
    if isinstance(request, QuestionRequest):
        return NOBODY_TO_ANSWER
    return NOBODY_TO_READ_PLAN if is_plan(request) else NOBODY_TO_APPROVE


class Decision(Value):
    outcome: Outcome
    by: str = ""
    """Who or what decided: "you", "Stop", "mode auto", "rule run(make *)"."""
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.outcome} by {self.by}" if self.by else str(self.outcome)
