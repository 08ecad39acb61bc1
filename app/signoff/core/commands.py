"""What the user, or a rule acting for them, tells the state machine to do."""

from dataclasses import dataclass

from signoff.core.requests import Outcome


@dataclass(frozen=True, slots=True)
class BeginTurn:
    turn_id: str


@dataclass(frozen=True, slots=True)
class AllowRequest:
    request_id: str
    by: str


@dataclass(frozen=True, slots=True)
class DenyRequest:
    request_id: str
    by: str
    reason: str = ""
    outcome: Outcome = Outcome.DENIED
    """`PARTLY_ALLOWED` when we wrote a part ourselves: to the agent that is still a deny."""


@dataclass(frozen=True, slots=True)
class AnswerQuestion:
    request_id: str
    by: str
    answers: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Stop:
    by: str = "Stop"


TurnCommand = BeginTurn | AllowRequest | DenyRequest | AnswerQuestion | Stop
