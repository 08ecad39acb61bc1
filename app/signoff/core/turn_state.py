"""The life of one turn, as a table of states.

`turns.py` decides which requests may be answered. This module says how far the current turn has got, which decides
what a Stop, a failure or the agent's death means for it. An event that the table does not list is a bug of ours.
"""

from enum import Enum, auto

from signoff.core.events import RetryScheduled
from signoff.core.prompts import Prompt
from signoff.core.value import Value, replace


class TurnState(Enum):
    UNSENT = auto()
    """The prompt waits for the agent, its model or the first checkpoint. No agent has had it."""
    SENT = auto()
    """The agent has the prompt, and has done nothing that a repeat would do twice."""
    ACTED = auto()
    """An allow was sent, or something ran unasked. Only the user may have the turn run again."""
    LOST = auto()
    """An agent died with the prompt. The next one gets it as a repeat."""
    FAILED = auto()
    """The agent or its provider gave up. A retry is a new prompt."""
    CANCELLED = auto()
    """Stopped before any agent had the prompt."""
    STOPPING = auto()
    DENYING = auto()
    """Stopped by us, so that the reason for a deny can go as the next prompt."""


class TurnEvent(Enum):
    SEND = auto()
    ACT = auto()
    STOP = auto()
    DENY = auto()
    FAIL = auto()
    AGENT_EXIT = auto()


_S, _E = TurnState, TurnEvent
_INTERRUPTED = {_E.STOP: _S.STOPPING, _E.DENY: _S.DENYING}
_RUNNING = {**_INTERRUPTED, _E.ACT: _S.ACTED, _E.FAIL: _S.FAILED, _E.AGENT_EXIT: _S.LOST}
_NOT_RUNNING = (_E.ACT, _E.FAIL, _E.AGENT_EXIT)
"""While the prompt waits, these come of the agent's start or of its background work, and change nothing."""
TRANSITIONS: dict[TurnState, dict[TurnEvent, TurnState]] = {
    _S.UNSENT: {_E.SEND: _S.SENT, _E.STOP: _S.CANCELLED, _E.DENY: _S.DENYING, **dict.fromkeys(_NOT_RUNNING, _S.UNSENT)},
    _S.LOST: {_E.SEND: _S.SENT, **_INTERRUPTED, **dict.fromkeys(_NOT_RUNNING, _S.LOST)},
    _S.SENT: _RUNNING,
    _S.ACTED: _RUNNING,
    _S.FAILED: {},
    _S.CANCELLED: {_E.ACT: _S.CANCELLED},
    _S.STOPPING: {_E.ACT: _S.STOPPING},
    _S.DENYING: {_E.ACT: _S.DENYING},
}


class Turn(Value):
    id: str
    """Its prompt, its summary, its decisions and its checkpoints all carry this."""
    prompt: Prompt | None
    """None for a compaction, and for a turn that the agent began by itself."""
    state: TurnState
    started: float
    cost_before: float
    attempt: int = 1
    """Only the first attempt is repeated without asking the user."""
    stopped_at: float | None = None
    provider_retry: RetryScheduled | None = None
    steers: tuple[Prompt, ...] = ()
    """The prompts that have joined it."""
    makes_way: bool = False
    """It was stopped for a prompt, which its end must not hold."""

    @property
    def is_waiting(self) -> bool:
        """The prompt is still to be given to the current agent."""
        return self.state in (TurnState.UNSENT, TurnState.LOST)

    @property
    def can_be_steered(self) -> bool:
        return self.prompt is not None and self.stopped_at is None

    def after(self, event: TurnEvent) -> "Turn":
        return replace(self, state=TRANSITIONS[self.state][event])
