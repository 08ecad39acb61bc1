"""The conversations that an agent keeps: its list of them, and the history that it replays for one."""

import itertools
import re
from collections.abc import Awaitable, Callable

from signoff.agents.acp.quirks import Quirks
from signoff.agents.acp.subagents import Subagents
from signoff.agents.acp.tool_calls import ToolCalls
from signoff.agents.acp.updates import UpdateTranslator, epoch
from signoff.agents.acp.wire import Json, at, content_text, fields, items, text
from signoff.agents.arguments import PathBase
from signoff.core.conversations import MOST_LISTED, History, OwnConversation
from signoff.core.transcript import Block

# Kimi replays what it added to a prompt as if the user had said it.
_REMINDER = re.compile(r"\s*<system-reminder>.*</system-reminder>\s*", re.DOTALL)
_PARTS = ("agent_", "tool_call", "plan")


async def list_conversations(ask: Callable[[Json], Awaitable[Json]], base: PathBase) -> list[OwnConversation]:
    """Some agents ignore the folder that they are given, or filter each page by it, which can leave one empty.

    So any number of pages may be needed, and the caller bounds the time.
    """
    found: dict[str, OwnConversation] = {}
    params: Json = {"cwd": base.directory}
    here = base.files.realpath(base.directory)
    while True:
        page = await ask(params)
        for entry in items(page, "sessions"):
            session_id, folder = text(entry, "sessionId"), text(entry, "cwd")
            if session_id and folder.startswith("/") and "\0" not in folder and base.files.realpath(folder) == here:
                updated = epoch(text(entry, "updatedAt")) or 0
                found[session_id] = OwnConversation(session_id, text(entry, "title"), updated)
        cursor = text(page, "nextCursor")
        if not cursor or cursor == params.get("cursor") or len(found) > MOST_LISTED:
            return list(found.values())
        params = params | {"cursor": cursor}


class HistoryReader:
    """Reads a replay with the translator of live turns, so that both give the same rows."""

    def __init__(self, session_id: str, base: PathBase, quirks: Quirks) -> None:
        self._session_id = session_id
        self._history = History()
        ids = map("replayed-{}".format, itertools.count(1))
        self._translator = UpdateTranslator(ToolCalls(base, ids, self._history.take, quirks), ids, self._history.take)
        self._subagents = Subagents(session_id, self._translator.tools, cancel=lambda _: None)
        self._prompt: list[str] = []
        self._prompt_id = ""

    def take(self, params: Json) -> None:
        update, sender = fields(params, "update"), text(params, "sessionId")
        kind = text(update, "sessionUpdate")
        if kind in ("subagent_update", "session_message"):
            self._end_prompt()
        if theirs := self._subagents.hear(sender, update, stopped=False):
            self._translator.tools.update(theirs, stopped=False)
        if sender not in ("", self._session_id):
            return
        if kind == "user_message_chunk" and not at(update, "_meta", "claudeCode", "parentToolUseId"):
            if text(update, "messageId") != self._prompt_id:
                self._end_prompt()
            self._prompt_id = text(update, "messageId")
            said = content_text(update.get("content"))
            self._prompt.append("" if _REMINDER.fullmatch(said) else said)
        elif kind.startswith(_PARTS):
            self._end_prompt()
            self._translator.translate(update, in_turn=False)

    def finish(self) -> list[Block]:
        self._end_prompt()
        self._translator.tools.report_held_back()
        return self._history.blocks

    def _end_prompt(self) -> None:
        if self._prompt:
            self._translator.end_text()
            self._translator.tools.end_turn(commands_go_on=False)
            self._history.add_prompt("".join(self._prompt))
            self._prompt = []
