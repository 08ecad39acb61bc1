"""What is true of one agent, and would be unsafe to assume of any other."""

from dataclasses import dataclass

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


_BY_NAME = {
    "gemini": Quirks(title_is_command=True, embedding_drops_images=True),
    "codex": Quirks(commands_survive_stop=True),
    "opencode": Quirks(arguments_trail=True, unlisted_commands=frozenset({"compact"})),
}


def quirks_of(known: AgentSpec | None) -> Quirks:
    return _BY_NAME.get(known.name if known else "", Quirks())
