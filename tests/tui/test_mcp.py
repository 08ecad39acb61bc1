import pytest

from signoff.agents.arguments import PathBase
from signoff.agents.mcp_calls import footprint_of, spelled_out
from signoff.core import events
from signoff.core.prompts import SlashCommand
from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action, McpTool
from tests.tui.driving import ENTER
from tests.waiting import until


@pytest.mark.parametrize("config", ['mcp.tickets.command = "tickets-mcp --key made-up-4711 [bold] ${NOT_SET}"'])
async def test_the_page_shows_each_state_and_leads_to_the_agents_own_command(user, agent):
    agent.emit(events.CommandsListed((SlashCommand("mcp", "Its own"),)))
    agent.end()
    await user.type("/mcp" + ENTER)
    await user.sees("✗ tickets  failed", "tickets-mcp --key [redacted] '[bold]'", "NOT_SET is not set", "own /mcp")
    await user.type("a")
    await until(lambda: agent.prompts[-1].text == "/mcp")
    agent.end()
    await user.type("/mcp reconnect wiki" + ENTER)
    await until(lambda: agent.prompts[-1].text == "/mcp reconnect wiki")


async def test_a_call_shows_its_server_tool_arguments_and_result(user, agent, bench):
    arguments = {"command": "close", "body": "Fixed.\nid: 9", "tags": ["a", {"b": None}]}
    footprint = footprint_of(McpTool("tickets", "update"), "own", arguments, PathBase(str(bench.project), ""))
    shown = {"title": "tickets: update", "footprint": footprint, "detail": spelled_out(arguments)}
    agent.tool("1", action=Action.OTHER, output="Ticket 7 is closed." + "\n}" * 20, **shown)
    await user.sees("tool   tickets: update  command: close · body:", "Ticket 7 is closed.")
    agent.emit(events.RequestOpened(PermissionRequest("r", Action.OTHER, **shown)))
    await user.sees("Use a tool of an MCP server", "Server tickets", "Tool   update", "  │ id: 9", "    b: null")
    assert "$ close" not in user.text()
