"""The two ways to a server that asks: start a private one, or attach to the user's."""

import asyncio
import contextlib
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from signoff.agents.arguments import PathBase
from signoff.agents.opencode.calls import Calls
from signoff.agents.opencode.client import Client, Refused
from signoff.agents.opencode.database import data_folder, database_path
from signoff.agents.opencode.rules import asking_config, asks, tools_to_guard
from signoff.agents.opencode.server import Server, major_of
from signoff.agents.opencode.v1_calls import V1Calls
from signoff.agents.opencode.v2_calls import V2Calls
from signoff.agents.port import Launch
from signoff.core.events import Level, NoticeRaised
from signoff.core.failure import SignoffError

_PASSWORD = "Put its password in OPENCODE_SERVER_PASSWORD, and its user name, if any, in OPENCODE_SERVER_USERNAME."
_SHARED = NoticeRaised(
    Level.INFO,
    "Attached to a server that signoff did not start",
    "Other clients can answer its requests, approvals given there still hold, and a turn goes on if signoff is killed.",
)


class Connection:
    def __init__(self) -> None:
        self.version = ""
        self.log = "the log of the server that you run"
        self.server: Server | None = None
        self._client: Client | None = None

    async def start(self, command: Sequence[str], launch: Launch) -> Calls:
        self.server = server = Server(command, launch)
        self.version = await server.version()
        self.log = str(data_folder(launch.environment) / "log" / "opencode.log")
        if major_of(self.version) == 2:
            self._client = await server.start()
            return await self._calls(self._client, launch, database_path(launch.environment))
        # OpenCode 1 reads its config only at the start, and what we add depends on it. So that one start is usually
        # enough, we begin with what was right the last time, and check it.
        key = hashlib.sha256(os.fsencode(launch.directory)).hexdigest()[:16]
        memo = launch.data / "opencode" / f"rules-{key}.json"
        recalled = await asyncio.to_thread(_recall, memo)
        self._client = await server.start(recalled)
        calls = await self._calls(self._client, launch, None)
        profiles = calls.profiles
        lasting = asking_config([profile for profile in profiles if profile.defined], calls.guarded)
        await asyncio.to_thread(_remember, memo, lasting)
        if recalled == lasting and all(asks(profile, calls.guarded) for profile in profiles):
            return calls
        await self.close(0)
        self._client = await server.start(asking_config(profiles, calls.guarded))
        return await self._calls(self._client, launch, None)

    async def attach(self, url: str, launch: Launch) -> Calls:
        _check(url)
        environment = launch.environment
        password = environment.get("OPENCODE_PASSWORD") or environment.get("OPENCODE_SERVER_PASSWORD", "")
        self._client = Client(url, environment.get("OPENCODE_SERVER_USERNAME") or "opencode", password)
        self.version = await _identify(self._client)
        calls = await self._calls(self._client, launch, None)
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

    async def _calls(self, client: Client, launch: Launch, database: Path | None) -> Calls:
        directory = os.path.realpath(launch.directory)
        calls: Calls
        if major_of(self.version) == 2:
            calls = V2Calls(
                client, PathBase(directory, launch.home), tools_to_guard(launch.also_ask, "shell", "subagent"), database
            )
        else:
            calls = V1Calls(client, PathBase(directory, ""), tools_to_guard(launch.also_ask, "bash", "task"))
        await calls.load_profiles()
        return calls


def _check(url: str) -> None:
    if "@" in url:
        raise SignoffError("The URL to attach to holds credentials", "Others can read a command line.", _PASSWORD)
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        valid = False
    if not valid:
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


def _recall(memo: Path) -> dict[str, Any] | None:
    """A memo that is lost or damaged only costs a second start."""
    try:
        return {"agent": dict(json.loads(memo.read_bytes())["agent"])}
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _remember(memo: Path, config: dict[str, Any]) -> None:
    with contextlib.suppress(OSError):
        memo.write_text(json.dumps(config))
