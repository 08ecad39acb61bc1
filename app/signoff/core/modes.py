"""How much an agent may do without a card. The mode is ours: every agent stays in its own asking mode."""

from enum import StrEnum


class Mode(StrEnum):
    ASK = "ask"
    EDITS = "edits"
    PLAN = "plan"
    AUTO = "auto"

    @property
    def next(self) -> "Mode":
        """Where Shift+Tab leads. Never to `auto`, which must be asked for by name."""
        return {Mode.ASK: Mode.EDITS, Mode.EDITS: Mode.PLAN}.get(self, Mode.ASK)

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]

    def meaning_in(self, *, sandbox: bool) -> str:
        return "only a new host or one of your rules needs a card" if sandbox and self is Mode.AUTO else self.meaning

    def is_looser_than(self, other: "Mode") -> bool:
        return _STRICTEST_FIRST.index(self) > _STRICTEST_FIRST.index(other)


_STRICTEST_FIRST = (Mode.PLAN, Mode.ASK, Mode.EDITS, Mode.AUTO)
_MEANINGS = {
    Mode.ASK: "edits and commands need a card",
    Mode.EDITS: "edits in the project are allowed; commands need a card",
    Mode.PLAN: "edits are denied; commands need a card",
    Mode.AUTO: "edits in the project and commands are allowed",
}
