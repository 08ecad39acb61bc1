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


class OtherWindow:
    """The user's other client of the same server."""

    def __init__(self, http, is_v2):
        self.http, self._is_v2 = http, is_v2

    async def get(self, v1, v2):
        answer = (await self.http.get(v2 if self._is_v2 else v1)).json()
        return answer["data"] if self._is_v2 else answer

    async def pending(self):
        return await self.get("/permission", "/api/permission/request")

    async def running(self):
        return await self.get("/session/status", "/api/session/active")

    async def answer(self, reply):
        (request,) = await self.wait_for(self.pending)
        session = f"/api/session/{request['sessionID']}" if self._is_v2 else ""
        body = {"decision" if self._is_v2 else "reply": reply}
        (await self.http.post(f"{session}/permission/{request['id']}/reply", json=body)).raise_for_status()

    async def move(self, session_id, folder):
        (await self.http.post(f"/api/session/{session_id}/move", json={"directory": str(folder)})).raise_for_status()

    async def directory_of(self, session_id):
        return (await self.get("", f"/api/session/{session_id}"))["location"]["directory"]

    async def wait_for(self, ask, wanted=True):
        async with asyncio.timeout(90):
            while bool(answer := await ask()) != wanted:
                await asyncio.sleep(0.02)
        return answer
