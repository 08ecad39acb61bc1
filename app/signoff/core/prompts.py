"""What the user sends."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from signoff.core.slicing import slices
from signoff.core.value import Value

PROMPT_LIMIT = 12 * 1024 * 1024
"""In UTF-8, with all its pastes."""
HISTORY_ENTRIES = 1000
HISTORY_CHARACTERS = 24_000_000
"""Two prompts of the largest size, so that one does not push out all the others."""

# A path such as /etc/hosts is no command.
SLASH_COMMAND = re.compile(r"(/[\w:.-]{1,200})(?:\s+(.*))?", re.DOTALL)
AGENTS_OWN = "/agent:"
"""Ahead of a name, it means the agent's command, even if signoff has one of that name."""


class Attachment(Value):
    name: str
    path: str
    """Absolute."""
    mime: str
    """"text/plain" for any text, else an image type."""
    data: bytes
    read_as: str = ""
    """How a text that is not UTF-8 on disk was read. `data` is always UTF-8."""
    lines: tuple[int, int] | None = None
    """The first and the last, if it is only a part of the file. `data` then starts by saying so."""


class Prompt(Value):
    id: str
    """Also the id of the turn that it starts."""
    text: str
    attachments: tuple[Attachment, ...] = ()
    preamble: str = ""
    """Words of ours for the model, sent ahead of the text: what was undone, or a carried-over conversation."""

    @property
    def size(self) -> int:
        """The characters of its text and the bytes of its attachments."""
        return len(self.text) + sum(len(file.data) for file in self.attachments)


class When(Enum):
    """When a prompt that is sent during a turn should reach the model."""

    AFTER_TURN = auto()
    NEXT_CALL = auto()
    """It steers the turn. Where that cannot be done, it waits for the turn's end."""
    AFTER_STOP = auto()
    """The turn is stopped for it."""


class Steer(Enum):
    WAITING = auto()
    """For the agent to get the turn's own prompt."""
    SENT = auto()
    """The agent has it, and the model does not yet. Only the turn's end takes it back."""


class Queued(Value):
    prompt: Prompt
    held: bool = False
    """Not sent until the user says so."""
    steer: Steer | None = None
    """Set while it is meant for the running turn."""

    @property
    def state(self) -> str:
        return "steer" if self.steer else "held" if self.held else "queued"


class SlashCommand(Value):
    name: str
    """Without the slash."""
    description: str = ""
    hint: str = ""


def fits_prompt(parts: Sequence[str]) -> bool:
    if 4 * sum(map(len, parts)) <= PROMPT_LIMIT:
        return True
    pieces = (piece for part in parts for piece in slices(part))
    return sum(len(piece.encode(errors="replace")) for piece in pieces) <= PROMPT_LIMIT
