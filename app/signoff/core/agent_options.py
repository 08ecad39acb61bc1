"""What an agent lets the user choose besides the model and the mode, such as a fast mode or OpenCode's agent."""

from collections.abc import Sequence
from typing import TypeVar

from signoff.core.failure import SignoffError
from signoff.core.models import ModelChoice
from signoff.core.value import Value


class OptionValue(Value):
    id: str
    name: str
    description: str = ""
    model: ModelChoice | None = None
    """The model that the agent's config gives this value."""


ON, OFF = OptionValue("on", "On"), OptionValue("off", "Off")


class AgentOption(Value):
    id: str
    name: str
    values: tuple[OptionValue, ...]
    current: str
    """The id of a value."""
    default: str
    description: str = ""
    is_pending: bool = False
    """`current` was chosen, and the agent does not use it yet."""
    caveat: str = ""
    """What the user should know about a change in mid-conversation."""

    @property
    def is_switch(self) -> bool:
        return {value.id for value in self.values} == {ON.id, OFF.id}

    @property
    def current_name(self) -> str:
        return next((value.name for value in self.values if value.id == self.current), self.current)

    def __str__(self) -> str:
        return self.name if self.is_switch and self.current == ON.id else f"{self.name}: {self.current_name}"


class OptionChoice(Value):
    """As a session stores it."""

    option: str
    value: str
    default: str
    """What the option began with. An agent that restores the session may begin with `value` instead."""


_MOST_WORDS = 20
_Named = TypeVar("_Named", AgentOption, OptionValue)


def split_choice(text: str, options: Sequence[AgentOption]) -> tuple[str, str]:
    """The option's name and the value's. Either may have several words, as in "fast mode on"."""
    words, known = text.split(), {name.casefold() for option in options for name in (option.id, option.name)}
    length = next(
        (end for end in range(min(len(words), _MOST_WORDS), 0, -1) if " ".join(words[:end]).casefold() in known), 1
    )
    return " ".join(words[:length]), " ".join(words[length:])


def named(name: str, among: Sequence[_Named], noun: str) -> _Named:
    """By its id, else by its id or name in any case."""
    found = [each for each in among if each.id == name] or [
        each for each in among if name.casefold() in (each.id.casefold(), each.name.casefold())
    ]
    if not found:
        raise SignoffError(f"There is no {noun} {name}", f"Choose from: {', '.join(each.id for each in among)}.")
    return found[0]
