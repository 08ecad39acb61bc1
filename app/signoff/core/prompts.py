"""What the user sends."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    path: str
    """Absolute."""
    mime: str
    """"text/plain" for any text, else an image type."""
    data: bytes
    read_as: str = ""
    """How a text that is not UTF-8 on disk was read. `data` is always UTF-8."""


@dataclass(frozen=True, slots=True)
class Prompt:
    id: str
    """Also the id of the turn that it starts."""
    text: str
    attachments: tuple[Attachment, ...] = ()
    preamble: str = ""
    """Words of ours for the model, sent ahead of the text: what was undone, or a carried-over conversation."""


@dataclass(frozen=True, slots=True)
class Queued:
    prompt: Prompt
    held: bool = False
    """Not sent until the user says so."""


@dataclass(frozen=True, slots=True)
class SlashCommand:
    name: str
    """Without the slash."""
    description: str = ""
    hint: str = ""
