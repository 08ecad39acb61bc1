"""Waiting on plain sockets, and moving bytes between two of them with no buffer that could grow."""

import asyncio
import contextlib
import fcntl
import os
import select
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from signoff.processes.tasks import Tasks

CHUNK = 64 * 1024
_PIPE_SIZE = 1024 * 1024
_BULK_PAUSE = 0.2
_pipes = threading.BoundedSemaphore(16)


@dataclass(slots=True)
class Activity:
    """When a connection last moved a byte."""

    last: float = field(default_factory=time.monotonic)

    def note(self) -> None:
        self.last = time.monotonic()


async def readable(source: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    await _until(loop.add_reader, loop.remove_reader, source.fileno())


async def writable(target: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    await _until(loop.add_writer, loop.remove_writer, target.fileno())


async def receive(source: socket.socket) -> bytes:
    """Always yields to the loop, which `sock_recv` does not while there is more to read."""
    while True:
        await readable(source)
        with contextlib.suppress(BlockingIOError):
            return source.recv(CHUNK)


async def send(target: socket.socket, data: bytes) -> None:
    await asyncio.get_running_loop().sock_sendall(target, data)


def has_hung_up(peer: socket.socket) -> bool:
    """Also if what it sent is still unread."""
    if peer.fileno() < 0:
        return True
    poll = select.poll()
    poll.register(peer, select.POLLRDHUP)
    return bool(poll.poll(0))


async def join(one: socket.socket, other: socket.socket, activity: Activity) -> None:
    """Carries bytes both ways, until both have ended or one has failed."""

    async def one_way(source: socket.socket, target: socket.socket) -> None:
        try:
            await carry(source, target, activity)
            target.shutdown(socket.SHUT_WR)
        except OSError:
            ways.cancel_now()

    ways = Tasks()
    ways.spawn(one_way(one, other))
    ways.spawn(one_way(other, one))
    try:
        await ways.finish()
    finally:
        await ways.cancel()


async def carry(source: socket.socket, target: socket.socket, activity: Activity, most: int = 2**62) -> int:
    """Moves bytes until `source` ends or `most` have gone. Returns how many."""
    left = most
    while left:
        await readable(source)
        try:
            data = source.recv(min(left, CHUNK))
        except BlockingIOError:
            continue
        if not data:
            break
        await send(target, data)
        activity.note()
        left -= len(data)
        if len(data) == CHUNK and _pipes.acquire(blocking=False):
            try:
                left -= await _carry_in_bulk(source, target, activity, left)
            finally:
                _pipes.release()
    return most - left


async def _carry_in_bulk(source: socket.socket, target: socket.socket, activity: Activity, most: int) -> int:
    """Has the kernel move the bytes, until they pause. That takes a pipe, which a quiet connection should not hold."""
    try:
        out_of, into = os.pipe()
    except OSError:
        return 0  # copying needs no descriptors
    left = most
    try:
        with contextlib.suppress(PermissionError):  # the user's pipes are at their limit, and this one stays small
            fcntl.fcntl(into, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        while left:
            try:
                in_pipe = os.splice(source.fileno(), into, min(left, _PIPE_SIZE), flags=os.SPLICE_F_NONBLOCK)
            except BlockingIOError:
                if await _has_paused(source):
                    break
                continue
            if not in_pipe:
                break
            left -= in_pipe
            while in_pipe:
                try:
                    in_pipe -= os.splice(out_of, target.fileno(), in_pipe, flags=os.SPLICE_F_NONBLOCK)
                except BlockingIOError:
                    await writable(target)
            activity.note()
            await asyncio.sleep(0)
    finally:
        os.close(out_of)
        os.close(into)
    return most - left


async def _has_paused(source: socket.socket) -> bool:
    try:
        async with asyncio.timeout(_BULK_PAUSE):
            await readable(source)
    except TimeoutError:
        return True
    return False


async def _until(watch: Callable[[int, Callable[[], None]], None], stop: Callable[[int], bool], fd: int) -> None:
    ready = asyncio.Event()
    watch(fd, ready.set)
    try:
        await ready.wait()
    finally:
        stop(fd)
