"""How signoff reaches a server in the sandbox, as it does OpenCode's."""

import asyncio
import sys

import pytest

from signoff.agents.opencode.client import Client, Delivery, Refused, Unreachable
from tests.sandbox.place import UNASKING

SERVER = """
import sys
from http.server import *
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"] and (chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]):
            body += chunk
        if self.path == "/hang":
            self.rfile.read()
        elif self.path != "/hang-up":
            self.send_response(404 if self.path == "/missing" else 200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)
ThreadingHTTPServer.request_queue_size = 64
server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
print("ready", flush=True)
server.serve_forever()
"""


async def test_calls_reach_the_server_inside_and_never_the_same_port_outside(place, web):
    port = web.plain.server_port
    async with place.bench() as bench:
        session = await bench.new(UNASKING, sandbox=True)
        starter = await session._parts.confinement.agent_starter(session.view.agent.spec, None)
        command, folder = [sys.executable, "-c", SERVER, str(port)], session.view.workspace.working
        child = await starter.start(command, cwd=folder, env=place.environment, log=place.root / "log")
        assert await child.stdout.readline() == b"ready\n", child.stderr_tail()
        way_in = starter.way_in(child)
        client = Client(f"http://127.0.0.1:{port}", "", "", lambda: way_in(port))

        # More calls than there are sockets, after each has been refused, cut off and abandoned.
        for _ in range(30):
            with pytest.raises(ConnectionRefusedError):
                await way_in(port + 1).__aenter__()
        for path, timeout in (("/hang-up", 30), ("/hang", 0.05)):
            calls = (client.send("POST", path, timeout=timeout) for _ in range(30))
            assert {type(each) for each in await asyncio.gather(*calls, return_exceptions=True)} == {Unreachable}
        bodies = [{"text": str(number) * 50_000} for number in range(60)] + [{"text": "я" * 2_000_000}]
        assert await asyncio.gather(*(client.send("POST", "/echo", body) for body in bodies)) == bodies
        with pytest.raises(Refused):
            await client.deliver("/missing", {}, Delivery())

        await child.close()
        with pytest.raises(Unreachable):
            await client.send("POST", "/echo")
        await client.close()
    assert not web.plain.headers
