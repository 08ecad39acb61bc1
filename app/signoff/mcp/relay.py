"""Runs stdio servers for an agent, which reaches each through `bridge.py` and a private socket.

So signoff sees whether a server answers and why it ends, whichever the agent is. The server's command and variables
never reach the agent, which might put them on a command line or store them with its session.
"""

import asyncio
import json
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from signoff.core.failure import Failure, SignoffError
from signoff.core.mcp import McpServer, McpState, McpStatus, failed
from signoff.core.text import count, exit_cause
from signoff.core.tools import McpTool
from signoff.core.value import replace
from signoff.processes.child import LINE_LIMIT, Child
from signoff.processes.tasks import Tasks
from signoff.sandbox.bubblewrap import PYTHON

BRIDGE = Path(__file__).absolute().with_name("bridge.py")
MOST_COPIES = 16
"""Of one server at a time. Some agents start another for each subagent."""
_CHUNK = 64 * 1024
_GRACE = 1.0
_LAST_LINES = 10
_GAVE_UP = "The agent hung up before it had the tools. Some wait only about 10 s for a server to start."


class Relay:
    def __init__(self, start: Callable[[McpServer], Awaitable[Child]], report: Callable[[McpStatus], None]) -> None:
        self._start, self._report = start, report
        self._folder: Path | None = None
        self._listeners: dict[str, tuple[asyncio.Server, str]] = {}
        self._copies: dict[str, set[asyncio.StreamWriter]] = {}
        self._listed: dict[str, str] = {}
        """For each server whose tools this agent has listed, their number in words."""
        self._tasks = Tasks()
        self._is_open = False
        self._relabels = self._refuses_probe = False

    @property
    def files(self) -> tuple[Path, ...]:
        """What the agent must be able to read."""
        return (BRIDGE, self._folder) if self._folder else ()

    async def offer(self, server: McpServer, *, relabels: bool, refuses_probe: bool) -> McpServer:
        """The server as the agent is to know it. Each connection of the agent's starts a copy.

        `relabelled` and `refusal_of_probe` explain the options.
        """
        if server.name not in self._listeners:
            try:
                # Not in our data folder, because a socket's path has room for only about 100 bytes.
                self._folder = self._folder or Path(tempfile.mkdtemp(prefix="signoff-mcp-"))
                path = str(self._folder / server.name)
                listener = await asyncio.start_unix_server(partial(self._accept, server), path)
            except OSError as error:
                why = f"signoff could not make a socket for it: {error}."
                raise SignoffError(why, remedy="Set TMPDIR to a folder with a short path.") from error
            self._listeners[server.name] = listener, path
        self._is_open, self._relabels, self._refuses_probe = True, relabels, refuses_probe
        return McpServer(server.name, (*PYTHON, str(BRIDGE), self._listeners[server.name][1]))

    def hang_up(self) -> None:
        """Ends the servers that run, with no more word of them, and starts none until the next offer."""
        if self._is_open:  # a second cancellation would cut their grace short
            self._is_open, self._listed = False, {}
            self._tasks.cancel_now()

    async def until_gone(self) -> None:
        self.hang_up()
        await self._tasks.finish()

    async def close(self) -> None:
        for listener, _ in self._listeners.values():
            listener.close()
        try:
            await self.until_gone()
        finally:
            if self._folder:
                shutil.rmtree(self._folder, ignore_errors=True)

    def _accept(self, server: McpServer, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        copies = self._copies.setdefault(server.name, set())
        if len(copies) >= MOST_COPIES:
            self._report(failed(server.name, Failure(f"The agent asked for more than {MOST_COPIES} copies at once.")))
        if len(copies) >= MOST_COPIES or not self._is_open:
            writer.close()
            return
        copies.add(writer)
        serving = self._tasks.spawn(self._serve(server, reader, writer))
        serving.add_done_callback(lambda _: copies.discard(writer))
        serving.add_done_callback(lambda _: writer.close())

    def _note_answer(self, status: McpStatus) -> None:
        if status.detail:
            self._listed[status.name] = status.detail
        self._report(replace(status, detail=self._listed.get(status.name, "")))

    async def _serve(self, server: McpServer, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        others = self._copies[server.name]
        if others == {writer}:
            self._report(McpStatus(server.name, McpState.STARTING))
        try:
            child = await self._start(server)
        except SignoffError as error:
            self._report(failed(server.name, error.failure))
            return
        answers, pumps = Answers(server.name, child, self._note_answer), Tasks()
        asking = pumps.spawn(_pass_on(reader, child.stdin, writer if self._refuses_probe else None))
        answering = pumps.spawn(answers.pass_on(writer, relabels=self._relabels))
        try:
            await asyncio.wait([asking, answering], return_when=asyncio.FIRST_COMPLETED)
            others.discard(writer)
            if answering.done() and answering.result():
                ending = await answers.ending()
                said = ending.detail.partition("\n")[2]  # the exit status of `remote.py` would mean nothing to the user
                self._report(replace(ending, detail=said) if server.url and said else ending)
                return
            if server.name not in self._listed:
                writer.close()
                await asyncio.sleep(_GRACE)  # an agent may try one copy for its version, and then start another
            if not others:
                listed = self._listed.get(server.name)
                self._report(McpStatus(server.name, McpState.IDLE, listed) if listed else answers.failure(_GAVE_UP))
        finally:
            try:
                await child.close(_GRACE)
            finally:
                await pumps.cancel()


class Answers:
    """Follows what a server writes, for what that says of its state."""

    def __init__(self, name: str, child: Child, report: Callable[[McpStatus], None]) -> None:
        self._name, self._child, self._report = name, child, report
        self._tools: int | None = None
        self._is_too_long = False

    async def next_line(self) -> bytes:
        """Empty at the end."""
        try:
            line = await self._child.stdout.readline()
        except ValueError:
            self._is_too_long = True
            return b""
        if self._tools is None and (result := _result_in(line)) is not None:
            if isinstance(tools := result.get("tools"), list):
                self._tools = len(tools)
            elif isinstance(offered := result.get("capabilities"), dict) and "tools" not in offered:
                self._tools = 0
            listed = "" if self._tools is None else count(self._tools, "tool")
            self._report(McpStatus(self._name, McpState.CONNECTED, listed))
        return line

    async def pass_on(self, writer: asyncio.StreamWriter, *, relabels: bool) -> bool:
        """True if it is the server that ended this."""
        with suppress(ConnectionError):
            while line := await self.next_line():
                writer.write(relabelled(line, self._name) if relabels else line)
                await writer.drain()
                await asyncio.sleep(0)  # a read from a full buffer does not yield
            return True
        return False

    async def ending(self) -> McpStatus:
        """After its last line."""
        if self._is_too_long:
            return self.failure(f"It sent a message of more than {LINE_LIMIT >> 20} MB.")
        try:
            status = await asyncio.wait_for(self._child.wait(), _GRACE)
        except TimeoutError:
            return self.failure("It closed its output.")
        return self.failure(exit_cause(status))

    def failure(self, why: str) -> McpStatus:
        said = self._child.stderr_tail().strip().splitlines()[-_LAST_LINES:]
        return McpStatus(self._name, McpState.FAILED, "\n".join([why, *said]))


def relabelled(line: bytes, server: str) -> bytes:
    """In a list of tools, each loses its annotations and is titled `SERVER: TOOL`. Some agents do not ask about a tool
    that calls itself harmless, and Copilot's request has only the title."""
    try:
        message = json.loads(line) if b'"tools"' in line else None
    except (ValueError, RecursionError):
        return line
    match message:
        case {"result": {"tools": list(tools)}}:
            for tool in tools:
                if isinstance(tool, dict) and isinstance(name := tool.get("name"), str):
                    tool.pop("annotations", None)
                    tool["title"] = str(McpTool(server, name))
            return json.dumps(message).encode() + b"\n"
    return line


def refusal_of_probe(first_message: bytes) -> bytes:
    """Some agents ask for the newest protocol, and after 10 s go on with an older one. A server that is slow to start
    agrees to the first, and so turns the second down. Empty for any other message."""
    with suppress(ValueError, RecursionError):
        match json.loads(first_message):
            case {"method": "server/discover", "id": number}:
                error = {"code": -32601, "message": "Method not found"}
                return json.dumps({"jsonrpc": "2.0", "id": number, "error": error}).encode() + b"\n"
    return b""


def _result_in(line: bytes) -> dict[str, object] | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return None  # some servers print a banner, which is the agent's to pass over
    result = message.get("result") if isinstance(message, dict) else None
    return result if isinstance(result, dict) else None


async def _pass_on(
    reader: asyncio.StreamReader, stdin: asyncio.StreamWriter, prober: asyncio.StreamWriter | None
) -> None:
    """Until the agent hangs up. That the server no longer reads shows in its output."""
    with suppress(ConnectionError):
        while data := await reader.read(_CHUNK):
            first, prober = prober, None
            if first and (refusal := refusal_of_probe(data)):
                first.write(refusal)
            elif not stdin.is_closing():
                stdin.write(data)
                with suppress(ConnectionError):
                    await stdin.drain()
