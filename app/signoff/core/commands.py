"""What the user, or a rule acting for them, tells the state machine to do."""

from signoff.core.requests import Outcome
from signoff.core.value import Value


class BeginTurn(Value):
    turn_id: str


class AllowRequest(Value):
    request_id: str
    by: str


class DenyRequest(Value):
    request_id: str
    by: str
    reason: str = ""
    outcome: Outcome = Outcome.DENIED
    """`PARTLY_ALLOWED` when we wrote a part ourselves: to the agent that is still a deny."""


class AnswerQuestion(Value):
    request_id: str
    by: str
    answers: tuple[tuple[str, ...], ...]


class Stop(Value):
    by: str = "Stop"


TurnCommand = BeginTurn | AllowRequest | DenyRequest | AnswerQuestion | Stop
