"""pi has no permissions, and its ACP adapter drops a provider's errors. An extension of ours supplies both."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from signoff.agents.acp.wire import Json, fields, text
from signoff.agents.launch import Launch
from signoff.agents.spec import beside
from signoff.core.value import replace

_EXTENSION = Path(__file__).with_name("pi_extension")
_PROGRAM = "PI_ACP_PI_COMMAND"
_ASKS = "signoff: tool call"


def is_started_by(command: Sequence[str]) -> bool:
    return any(re.fullmatch(r"(.*/)?pi-acp(@[^/]*)?", word) for word in command)


def made_to_ask(command: Sequence[str], launch: Launch) -> Launch:
    program = launch.environment.get(_PROGRAM) or beside(Path(command[0]), "pi")
    ours = {_PROGRAM: str(_EXTENSION / "pi"), "SIGNOFF_PI": program}
    return replace(launch, environment={**launch.environment, **ours}, own_files=(*launch.own_files, _EXTENSION))


def about_its_call(request: Json) -> Json:
    """The adapter passes the extension's request on as a dialog, whose message says which call it is about."""
    dialog = fields(request, "toolCall", "rawInput")
    if text(dialog, "title") != _ASKS:
        return request
    try:
        return request | {"toolCall": fields(json.loads(text(dialog, "message")))}
    except (ValueError, RecursionError):
        return request


def banner_in(opened: Json) -> str:
    """It names this as the session opens, and then sends it as chat."""
    return text(opened, "_meta", "piAcp", "startupInfo")
