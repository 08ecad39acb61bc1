"""HTTP over connections that someone else makes, for a server in a sandbox. httpx can only dial by itself."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack

import h11
import httpx

from signoff.processes.starter import Connection

Connect = Callable[[], Connection]


class Transport(httpx.AsyncBaseTransport):
    """One connection for each request. It raises `OSError`, `TimeoutError` and h11's `RemoteProtocolError`."""

    def __init__(self, connect: Connect) -> None:
        self._connect = connect

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        timeouts = request.extensions["timeout"]
        http = h11.Connection(h11.CLIENT)
        start = h11.Request(method=request.method, target=request.url.raw_path, headers=request.headers.raw)
        assert isinstance(request.stream, httpx.AsyncByteStream)
        async with AsyncExitStack() as on_failure:
            async with asyncio.timeout(timeouts["connect"]):
                reader, writer = await on_failure.enter_async_context(self._connect())
            writer.write(http.send(start))
            async for piece in request.stream:
                await writer.drain()
                writer.write(http.send(h11.Data(piece)))
            writer.write(http.send(h11.EndOfMessage()))
            answer = _Answer(http, reader, timeouts["read"])
            while not isinstance(head := await answer.next_event(), h11.Response):
                continue
            answer.connection = on_failure.pop_all()
        return httpx.Response(head.status_code, headers=head.headers.raw_items(), stream=answer)


class _Answer(httpx.AsyncByteStream):
    connection: AsyncExitStack

    def __init__(self, http: h11.Connection, reader: asyncio.StreamReader, silence: float | None) -> None:
        self._http = http
        self._reader = reader
        self._silence = silence

    async def next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            async with asyncio.timeout(self._silence):
                data = await self._reader.read(64 * 1024)
            if not data and self._http.their_state is h11.SEND_RESPONSE:
                raise ConnectionResetError("The server hung up without an answer.")
            self._http.receive_data(data)
            await asyncio.sleep(0)  # a read from a full buffer does not yield
        return event

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self.next_event(), h11.Data):
            yield bytes(event.data)

    async def aclose(self) -> None:
        await self.connection.aclose()
