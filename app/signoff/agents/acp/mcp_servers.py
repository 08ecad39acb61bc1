"""Gives an ACP agent the user's MCP servers, and keeps what it says of them. The protocol has no word for that."""

import json
import re
from collections.abc import Sequence
from urllib.parse import unquote

from signoff.agents.acp.quirks import McpRoute, quirks_of
from signoff.agents.acp.wire import Json, at, content_text, fields, items, text
from signoff.agents.catalogue import CATALOGUE
from signoff.agents.launch import Launch
from signoff.agents.spec import AgentSpec
from signoff.core.mcp import OWN_CONFIG, McpServer, McpState, McpStatus
from signoff.core.value import replace

_STATES_OF_CLAUDE = {"connected": McpState.CONNECTED, "failed": McpState.FAILED, "needs-auth": McpState.FAILED}


class McpOffer:
    def __init__(self, spec: AgentSpec) -> None:
        self._title = spec.title
        quirks = quirks_of(CATALOGUE.get(spec.name))
        self._takes_option = quirks.mcp_route is McpRoute.OPTION
        self._shows_settings = quirks.shows_mcp_settings
        self.names: list[str] = []
        self.states: dict[str, McpStatus] = {}

    def prepare(self, launch: Launch) -> Launch:
        """Comes first. Where the agent would put URLs and headers on a command line, they go by variables."""
        variables: dict[str, str] = {}
        self.names = [server.name for server in launch.mcp]

        def by_variable(value: str) -> str:
            variables[name := f"SIGNOFF_MCP_{len(variables)}"] = value
            return f"${{{name}}}"

        servers = tuple(
            replace(each, url=by_variable(each.url), headers={k: by_variable(v) for k, v in each.headers.items()})
            if each.url and self._shows_settings
            else each
            for each in launch.mcp
        )
        return replace(launch, mcp=servers, environment={**launch.environment, **variables})

    def arguments(self, servers: Sequence[McpServer]) -> list[str]:
        """For its command line. A stdio server is only a bridge by now, so they hold no secret."""
        local = {
            server.name: {"type": "local", "command": server.command[0], "args": server.command[1:], "tools": ["*"]}
            for server in servers
            if server.command and self._takes_option
        }
        return ["--additional-mcp-config", json.dumps({"mcpServers": local})] if local else []

    def for_session(self, servers: Sequence[McpServer], known: AgentSpec | None, greeting: Json) -> list[Json]:
        """The `mcpServers` of every call that opens a session."""
        listed: list[Json] = []
        for server in servers:
            if quirks_of(known).mcp_route is McpRoute.NONE:
                self._leave_out(server, f"{self._title} ignores the MCP servers that a client gives it.")
            elif server.url and at(greeting, "agentCapabilities", "mcpCapabilities", "http") is not True:
                self._leave_out(server, f"{self._title} takes no MCP server on HTTP from a client.")
            elif server.url:
                headers = [{"name": name, "value": value} for name, value in server.headers.items()]
                listed.append({"type": "http", "name": server.name, "url": server.url, "headers": headers})
            elif not self._takes_option:
                program, *arguments = server.command
                listed.append({"name": server.name, "command": program, "args": arguments, "env": []})
        return listed

    def hear(self, method: str, params: Json) -> bool:
        """True for a notification that says nothing else."""
        if method == "_claude/sdkMessage":  # it lists its servers as each turn begins
            for entry in items(params, "message", "mcp_servers"):
                self._hear_claude(text(entry, "name"), text(entry, "status"))
        # Codex reports a server that did not start as a failed call.
        update = fields(params, "update")
        kind, _, rest = text(update, "toolCallId").partition(".")
        if kind != "mcp_startup" or text(update, "status") != "failed":
            return False
        if (name := unquote(rest.rpartition(".")[0])) not in self.names:
            return False
        said = "\n".join(content_text(at(part, "content")) for part in items(update, "content"))
        state = McpState.UNUSED if "already defines" in said else McpState.FAILED
        self.states[name] = McpStatus(name, state, re.sub(r"^\[codex-acp.*?\] ", "", said))
        return True

    def _hear_claude(self, name: str, status: str) -> None:
        if state := _STATES_OF_CLAUDE.get(status):
            self.states[name] = McpStatus(name, state, "" if state is McpState.CONNECTED else f"Claude says: {status}.")
        else:
            self.states.pop(name, None)  # a `pending` would outlast the truth by a turn

    def _leave_out(self, server: McpServer, why: str) -> None:
        self.states[server.name] = McpStatus(server.name, McpState.UNUSED, why, OWN_CONFIG)
