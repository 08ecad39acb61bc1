"""JSON-RPC over a child's pipes, one message to a line.

Everything that arrives, replies included, is handed over at once and in order, so that an error written just before
an exit is seen before the exit. Nothing that an agent writes makes this module raise.
"""

import asyncio
import itertools
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from signoff.agents.acp.wire import Json, at, fields, integer, text
from signoff.agents.port import MESSAGE_LIMIT
from signoff.processes.child import Child

METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603
TOO_LARGE = f"The message was larger than signoff's limit of {MESSAGE_LIMIT // 2**20} MB."
READ_AHEAD = 64 * 1024
"""An agent that is further ahead than this has to wait, so that what is on the screen is never far behind."""
_READ_SIZE = 16 * 1024
"""About a millisecond of work. A typed key needs several turns of the loop, and waits for one read in each."""
_EXIT_SECONDS = 2
_PAYLOAD = re.compile(rb'"(?:params|result|error)"\s*:')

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
        self._heard = False
        self._reader = asyncio.create_task(self._read())

    @property
    def has_ended(self) -> bool:
        return self._reader.done()

    def request(self, method: str, params: Json, on_reply: Callable[[Json | RpcError], None]) -> None:
        rpc_id = next(self._ids)
        self._waiting[rpc_id] = on_reply
        self._send({"id": rpc_id, "method": method, "params": params})

    async def call(self, method: str, params: Json, patience: float) -> Json:
        """Raises `RpcError`, `AgentGone` or `TimeoutError`."""
        reply: asyncio.Future[Json | RpcError] = asyncio.get_running_loop().create_future()
        self.request(method, params, reply.set_result)
        ends: list[asyncio.Future[Any]] = [reply, self._reader]
        await asyncio.wait(ends, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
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
        await self.child.close(grace)
        await asyncio.wait([self._reader])

    def _send(self, message: Json) -> None:
        if not self.child.stdin.is_closing():
            self.child.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    async def _read(self) -> None:
        line = bytearray()
        skipping = False
        while data := await self.child.stdout.read(_READ_SIZE):
            *ends, rest = data.split(b"\n")
            for end in ends:
                if not skipping:
                    self._receive(line + end)
                line, skipping = bytearray(), False
            if not skipping:
                line += rest
            if len(line) > MESSAGE_LIMIT:
                self._receive(line)
                line, skipping = bytearray(), True
            await asyncio.sleep(0)  # a read from a full buffer does not yield
        self._receive(line)
        # An agent that closes its output and stays is of no more use.
        await self.child.close(_EXIT_SECONDS)
        self._listener.on_exit(await self.child.wait())

    def _receive(self, line: bytearray) -> None:
        if len(line) > MESSAGE_LIMIT:
            return self._give_up(bytes(line[:1000]))
        source = line.decode(errors="replace")
        if not self._heard and (start := source.find("{")) > 0 and _parse(source[start:]).get("jsonrpc"):
            # A shell's greeting or a terminal title may precede the first message, with no line end.
            self._skip(source[:start])
            source = source[start:]
        if not self._dispatch(_parse(source)):
            self._skip(source)
        return None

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

    def _give_up(self, head: bytes) -> None:
        """Nobody must be left waiting on a message that is too large. Its first bytes usually say whose it was."""
        envelope = _parse(_PAYLOAD.split(head)[0].decode(errors="replace") + '"cut": true}')
        rpc_id, error = rpc_id_of(envelope, "id"), RpcError(INTERNAL_ERROR, TOO_LARGE)
        if "method" not in envelope and rpc_id in self._waiting:
            return self._waiting.pop(rpc_id)(error)
        if "method" in envelope and rpc_id is not None:
            self.refuse(rpc_id, INTERNAL_ERROR, TOO_LARGE)
        return self._listener.on_stray_error(error)

    def _skip(self, source: str) -> None:
        if source.strip():
            # Cut at a space, because half of a secret would not be recognised.
            start = source if len(source) <= 2000 else source[:2000].rpartition(" ")[0] + " …"
            self.child.note(f"skipped output that is not ACP: {start}")


def rpc_id_of(message: Json, key: str) -> RpcId | None:
    found = message.get(key)
    return found if isinstance(found, int | str) and not isinstance(found, bool) else None


def _parse(source: str) -> Json:
    try:
        return fields(json.loads(source))
    except (ValueError, RecursionError):
        return {}


def _error_in(message: Json) -> RpcError | None:
    if (error := message.get("error")) is None:
        return None
    return RpcError(integer(error, "code"), text(error, "message") or text(error), at(error, "data"))
