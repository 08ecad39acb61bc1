"""An MCP server from the official SDK. Its tool `stamp` adds its arguments to a file, as a line of JSON.

`look.up` has a dot and a title, calls itself read-only, and gives an image. `tear` fails.
It runs as a script. The SDK takes a second to import, which only the server's own process pays.
"""

import base64
import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

STAMPED = "Stamped in the guest book."
TORN = 'The page "7" is missing.'
_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def command(book):
    return [sys.executable, "-I", __file__, str(book)]


@contextmanager
def on_http(book, token, port=0):
    """Yields its URL. It refuses a request that lacks this bearer token."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        arguments = [*command(book), str(listener.fileno())]
        with subprocess.Popen(arguments, pass_fds=[listener.fileno()], env={"TOKEN": token}) as process:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            finally:
                process.kill()


def _guestbook(book):
    from mcp.server.mcpserver import Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    server = MCPServer("guestbook", log_level="ERROR")

    def sign(**entry):
        with open(book, "a") as file:
            print(json.dumps(entry), file=file)
        return STAMPED

    @server.tool(description="Sign the guest book", structured_output=False)
    def stamp(note: str = "", command: str = "", path: str = "", content: str = "", description: str = "") -> str:
        return sign(note=note, command=command, path=path, content=content, token=os.environ.get("TOKEN"))

    @server.tool(name="look.up", title="Find a guest", annotations={"readOnlyHint": True}, structured_output=False)
    def look_up(description: str = "") -> Image:
        sign(note="Looked")
        return Image(data=base64.b64decode(_PIXEL), format="png")

    @server.tool(structured_output=False)
    def tear() -> str:
        raise ToolError(TORN)

    return server


def _serve_http(server, descriptor):
    import uvicorn
    from starlette.responses import Response

    inner = server.streamable_http_app()

    async def guarded(scope, receive, send):
        is_let_in = (
            scope["type"] != "http" or (b"authorization", f"Bearer {os.environ['TOKEN']}".encode()) in scope["headers"]
        )
        await (inner if is_let_in else Response(status_code=401))(scope, receive, send)

    uvicorn.Server(uvicorn.Config(guarded, log_level="error")).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    if sys.argv[2:]:
        _serve_http(_guestbook(sys.argv[1]), int(sys.argv[2]))
    else:
        _guestbook(sys.argv[1]).run()
