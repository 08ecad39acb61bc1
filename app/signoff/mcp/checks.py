"""Asks a server directly whether it works. No tool is called."""

import asyncio
import json
from importlib.metadata import version
from urllib.parse import urlsplit

from signoff.core.mcp import McpServer, McpState, McpStatus
from signoff.mcp.relay import Answers
from signoff.processes.child import Child
from signoff.sandbox.network.reach import OWN_LOOPBACK

ACCEPTED = "application/json, text/event-stream"
SERVER_VARIABLE = "SIGNOFF_MCP_SERVER"
"""Gives `remote.py` its URL and headers."""
WANTS_LOGIN = "It wants a login. Give it one in `headers`, or correct the one that is there."
_PROTOCOL = "2025-06-18"
_FAULTS = {
    401: WANTS_LOGIN,
    403: "Check the login in its `headers`.",
    404: "Check its `url`.",
    405: "It may speak only the older SSE transport. Use its URL for streamable HTTP, which often ends in /mcp.",
}


def may_use_proxy(url: str) -> bool:
    return urlsplit(url).hostname not in OWN_LOOPBACK


def refusal(code: int, phrase: str) -> tuple[str, str]:
    """The cause and the remedy."""
    return f"It answered with HTTP {code} {phrase}.", _FAULTS.get(code, "See the server's own log.")


async def check_http(server: McpServer, timeout: float) -> McpStatus:
    """With a ping, which opens no session. A server may refuse that as a bad request, and is there all the same."""
    import httpx

    headers = httpx.Headers({"Accept": ACCEPTED})
    headers.update(server.headers)
    try:
        async with (
            asyncio.timeout(timeout),
            # In a thread, because it loads the certificates.
            await asyncio.to_thread(httpx.AsyncClient, timeout=None, trust_env=may_use_proxy(server.url)) as client,
            client.stream("POST", server.url, headers=headers, json=_message("ping", id=1)) as response,
        ):
            code = response.status_code
    except TimeoutError:
        return McpStatus(server.name, McpState.FAILED, f"It gave no answer in {timeout:g} s.", "Check its `url`.")
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError) as error:  # or a proxy's setting
        why = f"signoff could not connect to it: {str(error) or type(error).__name__}."
        return McpStatus(server.name, McpState.FAILED, why, "Check its `url`, and that it runs.")
    if code in _FAULTS or code >= 500:
        return McpStatus(server.name, McpState.FAILED, *refusal(code, response.reason_phrase))
    return McpStatus(server.name, McpState.REACHABLE)


async def check_stdio(name: str, child: Child, timeout: float) -> McpStatus:
    """Greets the server and lists its tools, as an agent would."""
    heard: list[McpStatus] = []
    answers = Answers(name, child, heard.append)
    client = {"name": "signoff", "version": version("signoff")}
    greeting = _message(
        "initialize", id=1, params={"protocolVersion": _PROTOCOL, "capabilities": {}, "clientInfo": client}
    )
    try:
        async with asyncio.timeout(timeout):
            for messages in ([greeting], [_message("notifications/initialized"), _message("tools/list", id=2)]):
                child.stdin.write("".join(json.dumps(message) + "\n" for message in messages).encode())
                before = len(heard)
                while len(heard) == before:
                    if not await answers.next_line():
                        return await answers.ending()
                if heard[-1].detail:
                    break
    except TimeoutError:
        return answers.failure(f"It gave no answer in {timeout:g} s.")
    finally:
        await child.close(1)
    return heard[-1]


def _message(method: str, **fields: object) -> dict[str, object]:
    return {"jsonrpc": "2.0", "method": method, **fields}
