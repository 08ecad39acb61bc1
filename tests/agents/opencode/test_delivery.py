"""The race between Stop and an allow, tried at every step of the event loop."""

import asyncio
import itertools
import socket

import pytest

from signoff.agents.arguments import PathBase
from signoff.agents.opencode.client import Client, Unreachable
from signoff.agents.opencode.requests import OpenCodeRequests
from signoff.agents.opencode.tasks import AdapterTasks
from signoff.agents.opencode.translator import Asked
from signoff.agents.opencode.v1_calls import V1Calls
from signoff.core.events import RequestExpired
from signoff.core.requests import Allow, PermissionRequest
from signoff.core.tools import Action


async def test_no_byte_of_an_allow_is_written_after_stop_and_each_one_held_back_is_reported(monkeypatch):
    async def serve(reader, writer):
        try:
            await reader.readuntil(b"}")
            writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        writer.close()

    written, send = [], socket.socket.send
    monkeypatch.setattr(socket.socket, "send", lambda self, data: written.append(bytes(data)) or send(self, data))
    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        client = Client(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", "opencode", "")
        for steps in itertools.count():
            events = []
            written.clear()
            tasks = AdapterTasks(events.append)
            requests = OpenCodeRequests(V1Calls(client, PathBase("/project", ""), ()), tasks, events.append)
            requests.receive(Asked(PermissionRequest("per_1", Action.EDIT, "a.txt"), "ses_1"))
            requests.answer("per_1", Allow())
            for _ in range(steps):
                await asyncio.sleep(0)
            was_on_the_wire = b'"once"' in b"".join(written)
            requests.recall_consents()
            await tasks.clear_lane()
            await asyncio.sleep(0)
            assert (b'"once"' in b"".join(written)) == was_on_the_wire
            assert any(isinstance(event, RequestExpired) for event in events) != was_on_the_wire
            if was_on_the_wire:
                break
        await client.close()
    assert steps > 3


async def test_a_call_that_comes_after_the_agent_was_stopped_fails_like_any_other():
    async with await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0) as server:
        client = Client(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", "opencode", "")
        await client.close()
        with pytest.raises(Unreachable, match="stopped"):
            await client.get("/api/provider")
