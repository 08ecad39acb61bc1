"""A sandboxed session's network: a gateway for each process tree, and the connections that come through them."""

import asyncio
import socket
import time
from collections.abc import Mapping
from functools import partial

from signoff.core.failure import Failure
from signoff.processes.tasks import Tasks
from signoff.sandbox.network import sockets
from signoff.sandbox.network.addresses import known_addresses
from signoff.sandbox.network.dialling import connect, reason_of
from signoff.sandbox.network.gate import Gate
from signoff.sandbox.network.gateway import Gateway
from signoff.sandbox.network.reach import Reach

MOST_CONNECTIONS = 256
IDLE_SECONDS = 3600.0
_IDLE_AFTER_HANG_UP_SECONDS = 300.0
_OUT_OF_DESCRIPTORS_SECONDS = 0.5
_FULL = Failure(
    "The sandbox has too many connections",
    f"It may have {MOST_CONNECTIONS} at once. Each further one waits until another has ended.",
    "End the program that holds them.",
)


class Network:
    def __init__(self, gate: Gate, environment: Mapping[str, str]) -> None:
        """`environment` is the user's, which may name a proxy of their own."""
        self._gate = gate
        self._environment = environment
        self._tasks = Tasks(gate.note_failure)
        self._places = asyncio.Semaphore(MOST_CONNECTIONS)

    def open(self, origin: str, reach: Reach, *, has_server: bool = False) -> Gateway:
        """For one process tree. `origin` is what a card calls it: "the agent", "the shell"."""
        return Gateway(reach.forwarded, partial(self._accept, origin, reach), self._tasks, has_server=has_server)

    async def close(self) -> None:
        await self._tasks.cancel(insist=True)

    async def _accept(self, origin: str, reach: Reach, listener: socket.socket, port: int | None) -> None:
        """A connection outlasts its listener, so that what a program sent just before its end still arrives."""
        while True:
            await sockets.readable(listener)
            if self._places.locked():
                self._gate.note_failure(_FULL)
            await self._places.acquire()
            try:
                link, _ = listener.accept()
            except OSError:
                self._places.release()
                await asyncio.sleep(_OUT_OF_DESCRIPTORS_SECONDS)
                continue
            self._tasks.spawn(self._serve(origin, reach, link, port)).add_done_callback(partial(self._ended, link))

    def _ended(self, link: socket.socket, _: object) -> None:
        link.close()
        self._places.release()

    async def _serve(self, origin: str, reach: Reach, link: socket.socket, port: int | None) -> None:
        from signoff.sandbox.network.proxy import ProxyConnection

        link.setblocking(False)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        activity, work = sockets.Activity(), Tasks()
        if port:
            serving = work.spawn(self._forward(link, port, activity))
        else:
            serving = work.spawn(ProxyConnection(link, activity, origin, reach, self._gate, self._environment).serve())
        try:
            while not serving.done() and (left := _seconds_left(link, activity)) > 0:
                await asyncio.wait([serving], timeout=min(left, _IDLE_AFTER_HANG_UP_SECONDS))
        finally:
            await work.cancel()

    async def _forward(self, link: socket.socket, port: int, activity: sockets.Activity) -> None:
        try:
            outside = await connect(known_addresses("localhost"), port)
        except OSError as error:
            remedy = "Start what should listen there, outside the sandbox."
            self._gate.note_failure(Failure(f"Could not reach port {port} of this machine", reason_of(error), remedy))
            return
        with outside:
            await sockets.join(link, outside, activity)


def _seconds_left(link: socket.socket, activity: sockets.Activity) -> float:
    """A program that has ended looks like one that has only finished sending, and may still want its answer."""
    patience = _IDLE_AFTER_HANG_UP_SECONDS if sockets.has_hung_up(link) else IDLE_SECONDS
    return activity.last + patience - time.monotonic()
