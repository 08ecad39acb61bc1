"""`/mcp`: the state of each MCP server, and the way to the agent's own command of that name."""

from typing import Any

from textual.app import App

from signoff.core.failure import SignoffError
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.store.paths import config_path
from signoff.tui.command import Group, command
from signoff.tui.flows import Flows

_THEIRS = "a"


@command("mcp", Group.AGENT, "Show the MCP servers and their state", slash="/mcp [FOR THE AGENT]")
async def mcp(session: Session, services: Services, app: App[Any], flows: Flows, argument: str) -> None:
    from signoff_widgets.dialogs.page import Page
    from signoff_widgets.mcp_list import mcp_list
    from signoff_widgets.palette import palette_of

    agent = session.view.agent
    has_own = any(theirs.name == "mcp" for theirs in agent.commands)
    if argument and not has_own:
        why = f"What follows it is for the agent's own /mcp, and {agent.title} has not listed one."
        raise SignoffError("/mcp takes nothing after it here", why)
    if not argument:
        states = await session.mcp_states()
        notes = [f"Add a server as [mcp.NAME] in {services.short(config_path(services.environment))}."]
        if not agent.is_ready:
            notes.insert(0, f"{agent.title} is not running yet, and its servers start with it.")
        elif all(status.source for status in states):
            notes.insert(0, f"{agent.title} has reported no server from its own config.")
        body = mcp_list(states, notes, app.size.width, palette_of(app))
        choices = {_THEIRS: f"Run {agent.title}'s own /mcp"} if has_own else {}
        if await flows.ask(Page(f"MCP servers of {agent.title}", body, choices)) != _THEIRS:
            return
    await session.submit(f"/mcp {argument}".strip())
