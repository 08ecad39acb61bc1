"""What the user sends."""

from signoff.core.value import Value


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


class Queued(Value):
    prompt: Prompt
    held: bool = False
    """Not sent until the user says so."""


class SlashCommand(Value):
    name: str
    """Without the slash."""
    description: str = ""
    hint: str = ""
