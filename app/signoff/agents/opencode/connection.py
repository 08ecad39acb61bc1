"""The two ways to a server that asks: start a private one, or attach to the user's."""

import asyncio
import contextlib
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from signoff.agents.arguments import PathBase
from signoff.agents.launch import Launch
from signoff.agents.opencode import plugin
from signoff.agents.opencode.calls import Calls
from signoff.agents.opencode.client import MISSHAPEN, Client, Refused
from signoff.agents.opencode.database import data_folder
from signoff.agents.opencode.http_library import import_http
from signoff.agents.opencode.rules import asking_config, asks
from signoff.agents.opencode.server import Server, major_of
from signoff.agents.opencode.v1_calls import V1Calls
from signoff.agents.opencode.v2_calls import V2Calls
from signoff.agents.sandbox_needs import OPENCODE_DATA
from signoff.agents.spec import is_server_url
from signoff.core.events import Level, NoticeRaised
from signoff.core.failure import SignoffError

_PASSWORD = "Put its password in OPENCODE_SERVER_PASSWORD, and its user name, if any, in OPENCODE_SERVER_USERNAME."
_SHARED = NoticeRaised(
    Level.INFO,
    "Attached to a server that signoff did not start",
    "An allow from another client stops the turn. Approvals given there before still hold, OpenCode 2 runs the tools "
    "of plugins without asking, and a turn goes on if signoff is killed.",
)


class ServerConnection:
    def __init__(self) -> None:
        self.version = ""
        self.log = "the log of the server that you run"
        self.server: Server | None = None
        self._client: Client | None = None

    async def start(self, command: Sequence[str], launch: Launch) -> Calls:
        self.server = server = Server(command, launch)
        self.version = await server.version()
        calls = await (self._start_v1 if major_of(self.version) == 1 else self._start_v2)(server, launch)
        folder = launch.starter.kept_at(OPENCODE_DATA) or data_folder(launch.environment)
        self.log = str(folder / "log" / "opencode.log")
        return calls

    async def _start_v2(self, server: Server, launch: Launch) -> Calls:
        self._client = await server.start(plugin.v2_config(launch.ask_for_subagents))
        return await self._calls(self._client, launch)

    async def _start_v1(self, server: Server, launch: Launch) -> Calls:
        """OpenCode 1 reads its config only at the start, and what we add depends on it.

        So that one start is usually enough, we begin with what was right the last time, and check it.
        """

        async def start_with(config: dict[str, Any] | None) -> V1Calls:
            self._client = await server.start(config)
            base = _base(launch, "")
            calls = V1Calls(self._client, base, launch.ask_for_subagents, server.child.stdin.write)
            await calls.load_profiles()
            return calls

        key = hashlib.sha256(os.fsencode(launch.directory)).hexdigest()[:16]
        memo = launch.data / "opencode" / f"rules-{key}.json"
        recalled = await asyncio.to_thread(_recall, memo)
        calls = await start_with(recalled)
        profiles, exceptions, holding = calls.profiles, calls.exceptions, plugin.v1_config(calls.plugin_tools)
        lasting = asking_config([profile for profile in profiles if profile.defined], exceptions) | holding
        await asyncio.to_thread(_remember, memo, lasting)
        if recalled and recalled["agent"].keys() - lasting["agent"].keys():
            # Our rules for an agent that the user has deleted would keep it in the list, with no instructions.
            await self.close(0)
            calls = await start_with(recalled := lasting)
            profiles = calls.profiles
        # A shell in the config beats SHELL. Its stand-in is not remembered, since that would hide a change of it.
        shell = {"shell": await server.stand_in_for(named)} if (named := await calls.configured_shell()) else {}
        if recalled == lasting and not shell and all(asks(profile, exceptions) for profile in profiles):
            return calls
        await self.close(0)
        return await start_with(asking_config(profiles, exceptions) | holding | shell)

    async def attach(self, url: str, launch: Launch) -> Calls:
        _check(url)
        await asyncio.to_thread(import_http)
        environment = launch.environment
        password = environment.get("OPENCODE_PASSWORD") or environment.get("OPENCODE_SERVER_PASSWORD", "")
        self._client = Client(url, environment.get("OPENCODE_SERVER_USERNAME") or "opencode", password)
        self.version = await _identify(self._client)
        calls = await self._calls(self._client, launch)
        theirs = await calls.server_directory()
        if os.path.realpath(theirs) != os.path.realpath(launch.directory):
            raise SignoffError(
                f"The server at {url} runs in {theirs}, not in {launch.directory}",
                "Its plugins, and whatever they start, would work in the wrong directory.",
                f"Run signoff in {theirs}, or leave out --attach.",
            )
        calls.notices.append(_SHARED)
        return calls

    async def close(self, grace: float) -> None:
        if self._client:
            await self._client.close()
        if self.server:
            await self.server.close(grace)

    async def _calls(self, client: Client, launch: Launch) -> Calls:
        calls: Calls
        if major_of(self.version) == 2:
            calls = V2Calls(client, _base(launch, launch.home), launch.ask_for_subagents, is_ours=bool(self.server))
        else:
            calls = V1Calls(client, _base(launch, ""), launch.ask_for_subagents)
        await calls.load_profiles()
        return calls


def _check(url: str) -> None:
    if "@" in url:
        raise SignoffError("The URL to attach to holds credentials", "Others can read a command line.", _PASSWORD)
    if not is_server_url(url):
        raise SignoffError(f"Cannot attach to {url}", "It is not an HTTP URL.", "Give one like http://127.0.0.1:4096.")


async def _identify(client: Client) -> str:
    for path in ("/global/health", "/api/info"):
        try:
            answer = await client.get(path)
        except Refused as error:
            if error.status in (401, 403):
                raise SignoffError(f"The server at {client.url} refused the password", remedy=_PASSWORD) from error
            continue
        if isinstance(answer, dict) and "version" in answer:
            return str(answer["version"])
    raise SignoffError(
        f"There is no OpenCode server at {client.url}", "Something else answers there.", "Check the URL."
    )


def _base(launch: Launch, home: str) -> PathBase:
    return PathBase(launch.files.realpath(str(launch.directory)), home, files=launch.files)


def _recall(memo: Path) -> dict[str, Any] | None:
    """A memo that is lost or damaged only costs a second start."""
    try:
        config = json.loads(memo.read_bytes())
        tools = config["plugin"][0][1]["tools"] if "plugin" in config else ()
        return {"agent": dict(config["agent"])} | plugin.v1_config(tools)
    except (OSError, *MISSHAPEN):
        return None


def _remember(memo: Path, config: dict[str, Any]) -> None:
    with contextlib.suppress(OSError):
        memo.write_text(json.dumps(config))
