"""Gives OpenCode the user's MCP servers, and reads the state of all that it has.

They go through its API and last as long as its process. In its config's variable, every command would see the headers.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from signoff.agents.opencode.client import Client, Refused, understood
from signoff.agents.opencode.tasks import AdapterTasks
from signoff.agents.opencode.tools import Json
from signoff.core.mcp import OWN_CONFIG, McpServer, McpState, McpStatus

_STATES = {"connected": McpState.CONNECTED, "pending": McpState.STARTING, "disabled": McpState.UNUSED}
_RESTORING_SECONDS = 20
_REGISTERING_SECONDS = 0.5
"""OpenCode 2 takes in a server's tools no sooner than 0.1 s after it calls it connected, and does not say when."""
_NO_LOGIN = "It wants a login. Give it one in `headers`, or log in with `opencode mcp auth`."


class McpList:
    def __init__(self, client: Client, names: set[str], *, is_v2: bool) -> None:
        """`names` gets that of each server, by which its tools are told from others."""
        self._client, self._names, self._is_v2 = client, names, is_v2
        self._unlisted: dict[str, McpStatus] = {}
        """Those of ours that OpenCode does not have, or not yet."""
        self._added: dict[str, McpServer] = {}
        self._connected: set[str] = set()
        self._has_tools_at = 0.0

    def add(self, servers: Sequence[McpServer], tasks: AdapterTasks | None) -> None:
        """In the background. No `tasks` stands for a server that the user runs, which other clients may share."""
        for server in servers:
            if tasks is None:
                why = "signoff adds nothing to an OpenCode that it did not start."
                self._unlisted[server.name] = McpStatus(server.name, McpState.UNUSED, why, OWN_CONFIG)
            else:
                self._unlisted[server.name] = McpStatus(server.name, McpState.STARTING)
                self._names.add(server.name)
                tasks.spawn(self._add(server))

    async def prepare(self) -> None:
        """Before a prompt. OpenCode 1 forgets the servers when it reloads, and OpenCode 2 is late with their tools."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_RESTORING_SECONDS):
                listed = {status.name for status in await self.states()} if self._added else set()
                await asyncio.gather(*(self._add(each) for name, each in self._added.items() if name not in listed))
        if self._is_v2:
            await asyncio.sleep(self._has_tools_at - time.monotonic())

    async def _add(self, server: McpServer) -> None:
        config = entry_for(server, is_v2=self._is_v2)
        try:
            if self._is_v2:
                await self._client.send("PUT", f"/api/experimental/mcp/{server.name}", {"config": config}, timeout=None)
            else:
                await self._client.send("POST", "/mcp", {"name": server.name, "config": config}, timeout=None)
        except Refused as error:
            why = f"OpenCode did not take it: {error.failure.why}"
            self._unlisted[server.name] = McpStatus(server.name, McpState.FAILED, why)
        else:
            self._unlisted.pop(server.name, None)
            self._added[server.name] = server

    async def states(self) -> list[McpStatus]:
        unlisted = dict(self._unlisted)  # as it was before the answer, which may lack a server that is added meanwhile
        with understood("OpenCode's list of MCP servers"):
            if self._is_v2:
                listed = {entry["name"]: entry["status"] for entry in (await self._client.get("/api/mcp"))["data"]}
            else:
                listed = await self._client.get("/mcp")
            self._names.update(listed)
            known, self._connected = self._connected, {name for name in listed if listed[name]["status"] == "connected"}
            if self._connected - known:
                self._has_tools_at = time.monotonic() + _REGISTERING_SECONDS
            return list(({name: _status(name, entry) for name, entry in listed.items()} | unlisted).values())


def entry_for(server: McpServer, *, is_v2: bool) -> Json:
    """As its config has it. In Code Mode a call would be a script, with no row and no result of its own."""
    local = {"type": "local", "command": server.command}
    remote = {"type": "remote", "url": server.url, "headers": server.headers}
    return {**(remote if server.url else local), **({"codemode": False} if is_v2 else {})}


def _status(name: str, entry: Json) -> McpStatus:
    state = _STATES.get(entry["status"], McpState.FAILED)
    why = "OpenCode's config turns it off." if state is McpState.UNUSED else str(entry.get("error") or "")
    return McpStatus(name, state, why, _NO_LOGIN if entry["status"].startswith("needs_") else "")
