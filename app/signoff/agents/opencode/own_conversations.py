"""The conversations that OpenCode keeps: its list of them, and the history of one."""

import asyncio
from collections.abc import Sequence

from signoff.agents.opencode.calls import Calls
from signoff.agents.opencode.tools import Json
from signoff.agents.opencode.v1_events import V1Translator
from signoff.agents.opencode.v2_calls import V2Calls
from signoff.agents.opencode.v2_events import V2Translator
from signoff.core.conversations import MOST_BLOCKS, MOST_LISTED, History, OwnConversation
from signoff.core.transcript import Block


async def list_conversations(calls: Calls) -> list[OwnConversation]:
    """Without those of subagents, and those that were archived."""
    query: dict[str, str | int] = {"directory": calls.base.directory, "limit": MOST_LISTED + 1}
    if isinstance(calls, V2Calls):
        listed = (await calls.client.get(calls.SESSIONS, parentID="null", **query))["data"]
    else:
        listed = await calls.client.get(calls.SESSIONS, roots="true", **query)
    return [
        OwnConversation(str(entry["id"]), str(entry.get("title") or ""), entry["time"]["updated"] / 1000)
        for entry in listed
        if not (entry.get("parentID") or entry["time"].get("archived") or calls.elsewhere(entry))
    ]


async def read_history(calls: Calls, session_id: str) -> list[Block]:
    is_v2, history = isinstance(calls, V2Calls), History()
    translator = (V2Translator if is_v2 else V1Translator)(session_id, calls.base)
    for message in await _messages(calls, session_id):
        if is_v2 and message["type"] == "user":
            history.add_prompt(message["text"], _names(message.get("files") or (), "name"))
        elif not is_v2 and message["info"]["role"] == "user":
            parts = [part for part in message["parts"] if not part.get("synthetic")]
            typed = "\n".join(part["text"] for part in parts if part["type"] == "text")
            history.add_prompt(typed, _names([part for part in parts if part["type"] == "file"], "filename"))
        else:
            for output in translator.replay(session_id, [message]):
                history.take(output)
        await asyncio.sleep(0)  # a long history must not hold the screen
    return history.blocks


async def _messages(calls: Calls, session_id: str) -> list[Json]:
    """Oldest first, and without those that the user has taken back in OpenCode."""
    undone_from = ((await calls.session(session_id)).get("revert") or {}).get("messageID")
    messages: list[Json] = []
    async for message in calls.newest_first(session_id):
        messages.append(message)
        if message.get("info", message)["id"] == undone_from:
            messages.clear()
        if len(messages) > 2 * MOST_BLOCKS:
            break
    return messages[::-1]


def _names(files: Sequence[Json], key: str) -> tuple[str, ...]:
    return tuple(str(file.get(key) or "a file") for file in files)
