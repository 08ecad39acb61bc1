"""A TCP relay on loopback, with which a test breaks the connection between the adapter and its server."""

import asyncio
import contextlib


class Relay:
    def __init__(self, port):
        self._target = port
        self._up = True
        self._writers = set()
        self.sent = bytearray()
        """All that reached the server."""

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self.cut()
        self._server.close()

    def cut(self):
        """Drop every connection, and each new one until `mend`."""
        self._up = False
        for writer in self._writers:
            writer.transport.abort()

    def mend(self):
        self._up = True

    async def until_all_are_dropped(self):
        """A connection that was made while it is cut may still wait to be accepted, with what was written to it."""
        reader, writer = await asyncio.open_connection(*self._server.sockets[0].getsockname())
        with contextlib.suppress(ConnectionError), contextlib.closing(writer):
            await reader.read()

    async def _serve(self, reader, writer):
        if not self._up:
            writer.transport.abort()
            return
        answers, upstream = await asyncio.open_connection("127.0.0.1", self._target)
        self._writers |= {writer, upstream}
        if not self._up:
            self.cut()
        await asyncio.gather(self._copy(reader, upstream, self.sent), self._copy(answers, writer, bytearray()))
        self._writers -= {writer, upstream}

    async def _copy(self, reader, writer, record):
        with contextlib.suppress(ConnectionError), contextlib.closing(writer):
            while (data := await reader.read(65536)) and self._up:
                record += data
                writer.write(data)
