"""An OpenCode server as a user would run it, with no config of ours."""

import asyncio
import socket
from contextlib import asynccontextmanager

import httpx

from signoff.processes.child import Child

PASSWORD = "made-up-password"


@asynccontextmanager
async def users_server(rig, *options):
    """Yields a client of it, for what the user would do in another window."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    environment = rig.environment | {"OPENCODE_SERVER_PASSWORD": PASSWORD}
    command = [*rig.command, "serve", "--port", str(port), *options]
    child = await Child.start(command, cwd=rig.project, env=environment, log=rig.root / "users-server.log")
    try:
        assert str(port).encode() in await asyncio.wait_for(child.stdout.readline(), 90), child.stderr_tail()
        url = f"http://127.0.0.1:{port}"
        async with httpx.AsyncClient(base_url=url, auth=("opencode", PASSWORD), trust_env=False, timeout=90) as http:
            yield http
    finally:
        await child.close(0)
