"""Forks a session just ahead of a prompt, in the two ways that agents have for naming such a place.

Codex announces a cursor as each turn begins, which is the protocol's draft. Claude has no cursors. It forks at the end
of one of its own messages, named in an extension that it takes from any client.
"""

from signoff.agents.acp.quirks import Quirks
from signoff.agents.acp.wire import Json, at, text
from signoff.agents.port import Emit
from signoff.core.events import PromptBookmarked

_CURSOR, _MESSAGE = "cursor:", "message:"
_NEWS = ("user_message_chunk", "agent_thought_chunk", "tool_call", "session_message", "compaction_update")


def fork_params(bookmark: str, params: Json) -> Json:
    """`params` are those that open the session, with its id."""
    if bookmark.startswith(_CURSOR):
        return params | {"cursorId": bookmark.removeprefix(_CURSOR)}
    point = {"version": 1, "messageId": bookmark.removeprefix(_MESSAGE)}
    return params | {"_meta": {**params.get("_meta", {}), "jetbrains": {"air": {"fork": point}}}}


class Bookmarks:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._last_message = ""
        """The id of the agent's message that the history ends with. Empty if it ends with anything else."""
        self._awaiting_cursor = ""
        """The id of a turn whose prompt has had no reply yet."""

    def before_prompt(self, turn_id: str, quirks: Quirks, *, is_repeat: bool) -> None:
        """A repeat gets no bookmark, since the session may hold the first attempt."""
        if quirks.forks_at_messages and self._last_message and not is_repeat:
            self._emit(PromptBookmarked(turn_id, _MESSAGE + self._last_message))
        self._last_message = ""
        self._awaiting_cursor = turn_id if quirks.forks_at_cursors and not is_repeat else ""

    def take(self, update: Json) -> None:
        """Takes every update, those of a restored session's history included."""
        kind = text(update, "sessionUpdate")
        if at(update, "_meta", "claudeCode", "parentToolUseId"):
            return
        if kind == "cursor_update":
            if self._awaiting_cursor and at(update, "capabilities", "fork") is not None:
                self._emit(PromptBookmarked(self._awaiting_cursor, _CURSOR + text(update, "cursorId")))
            self._awaiting_cursor = ""
        elif kind == "agent_message_chunk" or kind in _NEWS:
            self._last_message = text(update, "messageId") if kind == "agent_message_chunk" else ""
            if kind != "user_message_chunk":
                self._awaiting_cursor = ""
