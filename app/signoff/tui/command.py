"""How a command is declared: once, with its name, keys, help and handler. The declarations are in `commands/`.

Help, the palette, completion and the config's `[keys]` all come from them. A handler names what it uses as its
parameters, and `command_runner.py` supplies each by that name.
"""

from collections.abc import Awaitable, Callable, Mapping
from enum import StrEnum
from typing import Any, Protocol, TypeVar

from signoff.core.value import Value
from signoff.session.services import Services
from signoff.session.session import Session

Handler = TypeVar("Handler", bound=Callable[..., object])
Words = Callable[[Session, Services], Awaitable[Mapping[str, str]]]


class Group(StrEnum):
    """The headings of the help and the palette, in their order."""

    CARDS = "Cards"
    AGENT = "Agent"
    PROMPT = "Prompt"
    SESSIONS = "Sessions"
    SHELL = "Shell"
    READING = "Reading and review"
    APP = "signoff"


class Command(Value):
    name: str
    """As the config's `[keys]` knows it."""
    group: Group
    help: str
    handler: Callable[..., object]
    """A plain function runs at once. A coroutine runs as a flow, so that it can show dialogs."""
    keys: tuple[str, ...]
    """Each is one key, or two pressed one after the other."""
    slash: str
    """As it is typed, with any argument in brackets."""
    synonyms: tuple[str, ...]
    """What other clients call it. Completion offers ours, unless the agent has a command of that name."""
    short: str
    """For the hint that follows the first of two keys."""
    in_palette: bool
    holds_keys: bool
    """Later keys wait until its coroutine has ended. Such a coroutine must show no dialog."""
    yields_keys: bool
    """It gives up a key that the config uses. Set it on a new command, so that no config stops loading."""
    words: Words | None
    """Lists what Tab completes in its argument, with a description of each."""

    @property
    def slash_name(self) -> str:
        return self.slash.partition(" ")[0]


class Run(Protocol):
    def __call__(self, handler: Callable[..., object], argument: str = "") -> Awaitable[Any]:
        """Runs another handler as a part of this flow, in the same tab, and returns its result."""


class RunIn(Protocol):
    def __call__(self, session: Session, handler: Callable[..., object], argument: str = "") -> Awaitable[Any]:
        """As `Run`, in the tab of another session."""


DECLARED: list[Command] = []


def command(
    name: str,
    group: Group,
    help: str,
    *keys: str,
    slash: str = "",
    synonyms: tuple[str, ...] = (),
    short: str = "",
    in_palette: bool = True,
    holds_keys: bool = False,
    yields_keys: bool = False,
    words: Words | None = None,
) -> Callable[[Handler], Handler]:
    def declare(handler: Handler) -> Handler:
        DECLARED.append(
            Command(
                name, group, help, handler, keys, slash, synonyms, short, in_palette, holds_keys, yields_keys, words
            )
        )
        return handler

    return declare
