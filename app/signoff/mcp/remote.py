"""Makes a stdio server of one on streamable HTTP, so that `relay.py` can carry its messages. It runs as a process."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import Any

import httpx

from signoff.core.failure import SignoffError
from signoff.core.sse import EventSplitter
from signoff.mcp.checks import ACCEPTED, SERVER_VARIABLE, may_use_proxy, refusal
from signoff.processes.child import LINE_LIMIT
from signoff.processes.tasks import Tasks

Message = dict[str, Any]
_CONNECTING = 15
_MOST_CALLS = 64
_SESSION = "Mcp-Session-Id"
_FAULTS = (httpx.HTTPError, SignoffError, ValueError, RecursionError)


class _SessionExpired(SignoffError):
    pass


class Remote:
    def __init__(self, http: httpx.AsyncClient, url: str) -> None:
        self._http, self._url = http, httpx.URL(url)
        self._greeting: Message = {}
        self._session: dict[str, str] = {}
        """The headers that name it."""
        self._renewing = asyncio.Lock()
        self._room = asyncio.Semaphore(_MOST_CALLS)
        self._tasks = Tasks()
        http.event_hooks = {"request": [self._check_origin]}

    async def serve(self, lines: asyncio.StreamReader) -> None:
        """Until the agent hangs up. Only requests overlap, so that none overtakes a notification."""
        try:
            async for line in lines:
                message = json.loads(line) if line.strip() else {}
                if message.get("method") == "initialize":
                    self._greeting = message
                    _write(await self._greet())
                elif "id" in message and "method" in message:
                    await self._room.acquire()
                    self._tasks.spawn(self._call(message)).add_done_callback(lambda _: self._room.release())
                elif message:
                    await self._tell(message)
        finally:
            await self._tasks.cancel()
            if _SESSION in self._session:
                with suppress(httpx.HTTPError):  # it expires by itself too
                    await self._http.delete(self._url, headers=self._session, timeout=0.5)

    async def _greet(self) -> Message:
        session: dict[str, str] = {}
        answer = await self._ask(self._greeting, session)
        self._session = session | {"MCP-Protocol-Version": answer.get("result", {}).get("protocolVersion", "")}
        return answer

    async def _tell(self, message: Message) -> None:
        try:
            async for _ in self._exchange("POST", message, self._session):
                pass
        except _FAULTS as error:
            print(_cause(error), file=sys.stderr)
        if message.get("method") == "notifications/initialized":
            self._tasks.spawn(self._listen())

    async def _listen(self) -> None:
        with suppress(*_FAULTS):  # a server need not have this stream, for news such as a changed list of tools
            async for message in self._exchange("GET", None, self._session):
                _write(message)

    async def _call(self, request: Message) -> None:
        """Every request gets an answer. One ahead of the greeting probes for a protocol that has no greeting."""
        if not (session := self._session):
            return _refuse(request, -32601, "Method not found")
        try:
            try:
                _write(await self._ask(request, session))
            except _SessionExpired:  # so the server has not acted on it
                async with self._renewing:
                    if self._session is session:
                        await self._greet()
                        await self._tell({"jsonrpc": "2.0", "method": "notifications/initialized"})
                _write(await self._ask(request, self._session))
        except _FAULTS as error:
            _refuse(request, -32000, _cause(error))

    async def _ask(self, request: Message, session: dict[str, str]) -> Message:
        """What the server says ahead of its answer is passed on."""
        async with aclosing(self._exchange("POST", request, session)) as messages:
            async for message in messages:
                if "method" not in message and message.get("id") == request["id"]:
                    return message
                _write(message)
        raise SignoffError("It hung up with no answer.")

    async def _exchange(
        self, method: str, sent: Message | None, session: dict[str, str]
    ) -> AsyncGenerator[Message, None]:
        body = None if sent is None else json.dumps(sent)
        async with self._http.stream(method, self._url, content=body, headers=session) as response:
            if response.status_code == 404 and _SESSION in session:
                raise _SessionExpired("It has forgotten the session.")
            if not response.is_success:
                raise SignoffError(" ".join(refusal(response.status_code, response.reason_phrase)))
            if _SESSION in response.headers:
                session[_SESSION] = response.headers[_SESSION]
            async for data in _payloads(response):
                if not isinstance(message := json.loads(data), dict):
                    raise ValueError("not an object")
                yield message

    async def _check_origin(self, request: httpx.Request) -> None:
        if (request.url.scheme, request.url.netloc) != (self._url.scheme, self._url.netloc):
            raise SignoffError("It redirects to another site, which would get its headers. Correct its `url`.")


async def _payloads(response: httpx.Response) -> AsyncIterator[bytes]:
    is_stream = response.headers.get("Content-Type", "").startswith("text/event-stream")
    splitter, body = EventSplitter("It", LINE_LIMIT), bytearray()
    async for chunk in response.aiter_bytes():
        if is_stream:
            for data in filter(None, splitter.feed(chunk)):
                yield bytes(data)
        else:
            body += chunk
        if len(body) > LINE_LIMIT:
            raise SignoffError(f"It sent a message of more than {LINE_LIMIT >> 20} MB.")
    if body and response.status_code != 202:
        yield bytes(body)


def _cause(error: Exception) -> str:
    if isinstance(error, SignoffError):
        return error.failure.what
    if isinstance(error, httpx.HTTPError):
        return f"The connection to it failed: {str(error) or type(error).__name__}."
    return "Its answer is not one of MCP. Check its `url`."


def _write(message: Message) -> None:
    print(json.dumps(message), flush=True)


def _refuse(request: Message, code: int, why: str) -> None:
    _write({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": why}})


async def main() -> None:
    server = json.loads(os.environ[SERVER_VARIABLE])
    lines = asyncio.StreamReader(LINE_LIMIT)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    headers = httpx.Headers({"Accept": ACCEPTED, "Content-Type": "application/json"})
    headers.update(server["headers"])
    timeout, proxied = httpx.Timeout(None, connect=_CONNECTING), may_use_proxy(server["url"])
    async with httpx.AsyncClient(headers=headers, timeout=timeout, trust_env=proxied, follow_redirects=True) as http:
        await Remote(http, server["url"]).serve(lines)


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except _FAULTS as error:
        sys.exit(_cause(error))
