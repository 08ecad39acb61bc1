"""A model provider on loopback that plays a script, so that real agents run offline.

    with ScriptedModel() as model:
        model.script(rig.write(path, "hello"), Step("Written."))
        model.script(rig.shell("ls"), when="look around")  # for a subagent that was given these words

Each call of the model takes the next step; with none left, the reply is "Done.". Calls for a title or a summary take
no step.
"""

import itertools
import json
import re
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.fakes.model_dialects import BY_PATH_ENDING, PROMPT_TOKENS


class Gate:
    """Holds a reply, after its text and before its tool calls and its end, until it is released."""

    def __init__(self):
        self.reached = False
        self._open = threading.Event()

    def release(self):
        self._open.set()

    def wait(self):
        self.reached = True
        self._open.wait()


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict | str
    namespace: str = ""
    """Of an MCP tool, in the Responses API."""


@dataclass(frozen=True)
class Step:
    text: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    chunk: int | None = None
    """Characters in each piece of text. None is word by word."""
    delay: float = 0
    """Seconds between pieces."""
    gate: Gate | None = None
    status: int | None = None
    """Refuse with this HTTP status, and `text` as the message."""
    headers: Mapping[str, str] = field(default_factory=dict)
    times: int | None = None
    """How often a refusal is given. None is until the script is replaced, since agents retry."""
    cut: str | None = None
    """Fail after the text: "drop" closes the connection, "error" sends `text` as an error inside the stream."""

    def __add__(self, other):
        """Both steps' tool calls in one reply."""
        return replace(self, calls=self.calls + other.calls)

    def pieces(self, text):
        if self.chunk is None:
            return re.findall(r"\s*\S+\s*|\s+", text)
        return [text[start : start + self.chunk] for start in range(0, len(text), self.chunk)]


def tool(name, arguments, namespace=""):
    return Step(calls=(Call(name, arguments, namespace),))


@dataclass(frozen=True)
class ModelRequest:
    path: str
    headers: Mapping[str, str]
    body: dict

    @property
    def model(self):
        return self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0]

    @property
    def conversation(self):
        """Every message, tool results included, as JSON text to search in."""
        return json.dumps(self._messages(), ensure_ascii=False)

    @property
    def user_texts(self):
        texts = []
        for message in self._messages():
            if message.get("role") == "user":
                content = message.get("content") or message.get("parts") or ""
                texts.append(content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content))
        return texts

    @property
    def is_summary(self):
        return any("<template>" in text and "## Objective" in text for text in self.user_texts[-1:])

    @property
    def is_side_call(self):
        """For a title, a summary or the like, rather than for a turn."""
        if any(message.get("type") == "additional_tools" for message in self._messages()):  # Codex's newer models
            return "format" in self.body.get("text", {})
        tools = sum(len(entry.get("functionDeclarations", [entry])) for entry in self.body.get("tools") or [])
        return tools <= 3 or self.is_summary

    def _messages(self):
        messages = self.body.get("messages") or self.body.get("input") or self.body.get("contents") or []
        return [{"role": "user", "content": messages}] if isinstance(messages, str) else messages


class ScriptedModel(ThreadingHTTPServer):
    daemon_threads = True

    title = "Scripted title"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        """Those of turns, in order."""
        self.side_requests = []
        self.numbers = itertools.count(1)
        self._scripts = {}
        self._gates = []
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.reset()
        self.shutdown()
        self.server_close()

    def script(self, *steps, when=""):
        """Replace the script. One with `when` is for conversations in which a user message holds these words."""
        with self._lock:
            self._scripts[when] = list(steps)
            self._gates += [step.gate for step in steps if step.gate]

    def reset(self):
        """Forget all scripts and requests, and release every gate."""
        with self._lock:
            for gate in self._gates:
                gate.release()
            self._scripts, self._gates, self.requests, self.side_requests = {}, [], [], []

    def take_step(self, request):
        with self._lock:
            if request.is_side_call:
                self.side_requests.append(request)
                # OpenCode 2 accepts a summary only under its own heading.
                return Step("## Objective\n- Scripted summary" if request.is_summary else self.title)
            self.requests.append(request)
            said = "\n".join(request.user_texts)
            steps = self._scripts.get(max((when for when in self._scripts if when in said), key=len, default=""))
            if not steps:
                return Step("Done.")
            step = steps[0]
            if step.status is None or step.times == 1:
                del steps[0]
            elif step.times:
                steps[0] = replace(step, times=step.times - 1)
            return step

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # agents get stopped and killed here
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._send_json(404, {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        request = ModelRequest(self.path.partition("?")[0], {k.lower(): v for k, v in self.headers.items()}, body)
        if request.path.endswith(("count_tokens", "countTokens")):
            return self._send_json(200, {"input_tokens": PROMPT_TOKENS, "totalTokens": PROMPT_TOKENS})
        dialect = next((found for ending, found in BY_PATH_ENDING.items() if request.path.endswith(ending)), None)
        if dialect is None:
            return self._send_json(404, {})
        step = self.server.take_step(request)
        if step.status:
            kind = "authentication_error" if step.status == 401 else "invalid_request_error"
            error = {"type": kind, "code": step.status, "message": step.text}
            return self._send_json(step.status, {"type": "error", "error": error}, step.headers)
        reply = dialect(step, next(self.server.numbers), request.model)
        if body.get("stream") or "streamGenerate" in request.path:
            return self._stream(step, reply)
        if step.gate:
            step.gate.wait()
        return self._send_json(200, reply.whole())

    def _stream(self, step, reply):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        for name, header in step.headers.items():
            self.send_header(name, str(header))
        self.end_headers()
        self._send_events(reply.opening())
        if step.cut == "error":
            self._send_events([{"error": {"message": step.text, "type": "scripted"}}])
        else:
            for events_of, text in ((reply.reasoning, step.reasoning), (reply.text, step.text)):
                for piece in step.pieces(text):
                    self._send_events(events_of(piece))
                    if step.delay:
                        time.sleep(step.delay)
            if step.gate:
                step.gate.wait()
            if step.cut == "drop":
                self.close_connection = True
                return
            self._send_events(reply.closing())
        self.wfile.write(b"0\r\n\r\n")

    def _send_events(self, events):
        for event in events:
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            payload = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(payload), payload))

    def _send_json(self, status, value, headers=()):
        payload = json.dumps(value, ensure_ascii=False).encode()
        self.send_response(status)
        for name, header in {
            "Content-Type": "application/json",
            "Content-Length": len(payload),
            **dict(headers),
        }.items():
            self.send_header(name, str(header))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass
