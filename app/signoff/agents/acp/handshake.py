"""The first words with an agent: what each side can do, then a new or restored session."""

from collections import deque
from dataclasses import dataclass
from importlib.metadata import version

from signoff.agents.acp.wire import Json, at, content_text, fields, integer, text
from signoff.agents.literal import JOINER
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.text import one_line

PROTOCOL_VERSION = 1
_EARLY_UPDATES = 1000
_LONGEST_NAME = 40
# No `fs` and no `terminal`: every agent then does its own I/O. The keys in `_meta` ask for the output of commands, and
# for the command that logs in.
CAPABILITIES: Json = {
    "auth": {"terminal": True},
    "elicitation": {"form": {}, "url": {}},
    "session": {"notices": {}, "cursors": {}, "compaction": {}, "configOptions": {"boolean": {}}},
    "subagents": {},
    "_meta": {"terminal_output": True, "terminal-auth": True},
}


def greeting() -> Json:
    client = {"name": "signoff", "version": version("signoff")}
    return {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": CAPABILITIES, "clientInfo": client}


def check_version(title: str, reply: Json) -> None:
    if (theirs := integer(reply, "protocolVersion")) != PROTOCOL_VERSION:
        why = f"It speaks version {theirs} of ACP." if theirs is not None else "Its handshake names no version of ACP."
        raise SignoffError(f"signoff cannot talk to {title}", why, "Use a release of it that speaks version 1.")


def name_in(reply: Json) -> str:
    """What the agent calls itself. Some give only their package's name."""
    name = text(reply, "agentInfo", "title") or text(reply, "agentInfo", "name").rpartition("/")[2]
    return one_line(name[:_LONGEST_NAME]).strip()


def restoring_method(title: str, reply: Json) -> str:
    """Loading is preferred, because only its replay tells whether the agent kept a prompt that it died with."""
    capabilities = fields(reply, "agentCapabilities")
    if capabilities.get("loadSession"):
        return "session/load"
    if at(capabilities, "sessionCapabilities", "resume") is not None:
        return "session/resume"
    raise SignoffError(f"{title} cannot restore a session", kind=FailureKind.SESSION_GONE)


@dataclass(slots=True)
class Replay:
    """Of the history that an agent replays, all that we need: the last thing that the user said."""

    last_prompt: str = ""
    _answered: bool = False

    def take(self, update: Json) -> bool:
        """False for an update that is about the present."""
        kind = text(update, "sessionUpdate")
        if kind == "user_message_chunk":
            self.last_prompt = ("" if self._answered else self.last_prompt) + content_text(update.get("content"))
            self._answered = False
        elif kind.startswith(("agent_", "tool_call", "plan", "session_", "cursor_", "compaction_")):
            self._answered = True
        else:
            return False
        return True

    def holds(self, prompt: str) -> bool:
        """What the agent got may have been defused."""
        words = prompt.strip().replace(JOINER, "")
        return bool(words) and words in self.last_prompt.replace(JOINER, "")


class EarlyUpdates:
    """Keeps the updates that come before the conversation can take them, except for the history of a load."""

    def __init__(self) -> None:
        self.replay = Replay()
        self.loading = False
        self.kept: deque[Json] = deque(maxlen=_EARLY_UPDATES)
        """Each with its session's id."""
        self.mode_in_doubt = False
        """A change came ahead of the reply that opens the session, and either of the two may be the newer."""
        self._opened = False

    def note_opened(self) -> None:
        self._opened = True

    def take(self, params: Json) -> None:
        update = fields(params, "update")
        if not self._opened and text(update, "sessionUpdate") in ("current_mode_update", "config_option_update"):
            self.mode_in_doubt = True
        elif not (self.loading and not self._opened and self.replay.take(update)):
            self.kept.append(params)
