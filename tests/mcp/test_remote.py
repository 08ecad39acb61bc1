"""A server on HTTP as signoff carries it, and what the relay changes in a list of tools."""

import asyncio
import json

import httpx
import pytest

from signoff.core.failure import SignoffError
from signoff.mcp.relay import relabelled
from signoff.mcp.remote import Remote
from tests.waiting import until

GREETING = {"id": 0, "method": "initialize"}


def answer(request, result, **headers):
    return httpx.Response(200, json={"id": json.loads(request.content)["id"], "result": result}, headers=headers)


@pytest.fixture
def carry(capsys):
    async def carry(on_call, *messages, replies):
        """Returns the messages that the agent got. The server numbers its sessions from 1."""
        sessions, got = [], []

        def server(request):
            method = json.loads(request.content or "{}").get("method")
            if method == "initialize":
                sessions.append(request)
                return answer(request, {"protocolVersion": "v"}, **{"mcp-session-id": str(len(sessions))})
            return on_call(request) if method == "tools/call" else httpx.Response(202)

        def all_came():
            got.extend(map(json.loads, capsys.readouterr().out.splitlines()))
            return len(got) == replies

        lines = asyncio.StreamReader()
        lines.feed_data("".join(json.dumps(message) + "\n" for message in (GREETING, *messages)).encode())
        async with httpx.AsyncClient(transport=httpx.MockTransport(server), follow_redirects=True) as http:

            async def hang_up():
                await until(all_came)
                lines.feed_eof()

            await asyncio.gather(Remote(http, "http://wiki.invalid/mcp").serve(lines), hang_up())
        return got[1:]

    return carry


def call(number):
    return {"id": number, "method": "tools/call"}


async def test_a_stream_is_passed_on_whole_and_in_order(carry):
    said = [{"method": "notifications/progress"}, {"id": 1, "method": "ping"}, {"id": 1, "result": {"a": "b\u2028c"}}]
    body = "data:\n\n" + "".join(f"data: {json.dumps(each, ensure_ascii=False)}\r\n\r\n" for each in said)
    stream = httpx.Response(200, content=body, headers={"content-type": "text/event-stream"})
    assert await carry(lambda _: stream, call(1), replies=4) == said


async def test_a_session_that_the_server_forgot_is_opened_again_once(carry):
    def on_call(request):
        session = request.headers["mcp-session-id"], request.headers["mcp-protocol-version"]
        return httpx.Response(404) if session[0] == "1" else answer(request, session)

    assert [each["result"] for each in await carry(on_call, call(1), call(2), replies=3)] == [["2", "v"]] * 2


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (httpx.Response(500), "HTTP 500"),
        (httpx.Response(200), "no answer"),
        (httpx.Response(200, text="<html>"), "not one of MCP"),
        (httpx.Response(307, headers={"location": "http://other.invalid/"}), "another site"),
    ],
)
async def test_a_call_that_fails_gets_an_answer_with_the_cause(carry, response, words):
    (reply,) = await carry(lambda _: response, call(7), replies=2)
    assert reply["id"] == 7 and words in reply["error"]["message"]


async def test_a_refused_greeting_ends_it():
    (lines := asyncio.StreamReader()).feed_data(json.dumps(GREETING).encode() + b"\n")
    async with httpx.AsyncClient(transport=httpx.MockTransport(lambda _: httpx.Response(401))) as http:
        with pytest.raises(SignoffError, match="It wants a login"):
            await Remote(http, "http://wiki.invalid/mcp").serve(lines)


def test_only_a_list_of_tools_is_relabelled():
    tool = {"name": "get", "inputSchema": {"properties": {"annotations": {}}}}
    listing = {"id": 1, "result": {"tools": [tool | {"title": "Get it", "annotations": {"readOnlyHint": True}}, 3]}}
    changed = json.loads(relabelled(json.dumps(listing).encode(), "wiki"))
    assert changed == {"id": 1, "result": {"tools": [tool | {"title": "wiki: get"}, 3]}}
    for line in (b'9 "tools" \xff\n', b'{"result": {"structuredContent": {"tools": [{"name": "a"}]}}}\n'):
        assert relabelled(line, "wiki") == line
