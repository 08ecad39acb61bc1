"""The agent's side of an ACP connection, with the standard library alone."""

import itertools
import json
import queue
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

Json = dict[str, Any]


class Refusal(Exception):
    """Answers the request in hand with an error."""

    def __init__(self, code: int, message: str, data: object = None) -> None:
        self.error = {"code": code, "message": message, "data": data}


class Peer:
    """Serves one session. A prompt runs in a thread of its own, so that a cancel and answers can reach it."""

    def __init__(self) -> None:
        self.session_id = ""
        self.cancelled = threading.Event()
        self._ids = itertools.count()
        self._replies: dict[int, queue.SimpleQueue[Json]] = {}
        self._writing = threading.Lock()

    def serve(self, handlers: Mapping[str, Callable[[Json], Json]]) -> None:
        for line in sys.stdin.buffer:
            self.receive(json.loads(line), handlers)

    def receive(self, message: Json, handlers: Mapping[str, Callable[[Json], Json]]) -> None:
        method = message.get("method")
        if method is None:
            self._replies.pop(message["id"], queue.SimpleQueue()).put(message)
        elif method == "session/cancel":
            self.cancelled.set()
        elif method == "session/prompt":
            self.cancelled.clear()
            threading.Thread(target=self._answer, args=(message, handlers), daemon=True).start()
        elif "id" in message:
            self._answer(message, handlers)

    def write(self, data: bytes) -> None:
        with self._writing:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()

    def send(self, message: Json) -> None:
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def update(self, kind: str, /, **fields: object) -> None:
        params = {"sessionId": self.session_id, "update": {"sessionUpdate": kind, **fields}}
        self.send({"method": "session/update", "params": params})

    def say(self, text: str, kind: str = "agent_message_chunk") -> None:
        self.update(kind, content={"type": "text", "text": text})

    def ask(self, method: str, params: Json) -> Json:
        rpc_id = next(self._ids)
        reply = self._replies[rpc_id] = queue.SimpleQueue()
        self.send({"id": rpc_id, "method": method, "params": {"sessionId": self.session_id, **params}})
        return reply.get()

    def permission(self, call: Json, kinds: tuple[str, ...] = ("allow_once", "reject_once")) -> str:
        """The kind of the option that the client chose, or "cancelled"."""
        options = [{"optionId": kind, "kind": kind, "name": kind.replace("_", " ").capitalize()} for kind in kinds]
        reply = self.ask("session/request_permission", {"toolCall": call, "options": options})
        return str(reply.get("result", {}).get("outcome", {}).get("optionId", "cancelled"))

    def _answer(self, request: Json, handlers: Mapping[str, Callable[[Json], Json]]) -> None:
        try:
            if request["method"] not in handlers:
                raise Refusal(-32601, f"Method not found: {request['method']}")
            self.send({"id": request["id"], "result": handlers[request["method"]](request.get("params", {}))})
        except Refusal as refusal:
            self.send({"id": request["id"], "error": refusal.error})
