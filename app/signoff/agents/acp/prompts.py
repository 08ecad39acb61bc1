"""A prompt as content blocks, in the best form that the agent takes."""

import base64
from functools import partial
from pathlib import Path
from urllib.parse import quote

from signoff.agents.acp.quirks import Quirks
from signoff.agents.acp.wire import Json
from signoff.agents.literal import literal
from signoff.boundary.views import FileView
from signoff.core.prompts import Attachment, Prompt
from signoff.core.value import replace


def as_written(prompt: Prompt, quirks: Quirks, directory: Path, view: FileView) -> Prompt:
    """The prompt in a form from which this agent attaches nothing by itself."""
    is_command = prompt.text.lstrip().startswith("/")
    if not (quirks.expands_mentions or (quirks.expands_arguments and is_command)):
        return prompt
    defused = partial(literal, directory=directory, files=view, is_command=is_command)
    # Claude takes mentions from an attached file too, and OpenCode adds that file to a command's arguments.
    files = tuple(
        replace(file, data=defused(file.data.decode(errors="replace")).encode()) if file.mime == "text/plain" else file
        for file in prompt.attachments
    )
    return replace(prompt, text=defused(prompt.text), attachments=files, preamble=defused(prompt.preamble))


def text_block(words: str) -> Json:
    return {"type": "text", "text": words}


def attachment_block(attachment: Attachment, capabilities: Json) -> Json:
    uri = "file://" + quote(attachment.path, errors="surrogateescape")
    if attachment.lines:
        uri += "#L{}:{}".format(*attachment.lines)
    if attachment.mime == "text/plain":
        words = attachment.data.decode(errors="replace")
        if capabilities.get("embeddedContext"):
            return {"type": "resource", "resource": {"uri": uri, "mimeType": attachment.mime, "text": words}}
        return text_block(f"\n\nThe file {attachment.name} holds:\n{words}")
    if capabilities.get("image"):
        return {"type": "image", "mimeType": attachment.mime, "data": base64.b64encode(attachment.data).decode()}
    return {"type": "resource_link", "uri": uri, "name": attachment.name, "mimeType": attachment.mime}
