"""What a transcript keeps so that a conversation can go back to an earlier prompt, and return from there."""

from enum import StrEnum

from signoff.core.models import Usage
from signoff.core.value import Value


class AgentMemory(Value):
    """How to give an agent again what it knew of the conversation at one moment."""

    agent: str
    directory: str
    session: str | None
    """The agent's own id for it."""
    fork_at: str = ""
    """An adapter's bookmark. With one, only what that session holds ahead of the bookmark counts."""
    preamble: str = ""
    """What the model had yet to be told."""


class RewindState(StrEnum):
    GOING = "going"
    """The files are being restored. The conversation follows once they are."""
    DONE = "done"
    RETURNING = "returning"
    """The same, for taking it back."""
    TAKEN_BACK = "taken back"


class Rewind(Value):
    """A part of the notice that follows the turns which it abandons."""

    id: str
    """The ledger's entry has it too, if files went back."""
    length: int
    """How many blocks it abandons."""
    state: RewindState
    left: AgentMemory
    usage: Usage
    """Both as they were just before."""
    last_undo: int = 0
    """The ledger's latest undo or revert before it. /redo takes later ones first."""

    @property
    def is_in_force(self) -> bool:
        return self.state in (RewindState.DONE, RewindState.RETURNING)
