"""The state machine for turns and requests.

It owns the open requests, and holds to three rules whatever the order of its inputs:

- A request is open only while its turn is running. Stop, the turn's end and the agent's death settle them all.
- Each request is settled exactly once.
- An `Allow` is produced only for an open request.

The caller carries out the returned effects in order, before any `await`. An input that no longer applies, such as an
allow after Stop, returns none.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import assert_never

from signoff.core.commands import AllowRequest, AnswerQuestion, BeginTurn, DenyRequest, Stop, TurnCommand
from signoff.core.events import (
    AgentExited,
    AllowedElsewhere,
    RequestChanged,
    RequestExpired,
    RequestOpened,
    TurnEnded,
    TurnStarted,
)
from signoff.core.requests import (
    Allow,
    Answer,
    Decision,
    Deny,
    Outcome,
    PermissionRequest,
    QuestionRequest,
    Reply,
    Request,
    Withdraw,
)
from signoff.core.value import Value

# Repeats of a request, and word that an answer did not count, follow within moments of the first.
_REMEMBERED, _REMEMBERED_WHOLE = 5000, 100


class Phase(StrEnum):
    IDLE = "idle"
    RUNNING = "running"
    STOPPING = "stopping"


class Interrupt(Value):
    """Tell the agent to stop."""


class Opened(Value):
    """Also for a request that has changed, which is decided afresh."""

    request: Request


class Settled(Value):
    request: Request
    decision: Decision
    answer: Answer | None
    """None when nobody waits for one."""


class Voided(Value):
    """An answer of ours that did not count, because the agent no longer had the request."""

    request: Request
    decision: Decision


class Adopted(Value):
    """A turn that the agent began by itself is now the current one."""

    turn_id: str


class Closed(Value):
    cause: TurnEnded | AgentExited
    stopped: bool


TurnEffect = Interrupt | Opened | Settled | Voided | Adopted | Closed
Input = (
    TurnCommand
    | TurnStarted
    | TurnEnded
    | RequestOpened
    | RequestChanged
    | RequestExpired
    | AllowedElsewhere
    | AgentExited
)


class Turns:
    def __init__(self) -> None:
        self.phase = Phase.IDLE
        self.turn_id: str | None = None
        self._stopped_by: str | None = None
        """Set from a Stop until our next prompt, so that the agent cannot start over by itself."""
        self._open: dict[str, Request] = {}
        self._settled: set[str] = set()
        self._settled_before: set[str] = set()
        self._granted: dict[str, Request] = {}

    @property
    def open(self) -> Mapping[str, Request]:
        return self._open

    def is_open(self, request: Request) -> bool:
        """False too if the agent has changed it since."""
        return self._open.get(request.id) is request

    def denied_with(self, request: Request) -> list[Request]:
        """The other open requests that a deny of this one would deny too."""
        group = _group(request)
        return [other for other in self._open.values() if group and _group(other) == group and other.id != request.id]

    def handle(self, given: Input) -> list[TurnEffect]:
        match given:
            case BeginTurn(turn_id):
                if self.phase is not Phase.IDLE:
                    raise ValueError(f"turn {turn_id} was begun while {self.turn_id} is {self.phase}")
                self._stopped_by = None
                self._begin(turn_id)
                return []
            case TurnStarted(turn_id):
                return self._adopt(turn_id)
            case RequestOpened(request):
                return self._receive(request)
            case RequestChanged(changed):
                if changed.id not in self._open:
                    return []
                self._open[changed.id] = changed
                return [Opened(changed)]
            case AllowRequest(request_id, by):
                if not isinstance(allowed := self._open.get(request_id), PermissionRequest):
                    return []
                return [self._grant(allowed, Decision(Outcome.ALLOWED, by), Allow())]
            case AnswerQuestion(request_id, by, answers):
                if not isinstance(asked := self._open.get(request_id), QuestionRequest):
                    return []
                said = "; ".join(", ".join(answer) for answer in answers)
                return [self._grant(asked, Decision(Outcome.ANSWERED, by, said), Reply(answers))]
            case DenyRequest():
                return self._deny(given)
            case RequestExpired(request_id, why):
                return self._expire(request_id, Decision(Outcome.EXPIRED, reason=why))
            case AllowedElsewhere(request):
                self._granted.pop(request.id, None)
                decision = Decision(Outcome.ALLOWED, "another program")
                if request.id in self._open:
                    return [self._settle(request, decision, None)]
                return [Voided(request, decision)]
            case Stop(by):
                return self._stop(by)
            case TurnEnded(turn_id):
                return self._close(given, "the end of the turn", Withdraw()) if turn_id == self.turn_id else []
            case AgentExited():
                return self._close(given, "the agent's exit", None) if self.turn_id else []
            case _:
                assert_never(given)

    def _begin(self, turn_id: str) -> None:
        self.phase, self.turn_id = Phase.RUNNING, turn_id
        self._granted.clear()

    def _adopt(self, turn_id: str) -> list[TurnEffect]:
        if self.phase is not Phase.IDLE:
            return []
        self._begin(turn_id)
        return [Adopted(turn_id), *(self._stop(self._stopped_by) if self._stopped_by else [])]

    def _receive(self, request: Request) -> list[TurnEffect]:
        if request.id in self._open or request.id in self._settled or request.id in self._settled_before:
            return []
        if self.phase is not Phase.RUNNING:
            decision = Decision(Outcome.WITHDRAWN, self._stopped_by or "the end of the turn")
            return [self._settle(request, decision, Withdraw())]
        self._open[request.id] = request
        return [Opened(request)]

    def _deny(self, deny: DenyRequest) -> list[TurnEffect]:
        if (request := self._open.get(deny.request_id)) is None:
            return []
        others = self.denied_with(request)
        along = Decision(Outcome.DENIED, deny.by, "along with another request")
        return [
            self._settle(request, Decision(deny.outcome, deny.by, deny.reason), Deny(deny.reason)),
            *(self._settle(other, along, Deny(deny.reason)) for other in others),
        ]

    def _expire(self, request_id: str, decision: Decision) -> list[TurnEffect]:
        if request := self._open.get(request_id):
            return [self._settle(request, decision, None)]
        if request := self._granted.pop(request_id, None):
            return [Voided(request, decision)]
        return []

    def _stop(self, by: str) -> list[TurnEffect]:
        if self.phase is not Phase.RUNNING:
            return []
        self.phase, self._stopped_by = Phase.STOPPING, by
        return [Interrupt(), *self._withdraw_all(by, Withdraw())]

    def _close(self, cause: TurnEnded | AgentExited, by: str, answer: Answer | None) -> list[TurnEffect]:
        stopped = self.phase is Phase.STOPPING
        self.phase, self.turn_id = Phase.IDLE, None
        return [*self._withdraw_all(by, answer), Closed(cause, stopped)]

    def _withdraw_all(self, by: str, answer: Answer | None) -> list[TurnEffect]:
        decision = Decision(Outcome.WITHDRAWN, by)
        return [self._settle(request, decision, answer) for request in list(self._open.values())]

    def _grant(self, request: Request, decision: Decision, answer: Answer) -> Settled:
        self._granted[request.id] = request
        if len(self._granted) > _REMEMBERED_WHOLE:
            del self._granted[next(iter(self._granted))]
        return self._settle(request, decision, answer)

    def _settle(self, request: Request, decision: Decision, answer: Answer | None) -> Settled:
        self._open.pop(request.id, None)
        if len(self._settled) >= _REMEMBERED:
            self._settled_before, self._settled = self._settled, set()
        self._settled.add(request.id)
        return Settled(request, decision, answer)


def _group(request: Request) -> str | None:
    return request.deny_group if isinstance(request, PermissionRequest) else None
