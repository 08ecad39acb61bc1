"""JSON-RPC over a child's stdin and stdout, one message to a line.

Everything that arrives, replies included, is handed over at once and in order, so that an error written just before
an exit is seen before the exit. Nothing that an agent writes makes this module raise.
"""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any, Protocol

from signoff.agents import outgoing
from signoff.agents.acp.wire import Json, at, fields, integer, text
from signoff.agents.large_json import AT_ONCE, MOST_VALUES, TooManyValues, parse_large
from signoff.agents.outline import DEEPEST, Outline, parse_whole
from signoff.agents.port import MESSAGE_LIMIT
from signoff.processes.child import Child
from signoff.processes.tasks import Tasks

METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603
TOO_LARGE = f"The message was larger than signoff's limit of {MESSAGE_LIMIT // 2**20} MB."
READ_AHEAD = 64 * 1024
"""An agent that is further ahead than this has to wait, so that what is on the screen is never far behind."""
_READ_SIZE = 16 * 1024
"""About a millisecond of work. A typed key needs several turns of the loop, and waits for one read in each."""
_STEP_SECONDS = 0.001
"""One read can hold a hundred calls, each of which costs far more than a chunk of text."""
_EXIT_SECONDS = 2
_TOO_DEEP = f"The message was nested deeper than signoff's limit of {DEEPEST} levels."
_NOT_JSON = "The message was not JSON that signoff can read."
_UNREADABLE: dict[type[Exception], str] = {
    RecursionError: _TOO_DEEP,
    TooManyValues: f"The message had more values than signoff's limit of {MOST_VALUES:,}.",
}

RpcId = int | str


@dataclass
class RpcError(Exception):
    code: int | None
    message: str
    data: object = None


class AgentGone(Exception):
    """The process ended before it replied."""


class Listener(Protocol):
    def on_request(self, rpc_id: RpcId, method: str, params: Json) -> None: ...
    def on_notification(self, method: str, params: Json) -> None: ...
    def on_stray_error(self, error: RpcError) -> None: ...
    def on_exit(self, status: int) -> None: ...


class Connection:
    def __init__(self, child: Child, listener: Listener) -> None:
        self.child = child
        self._listener = listener
        self._ids = itertools.count(1)
        self._waiting: dict[RpcId, Callable[[Json | RpcError], None]] = {}
        self._unwritten: deque[Json] = deque()
        """A long message that is being written, and those that wait behind it."""
        self._writer: asyncio.Task[None] | None = None
        self._heard = False
        self._tasks = Tasks()
        self._reader = self._tasks.spawn(self._read())

    @property
    def has_ended(self) -> bool:
        return self._reader.done()

    def request(self, method: str, params: Json, on_reply: Callable[[Json | RpcError], None]) -> None:
        rpc_id = next(self._ids)
        self._waiting[rpc_id] = on_reply
        self._send({"id": rpc_id, "method": method, "params": params})

    async def call(
        self, method: str, params: Json, timeout: float, on_reply: Callable[[], None] = lambda: None
    ) -> Json:
        """Raises `RpcError`, `AgentGone` or `TimeoutError`. `on_reply` hears a result before any later message."""
        reply: asyncio.Future[Json | RpcError] = asyncio.get_running_loop().create_future()

        def take(result: Json | RpcError) -> None:
            reply.set_result(result)
            if not isinstance(result, RpcError):
                on_reply()

        self.request(method, params, take)
        ends: list[asyncio.Future[Any]] = [reply, self._reader]
        await asyncio.wait(ends, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if not reply.done():
            raise AgentGone if self.has_ended else TimeoutError
        if isinstance(result := reply.result(), RpcError):
            raise result
        return result

    def notify(self, method: str, params: Json) -> None:
        self._send({"method": method, "params": params})

    def respond(self, rpc_id: RpcId, result: Json) -> None:
        self._send({"id": rpc_id, "result": result})

    def refuse(self, rpc_id: RpcId, code: int, message: str) -> None:
        self._send({"id": rpc_id, "error": {"code": code, "message": message}})

    async def close(self, grace: float) -> None:
        if self._writer:
            self._writer.cancel()
        await self.child.close(grace)
        await asyncio.wait([self._reader])

    def _send(self, message: Json) -> None:
        message = {"jsonrpc": "2.0", **message}
        if self._unwritten or outgoing.is_long(message):
            self._unwritten.append(message)
            if len(self._unwritten) == 1:
                self._writer = self._tasks.spawn(self._write_in_turn())
        elif not self.child.stdin.is_closing():
            self.child.stdin.write(outgoing.encoded(message) + b"\n")

    async def _write_in_turn(self) -> None:
        """At the pace at which the agent reads."""
        stdin = self.child.stdin
        with suppress(ConnectionError):  # the reader reports that the agent has gone
            while self._unwritten:
                async with aclosing(outgoing.pieces(self._unwritten[0])) as pieces:
                    async for piece in pieces:
                        await stdin.drain()
                        if stdin.is_closing():
                            raise BrokenPipeError
                        stdin.write(piece)
                stdin.write(b"\n")
                self._unwritten.popleft()
        self._unwritten.clear()

    async def _read(self) -> None:
        line = bytearray()
        oversized: _Unreadable | None = None
        while data := await self.child.stdout.read(_READ_SIZE):
            began = time.thread_time()
            for number, piece in enumerate(data.split(b"\n")):
                if number:
                    await self._end_line(line, oversized)
                    line, oversized = bytearray(), None
                    if time.thread_time() - began > _STEP_SECONDS:
                        await asyncio.sleep(0)
                        began = time.thread_time()
                if oversized:
                    await oversized.feed(piece)
                    continue
                line += piece
                if len(line) > MESSAGE_LIMIT:
                    await (oversized := _Unreadable(TOO_LARGE)).feed(line)
                    line = bytearray()
                    if {"id", "method"} <= (envelope := oversized.envelope).keys() or self._is_reply(envelope):
                        self._give_up(oversized)  # now, since its end may never come
            await asyncio.sleep(0)  # a read from a full buffer does not yield
        await self._end_line(line, oversized)
        # An agent that closes its output and stays is of no more use.
        await self.child.close(_EXIT_SECONDS)
        self._listener.on_exit(await self.child.wait())

    async def _end_line(self, line: bytearray, oversized: "_Unreadable | None") -> None:
        if oversized:
            return self._give_up(oversized)
        source = line[:AT_ONCE].decode(errors="replace")
        if not self._heard and (start := source.find("{")) > 0 and _parse(source[start:]).get("jsonrpc"):
            # A shell's greeting or a terminal title may precede the first message, with no line end.
            self._skip(source[:start])
            source = source[start:]
        try:
            message = fields(parse_whole(source) if len(line) <= AT_ONCE else await parse_large(line))
        except (ValueError, RecursionError) as error:
            await (unreadable := _Unreadable(_UNREADABLE.get(type(error), _NOT_JSON))).feed(line)
            return self._give_up(unreadable) if "jsonrpc" in unreadable.envelope else self._skip(source)
        return None if self._dispatch(message) else self._skip(source)

    def _is_reply(self, message: Json) -> bool:
        has_outcome = "result" in message or "error" in message
        return has_outcome and "method" not in message and rpc_id_of(message, "id") in self._waiting

    def _dispatch(self, message: Json) -> bool:
        method, rpc_id = text(message, "method"), rpc_id_of(message, "id")
        if method and rpc_id is not None:
            self._listener.on_request(rpc_id, method, fields(message, "params"))
        elif method:
            self._listener.on_notification(method, fields(message, "params"))
        elif rpc_id in self._waiting and ("result" in message or "error" in message):
            self._heard = True
            self._waiting.pop(rpc_id)(_error_in(message) or fields(message, "result"))
        elif "jsonrpc" in message and (error := _error_in(message)):
            self._listener.on_stray_error(error)
        else:
            return False
        return True

    def _give_up(self, message: "_Unreadable") -> None:
        """Nobody must be left waiting on a message that we cannot take."""
        if message.is_settled:
            return None
        message.is_settled = True
        envelope, error = message.envelope, RpcError(INTERNAL_ERROR, message.why)
        if (rpc_id := rpc_id_of(envelope, "id")) is not None:
            if self._is_reply(envelope):
                return self._waiting.pop(rpc_id)(error)
            if "method" in envelope:
                self.refuse(rpc_id, INTERNAL_ERROR, message.why)
        return self._listener.on_stray_error(error)

    def _skip(self, source: str) -> None:
        if source.strip():
            # Cut at a space, because half of a secret would not be recognised.
            start = source if len(source) <= 2000 else source[:2000].rpartition(" ")[0] + " …"
            self.child.note(f"skipped output that is not ACP: {start}")


class _Unreadable:
    """A message that cannot be taken. Its outermost keys, wherever they stand, still say whose it was."""

    def __init__(self, why: str) -> None:
        self.why = why
        self.is_settled = False
        self._outline = Outline(depth=1, longest=1000)

    async def feed(self, data: bytes | bytearray) -> None:
        for start in range(0, 0 if self.is_settled else len(data), _READ_SIZE):
            self._outline.feed(bytes(data[start : start + _READ_SIZE]))
            await asyncio.sleep(0)

    @property
    def envelope(self) -> Json:
        try:
            return fields(self._outline.value())
        except ValueError:
            return {}


def rpc_id_of(message: Json, key: str) -> RpcId | None:
    found = message.get(key)
    return found if isinstance(found, int | str) and not isinstance(found, bool) else None


def _parse(source: str) -> Json:
    try:
        return fields(parse_whole(source))
    except (ValueError, RecursionError):
        return {}


def _error_in(message: Json) -> RpcError | None:
    if (error := message.get("error")) is None:
        return None
    return RpcError(integer(error, "code"), text(error, "message") or text(error), at(error, "data"))
