"""A prompt as content blocks, in the best form that the agent takes."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from signoff.agents.acp.quirks import Quirks
from signoff.agents.acp.wire import Json
from signoff.agents.literal import literal
from signoff.agents.outgoing import LongText, base64_text, decoded_parts, text_of
from signoff.boundary.views import FileView
from signoff.core.prompts import Attachment, Prompt

Defuse = Callable[[str], str]


def defuser(prompt: Prompt, quirks: Quirks, directory: Path, view: FileView) -> Defuse | None:
    """Gives text a form from which this agent attaches nothing by itself. None if it needs none."""
    is_command = prompt.text.lstrip().startswith("/")
    if quirks.expands_mentions or (quirks.expands_arguments and is_command):
        return partial(literal, directory=directory, files=view, is_command=is_command)
    return None


def text_block(words: str, defuse: Defuse | None = None) -> Json:
    return {"type": "text", "text": text_of(len(words), lambda: [defuse(words)]) if defuse else words}


def attachment_block(attachment: Attachment, capabilities: Json, defuse: Defuse | None) -> Json:
    uri = "file://" + quote(attachment.path, errors="surrogateescape")
    if attachment.lines:
        uri += "#L{}:{}".format(*attachment.lines)
    if attachment.mime == "text/plain":
        if capabilities.get("embeddedContext"):
            words = _file_text(attachment.data, defuse)
            return {"type": "resource", "resource": {"uri": uri, "mimeType": attachment.mime, "text": words}}
        return {"type": "text", "text": _file_text(attachment.data, defuse, f"\n\nThe file {attachment.name} holds:\n")}
    if capabilities.get("image"):
        return {"type": "image", "mimeType": attachment.mime, "data": base64_text(attachment.data)}
    return {"type": "resource_link", "uri": uri, "name": attachment.name, "mimeType": attachment.mime}


def _file_text(data: bytes, defuse: Defuse | None, ahead: str = "") -> str | LongText:
    """Claude takes mentions from an attached file too, and OpenCode adds that file to a command's arguments."""
    if defuse:
        return text_of(len(data), lambda: [ahead, defuse("".join(decoded_parts(data)))])
    return text_of(len(data), lambda: chain([ahead], decoded_parts(data)))
