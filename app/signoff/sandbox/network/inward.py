"""Connections from signoff to a server in a sandbox, such as OpenCode's. They open no port on the user's machine."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Inward:
    """Sockets that were made inside. No more can be had later, so each is used again and again."""

    def __init__(self) -> None:
        self._all: list[socket.socket] = []
        self._free: asyncio.Queue[socket.socket] = asyncio.Queue()
        self._is_closed = False

    def add(self, made: socket.socket) -> None:
        self._all.append(made)
        self._free.put_nowait(made)

    @contextlib.asynccontextmanager
    async def connect(self, port: int) -> AsyncIterator[Streams]:
        """To that port of the sandbox's own loopback. Waits while every socket is in use."""
        if self._is_closed:
            raise ConnectionRefusedError("The sandbox has ended.")
        made = await self._free.get()
        try:
            with made.dup() as copy:
                copy.setblocking(False)
                await asyncio.get_running_loop().sock_connect(copy, ("127.0.0.1", port))
                # The transport closes what it is given, in its own time.
                reader, writer = await asyncio.open_connection(sock=copy.dup())
            try:
                yield reader, writer
            finally:
                writer.transport.abort()
        finally:
            _disconnect(made)
            self._free.put_nowait(made)

    def close(self) -> None:
        """Connections that are open go on until their server's end closes them."""
        self._is_closed = True
        for made in self._all:
            made.close()


def _disconnect(made: socket.socket) -> None:
    """Connecting to the family AF_UNSPEC makes a socket as good as new: see connect(2). Python has no call for it."""
    import ctypes

    if made.fileno() >= 0:
        nowhere = bytes(16)
        ctypes.CDLL(None).connect(made.fileno(), nowhere, len(nowhere))
        made.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)  # clears the reset that this leaves behind
