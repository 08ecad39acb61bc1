"""What is true of one agent, and would be unsafe to assume of any other."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from signoff.agents.catalogue import AgentSpec


@dataclass(frozen=True, slots=True)
class Quirks:
    title_is_command: bool = False
    """It sends no arguments, and the exact command as the title. Other agents' titles are only labels."""
    embedding_drops_images: bool = False
    commands_survive_stop: bool = False
    arguments_trail: bool = False
    """A request can overtake the update that has the file's content or the command's directory."""
    unlisted_commands: frozenset[str] = frozenset()
    session_params: Mapping[str, object] = field(default_factory=dict)
    """Added to the call that opens or restores a session."""


# Otherwise a classifier of Claude's decides on commands while it plans, and no request is sent.
_ASK_WHILE_PLANNING = {"_meta": {"claudeCode": {"options": {"settings": {"useAutoModeDuringPlan": False}}}}}
_BY_NAME = {
    "claude": Quirks(session_params=_ASK_WHILE_PLANNING),
    "gemini": Quirks(title_is_command=True, embedding_drops_images=True),
    "codex": Quirks(commands_survive_stop=True),
    "opencode": Quirks(arguments_trail=True, unlisted_commands=frozenset({"compact"})),
}


def quirks_of(known: AgentSpec | None) -> Quirks:
    return _BY_NAME.get(known.name if known else "", Quirks())
