"""An OpenCode server as a user would run it, with no config of ours."""

import asyncio
import re
from contextlib import asynccontextmanager

import httpx

from signoff.processes.child import Child

PASSWORD = "made-up-password"


@asynccontextmanager
async def users_server(rig, *options):
    """Yields a client of it, for what the user would do in another window."""
    environment = rig.environment | {"OPENCODE_SERVER_PASSWORD": PASSWORD}
    command = [*rig.command, "serve", "--port", "0", *options]
    child = await Child.start(command, cwd=rig.project, env=environment, log=rig.root / "users-server.log")
    try:
        line = await asyncio.wait_for(child.stdout.readline(), 90)
        url = re.search(r"http://[\d.:]+", line.decode())
        assert url, child.stderr_tail()
        async with httpx.AsyncClient(base_url=url[0], auth=("opencode", PASSWORD), trust_env=False, timeout=90) as http:
            yield http
    finally:
        await child.close(0)
