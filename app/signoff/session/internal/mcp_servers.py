"""A session's MCP servers: what its agent is offered, the state of each, and the first prompt's wait for them."""

import asyncio
import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from signoff.agents.catalogue import CATALOGUE
from signoff.agents.launch import Launch
from signoff.agents.port import Agent
from signoff.agents.spec import AgentSpec
from signoff.core.component import SET_LATER, Component, field
from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.mcp import OWN_CONFIG, McpServer, McpState, McpStatus, failed, resolved, source_of
from signoff.core.redaction import redact
from signoff.core.value import replace
from signoff.processes.child import Child
from signoff.processes.starter import Starter
from signoff.processes.tasks import Tasks
from signoff.session.internal.confinement import Confinement
from signoff.session.internal.notices import Notices
from signoff.session.services import Services
from signoff.session.values import Workspace

if TYPE_CHECKING:
    from signoff.mcp.relay import Relay

_POLL_SECONDS = 0.1
_REGISTERING_SECONDS = 0.5
"""For an agent that does not say when it has taken in a list of tools. `opencode acp` of version 2 does that later."""
_WAITING = "waiting for MCP servers"


class McpServers(Component):
    _services: Services
    _workspace: Workspace
    _log: Path
    _confinement: Confinement
    _notices: Notices
    _tasks: Tasks = SET_LATER
    _relay: "Relay | None" = None
    _agent: Agent | None = None
    _title: str = "The agent"
    _offered: tuple[McpServer, ...] = ()
    _seen: dict[str, McpStatus] = field(default_factory=dict)
    """What signoff itself knows."""
    _reported: dict[str, McpStatus] = field(default_factory=dict)
    """What the agent said last, of its own servers too."""
    _told: dict[str, tuple[str, McpState]] = field(default_factory=dict)
    """The trouble that the user has heard of, and with which agent."""
    _connecting: asyncio.Task[None] | None = None

    def __post_init__(self) -> None:
        self._tasks = Tasks(lambda failure: self._notices.fail(failure, Level.WARNING))

    async def add_to(self, launch: Launch, spec: AgentSpec) -> Launch:
        """Before each start of an agent."""
        self._title, self._seen, self._reported = spec.title, {}, {}
        self._told = {name: told for name, told in self._told.items() if McpState.FAILED not in told}
        if self._relay:
            await self._relay.until_gone()  # a server may hold a lock or a port
        offered: list[McpServer] = []
        for entry in self._services.config.mcp:
            try:
                offered += filter(None, [await self._offer(resolved(entry, self._services.environment), spec)])
            except SignoffError as error:
                self._note(failed(entry.name, error.failure))
        self._offered = tuple(offered)
        return replace(launch, mcp=self._offered, own_files=self._relay.files if self._relay else ())

    def follow(self, agent: Agent) -> None:
        """Once it has started."""
        self._agent = agent
        self._connecting = self._tasks.spawn(self._connect())

    async def until_connected(self) -> None:
        """Within a bound. Agents connect in the background, and a prompt that came sooner would lack the tools."""
        if self._connecting and not self._connecting.done():
            await asyncio.wait([self._connecting])

    def after_turn(self) -> None:
        if self._agent and self._offered:
            self._tasks.spawn(self._look_after_turn())

    async def states(self) -> list[McpStatus]:
        """Those of the config, and then the agent's own, where it names them. Secrets are redacted."""
        if self._agent:
            await asyncio.wait([self._tasks.spawn(self._look())], timeout=self._services.timeouts.mcp_start)
        ours = [replace(self._state_of(entry.name), source=source_of(entry)) for entry in self._services.config.mcp]
        names = {status.name for status in ours}
        theirs = [status for status in self._reported.values() if status.name not in names]
        return [replace(each, detail=redact(each.detail), source=redact(each.source)) for each in (*ours, *theirs)]

    def drop(self) -> None:
        """The agent is being ended, and its servers with it."""
        self._agent, self._reported = None, {}
        self._seen = {name: status for name, status in self._seen.items() if status.state is McpState.FAILED}
        self._tasks.cancel_now()
        if self._relay:
            self._relay.hang_up()

    async def close(self) -> None:
        await self._tasks.cancel(insist=True)
        if self._relay:
            await self._relay.close()

    async def _offer(self, server: McpServer, spec: AgentSpec) -> McpServer | None:
        if server.url:
            if remedy := self._out_of_reach(server):
                why = "It runs outside the sandbox, where it could change things before you apply."
                self._note(McpStatus(server.name, McpState.UNUSED, why, remedy))
                return None
            hides_headers = self._workspace.is_sandboxed and server.headers  # or every command could read the token
            if not (spec.trusts_mcp_hints or hides_headers) or await self._needs_agents_login(server):
                return server
        from signoff.mcp.relay import Relay

        await self._confinement.until_ready()  # or the agent might give up on a server that waits for this
        self._relay = self._relay or Relay(self._start, self._note)
        relabels = spec.trusts_mcp_hints or spec.name not in CATALOGUE
        return await self._relay.offer(server, relabels=relabels, refuses_probe=spec.mishandles_mcp_probe)

    async def _needs_agents_login(self, server: McpServer) -> bool:
        """Only the agent can log in by OAuth, so signoff cannot carry such a server. The user is told."""
        from signoff.mcp.checks import WANTS_LOGIN, check_http

        if server.headers or (await check_http(server, self._services.timeouts.mcp_start)).remedy != WANTS_LOGIN:
            return False
        what = f"{self._title} may use the read-only tools of {server.name} without asking"
        why = "The server wants a login, so the agent connects by itself, and no rule of yours can stop such a call."
        self._notices.notify(Level.WARNING, what, why, "Give the server a token in its `headers`.")
        return True

    def _out_of_reach(self, server: McpServer) -> str:
        if not self._workspace.is_sandboxed:
            return ""
        from signoff.mcp.reach import way_to_reach

        config = self._services.config.sandbox
        return way_to_reach(server.url, config.hosts, config.ports)

    async def _start(self, server: McpServer) -> Child:
        if server.url:
            from signoff.mcp.checks import SERVER_VARIABLE

            given = {SERVER_VARIABLE: json.dumps({"url": server.url, "headers": server.headers})}
            command, variables = (sys.executable, "-P", "-m", "signoff.mcp.remote"), self._services.environment
            return await Starter().start(command, cwd=Path("/"), env={**variables, **given}, log=self._log)
        starter = self._confinement.starter(f"the MCP server {server.name}", variables=tuple(server.env))
        environment = {**self._services.agent_environment, **self._confinement.port_variable(), **server.env}
        return await starter.start(server.command, cwd=self._workspace.working, env=environment, log=self._log)

    async def _connect(self) -> None:
        timeouts = self._services.timeouts
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeouts.mcp_connect):
                    await self._ask_agent()
                    for server in self._offered:
                        if server.url and server.name not in self._reported:
                            self._seen[server.name] = McpStatus(server.name, McpState.STARTING)
                            self._tasks.spawn(self._check(server))
                    await self._while(lambda each: each.state is McpState.NOT_STARTED, timeouts.mcp_start)
                    await self._while(lambda each: each.state is McpState.STARTING, None)
                    await self._while(self._lacks_tools, timeouts.mcp_start)
                    if any(
                        each.state is McpState.CONNECTED and each.name not in self._reported for each in self._all()
                    ):
                        await asyncio.sleep(_REGISTERING_SECONDS)
        finally:
            if self._notices.progress == _WAITING:
                self._notices.show_progress(None)
        for status in self._all():
            if status.state is McpState.STARTING:
                what = f"The MCP server {status.name} has not answered in {timeouts.mcp_connect:g} s"
                self._notices.notify(Level.WARNING, what, "Prompts go without its tools until it has.", "See /mcp.")

    async def _while(self, holds: Callable[[McpStatus], bool], seconds: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while any(map(holds, self._all())):
                    self._notices.show_progress(_WAITING)
                    await asyncio.sleep(_POLL_SECONDS)
                    await self._ask_agent()

    def _lacks_tools(self, status: McpStatus) -> bool:
        """It has answered, and the agent has yet to list its tools."""
        return status.state is McpState.CONNECTED and not status.detail and status.name not in self._reported

    async def _look(self) -> None:
        await self._ask_agent()
        unreported = [server for server in self._offered if server.url and server.name not in self._reported]
        await asyncio.gather(*map(self._check, unreported))

    async def _look_after_turn(self) -> None:
        await self._ask_agent()
        why = f"{self._title} got the list, and has not started this part of it."
        ignored = [status.name for status in self._all() if status.state is McpState.NOT_STARTED]
        self._seen |= {name: McpStatus(name, McpState.UNUSED, why, OWN_CONFIG) for name in ignored}
        self._tell([self._seen[name] for name in ignored])

    async def _check(self, server: McpServer) -> None:
        from signoff.mcp.checks import check_http

        status = await check_http(server, self._services.timeouts.mcp_connect / 2)
        unknown = f"It answers signoff. {self._title} has not said whether it is connected."
        self._note(replace(status, detail=status.detail or unknown))

    async def _ask_agent(self) -> None:
        if self._agent:
            self._reported = {status.name: status for status in await self._agent.mcp_states()}
            self._tell([self._state_of(server.name) for server in self._offered])

    def _all(self) -> list[McpStatus]:
        names = dict.fromkeys((*(server.name for server in self._offered), *self._reported))
        return list(map(self._state_of, names))

    def _state_of(self, name: str) -> McpStatus:
        """Of a server that signoff runs it knows more than the agent, except whether the agent could use it."""
        seen, reported = self._seen.get(name), self._reported.get(name)
        if not (seen and reported):
            return seen or reported or McpStatus(name, McpState.NOT_STARTED)
        if any(server.name == name and server.url for server in self._offered):
            return seen if seen.state is reported.state is McpState.FAILED else reported
        has_given_up = reported.state is McpState.FAILED and seen.state is McpState.IDLE
        is_starting = reported.state is McpState.STARTING and seen.state is not McpState.FAILED
        return reported if has_given_up or is_starting else seen

    def _note(self, status: McpStatus) -> None:
        self._seen[status.name] = status
        self._tell([self._state_of(status.name)])

    def _tell(self, states: Sequence[McpStatus]) -> None:
        """Each trouble once, and one notice for all that are unused for one reason."""
        unused: dict[tuple[str, str], list[str]] = {}
        for status in states:
            if status.state in (McpState.CONNECTED, McpState.REACHABLE):
                self._told.pop(status.name, None)
            is_trouble = status.state in (McpState.FAILED, McpState.UNUSED)
            if not is_trouble or self._told.get(status.name) == (self._title, status.state):
                continue
            self._told[status.name] = self._title, status.state
            if status.state is McpState.UNUSED:
                unused.setdefault((status.detail, status.remedy), []).append(status.name)
            else:
                remedy = status.remedy or "/restart tries it again. After a change to the config, start signoff again."
                self._notices.notify(Level.WARNING, f"The MCP server {status.name} failed", status.detail, remedy)
        for (why, remedy), names in unused.items():
            what = f"servers {', '.join(names)} are" if names[1:] else f"server {names[0]} is"
            self._notices.notify(Level.INFO, f"The MCP {what} not used", why, remedy)
