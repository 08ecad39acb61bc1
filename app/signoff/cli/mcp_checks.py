"""For `signoff doctor`: tries each MCP server of the config once, without an agent."""

from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.mcp import McpServer, McpStatus, failed, resolved
from signoff.mcp.checks import check_http, check_stdio
from signoff.processes.starter import Starter
from signoff.session.services import Services


async def check_server(services: Services, entry: McpServer, folder: Path) -> McpStatus:
    """A program runs in `folder`, and its log goes beside that."""
    timeout = services.timeouts.mcp_connect
    try:
        server = resolved(entry, services.environment)
        if server.url:
            return await check_http(server, timeout)
        environment = {**services.agent_environment, **server.env}
        child = await Starter().start(server.command, cwd=folder, env=environment, log=folder.with_name("mcp.log"))
    except SignoffError as error:
        return failed(entry.name, error.failure)
    return await check_stdio(entry.name, child, timeout)
