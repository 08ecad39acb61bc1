"""HTTP under httpx, whose own transport can neither take a connection into a sandbox nor recall a request."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing

import h11
import httpx

from signoff.processes.starter import Connection

Connect = Callable[[], Connection]


def dialling(address: str) -> Connect:
    url = httpx.URL(address)
    secure = ssl.create_default_context() if url.scheme == "https" else None

    @asynccontextmanager
    async def connect() -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
        reader, writer = await asyncio.open_connection(url.host, url.port or (443 if secure else 80), ssl=secure)
        with closing(writer):
            yield reader, writer

    return connect


class Transport(httpx.AsyncBaseTransport):
    """One connection for each request. A kept one can close as it is reused, and nobody knows if the call arrived."""

    FAILURES = (OSError, h11.RemoteProtocolError, httpx.RequestError)
    """What a call raises if it gets no answer. `TimeoutError` is among them."""

    def __init__(self, connect: Connect) -> None:
        self._connect = connect

    def client(self, url: str, headers: Mapping[str, str]) -> httpx.AsyncClient:
        # A proxy from the environment would get the password, and cannot reach our loopback anyway.
        return httpx.AsyncClient(base_url=url, headers=headers, transport=self, trust_env=False)

    async def send_in_one_step(
        self, request: httpx.Request, may_write: Callable[[], bool], limit: int
    ) -> httpx.Response | None:
        """Writes all of it in the step in which `may_write` agrees. It reads about `limit` bytes of a refusal."""
        http = h11.Connection(h11.CLIENT)
        message = http.send(_head_of(request)) + http.send(h11.Data(request.content)) + http.send(h11.EndOfMessage())
        async with self._connect() as (reader, writer):
            if not may_write():
                return None
            writer.write(message)
            answer, body = _Answer(http, reader, None), b""
            status = (await answer.head()).status_code
            while status >= 300 and len(body) < limit and isinstance(event := await answer.next_event(), h11.Data):
                body += event.data
        return httpx.Response(status, content=body, request=request)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        timeouts = request.extensions["timeout"]
        http = h11.Connection(h11.CLIENT)
        assert isinstance(request.stream, httpx.AsyncByteStream)
        async with AsyncExitStack() as on_failure:
            async with asyncio.timeout(timeouts["connect"]):
                reader, writer = await on_failure.enter_async_context(self._connect())
            writer.write(http.send(_head_of(request)))
            async for piece in request.stream:
                async with asyncio.timeout(timeouts["write"]):
                    await writer.drain()
                writer.write(http.send(h11.Data(piece)))
            writer.write(http.send(h11.EndOfMessage()))
            answer = _Answer(http, reader, timeouts["read"])
            head = await answer.head()
            answer.connection = on_failure.pop_all()
        return httpx.Response(head.status_code, headers=head.headers.raw_items(), stream=answer)


def _head_of(request: httpx.Request) -> h11.Request:
    return h11.Request(method=request.method, target=request.url.raw_path, headers=request.headers.raw)


class _Answer(httpx.AsyncByteStream):
    connection: AsyncExitStack

    def __init__(self, http: h11.Connection, reader: asyncio.StreamReader, silence: float | None) -> None:
        self._http = http
        self._reader = reader
        self._silence = silence

    async def head(self) -> h11.Response:
        while not isinstance(event := await self.next_event(), h11.Response):
            continue
        return event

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
