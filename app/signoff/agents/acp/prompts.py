"""A prompt as content blocks, in the best form that the agent takes. No I/O."""

import base64
from urllib.parse import quote

from signoff.agents.acp.wire import Json
from signoff.core.prompts import Attachment


def text_block(words: str) -> Json:
    return {"type": "text", "text": words}


def attachment_block(attachment: Attachment, capabilities: Json) -> Json:
    uri = "file://" + quote(attachment.path, errors="surrogateescape")
    if attachment.mime == "text/plain":
        words = attachment.data.decode(errors="replace")
        if capabilities.get("embeddedContext"):
            return {"type": "resource", "resource": {"uri": uri, "mimeType": attachment.mime, "text": words}}
        return text_block(f"\n\nThe file {attachment.name} holds:\n{words}")
    if capabilities.get("image"):
        return {"type": "image", "mimeType": attachment.mime, "data": base64.b64encode(attachment.data).decode()}
    return {"type": "resource_link", "uri": uri, "name": attachment.name, "mimeType": attachment.mime}
