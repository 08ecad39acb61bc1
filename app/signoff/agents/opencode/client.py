"""HTTP to one OpenCode server. Every failure leaves here as a `SignoffError`, redacted."""

import asyncio
import base64
import json
import math
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from traceback import walk_tb
from typing import Any

import h11
import httpx

from signoff.agents import outgoing
from signoff.agents.large_json import AT_ONCE, parse_large_pruned
from signoff.agents.opencode.transport import Connect, Transport
from signoff.agents.outline import parse_pruned
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.redaction import redact

TIMEOUT = 90.0
# Three missed heartbeats.
_SILENCE = 45.0
_CONNECTING = 10.0
_LONGEST_REASON = 4000
_ONE_PLAIN_ANSWER = {"Connection": "close", "Accept-Encoding": "identity"}
MISSHAPEN = (KeyError, IndexError, TypeError, ValueError, AttributeError, RecursionError)
"""What reading JSON of an unexpected shape raises."""
# These call nothing but pure functions. `sync` reads JSON too, but also calls into the session.
_READERS = (
    *("calls", "v1_calls", "v2_calls", "translator", "v1_events", "v2_events", "tools", "connection"),
    *("logins", "own_conversations"),
)


class Unreachable(SignoffError):
    """No answer came, so the call may or may not have had its effect."""


class Refused(SignoffError):
    def __init__(self, status: int, what: str, why: str) -> None:
        super().__init__(what, why)
        self.status = status


@dataclass(slots=True)
class Delivery:
    """Says whether a call has reached the wire, and keeps it off the wire once recalled."""

    sent: bool = False
    recalled: bool = False


@contextmanager
def understood(what: str) -> Iterator[None]:
    """Turns what the reading of OpenCode's JSON raises into a failure. The same types from elsewhere are our bugs."""
    try:
        yield
    except MISSHAPEN as error:
        frames = [(frame.f_globals["__name__"], line) for frame, line in walk_tb(error.__traceback__)]
        module, line = next(frame for frame in reversed(frames) if frame[0].startswith(f"{__package__}."))
        name = module.rpartition(".")[2]
        if name not in _READERS and (name != "sync" or frames[-1][0] != module):
            raise
        raise SignoffError(
            f"signoff could not read {what}",
            redact(f"{type(error).__name__}: {error} ({name}.py, line {line})"),
            "`signoff install opencode` installs a tested version. With that version, this is a bug in signoff.",
        ) from error


class Client:
    def __init__(self, url: str, user: str, password: str, connect: Connect | None = None) -> None:
        """With `connect`, every connection comes from there, and `url` is never dialled."""
        self.url = url
        self._connect = connect or self._dial
        login = base64.b64encode(f"{user}:{password}".encode(errors="surrogateescape")).decode()
        self.secrets = [password, login]
        self._http = httpx.AsyncClient(
            base_url=url,
            headers={"Content-Type": "application/json"} | ({"Authorization": f"Basic {login}"} if password else {}),
            # A proxy would get the password, and cannot reach our loopback anyway.
            trust_env=False,
            # Loading the certificates is slow, and plain HTTP has no use for them.
            verify=url.startswith("https:"),
            # A kept connection can be closed just as it is reused, and then nobody knows if the call arrived.
            limits=httpx.Limits(max_keepalive_connections=0),
            transport=Transport(connect) if connect else None,
        )

    async def get(self, path: str, **query: str | int) -> Any:
        return await self.parse(await self.request("GET", path, query=query))

    async def send(self, method: str, path: str, body: object = None, *, timeout: float | None = TIMEOUT) -> Any:
        return await self.parse(await self.request(method, path, body, timeout=timeout))

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: dict[str, str | int] | None = None,
        timeout: float | None = TIMEOUT,
    ) -> httpx.Response:
        content = None if method == "GET" else _content(body or {})
        with self._reaching():
            response = await self._http.request(
                method, path, params=query, content=content, timeout=httpx.Timeout(timeout, connect=_CONNECTING)
            )
        self._check(response)
        return response

    async def deliver(self, path: str, body: object, delivery: Delivery) -> None:
        """A POST that can be recalled up to the very step in which it is written.

        httpx cannot do that, because it yields to the loop on both sides of each write.
        """
        request = self._http.build_request("POST", path, content=json.dumps(body), headers=_ONE_PLAIN_ANSWER)
        url = request.url
        http = h11.Connection(h11.CLIENT)
        message = http.send(h11.Request(method="POST", target=url.raw_path, headers=request.headers.raw))
        message += http.send(h11.Data(request.content)) + http.send(h11.EndOfMessage())
        with self._reaching():
            async with asyncio.timeout(TIMEOUT), self._connect() as (reader, writer):
                if delivery.recalled:
                    return
                writer.write(message)
                delivery.sent = True
                status, reason = await _read_answer(http, reader)
        self._check(httpx.Response(status, content=reason, request=request))

    @staticmethod
    async def parse(response: httpx.Response) -> Any:
        """None unless it is JSON: a server answers a path that it does not know with its web page."""
        if not response.content or "json" not in response.headers.get("content-type", ""):
            return None
        try:
            if len(response.content) > AT_ONCE:
                return await parse_large_pruned(response.content, most_values=math.inf)
            return parse_pruned(response.content)
        except (ValueError, RecursionError) as error:
            raise SignoffError(
                f"OpenCode's answer to {response.url.path} is not valid JSON", redact(str(error))
            ) from error

    @asynccontextmanager
    async def stream(self, path: str) -> AsyncIterator[AsyncIterator[bytes]]:
        timeout, plain = httpx.Timeout(_SILENCE, connect=_CONNECTING), {"Accept-Encoding": "identity"}
        with self._reaching():
            async with self._http.stream("GET", path, timeout=timeout, headers=plain) as response:
                if not response.is_success:
                    await response.aread()
                    self._check(response)
                yield response.aiter_raw()

    async def close(self) -> None:
        await self._http.aclose()

    @asynccontextmanager
    async def _dial(self) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
        url = self._http.base_url
        is_secure = url.scheme == "https"
        port = url.port or (443 if is_secure else 80)
        reader, writer = await asyncio.open_connection(url.host, port, ssl=is_secure or None)
        with closing(writer):
            yield reader, writer

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (httpx.TimeoutException, TimeoutError) as error:
            raise Unreachable(f"OpenCode at {self.url} timed out", kind=FailureKind.TIMEOUT) from error
        except (httpx.RequestError, OSError, h11.RemoteProtocolError) as error:
            why = redact(str(error), self.secrets) or "The connection was lost."
            raise Unreachable(f"Could not reach OpenCode at {self.url}", why, "Check that it is running.") from error

    def _check(self, response: httpx.Response) -> None:
        if not response.is_success:
            what = f"OpenCode refused {response.request.method} {response.url.path} (HTTP {response.status_code})"
            raise Refused(response.status_code, what, redact(_reason(response.text), self.secrets)[:_LONGEST_REASON])


async def _read_answer(http: h11.Connection, reader: asyncio.StreamReader) -> tuple[int, bytes]:
    """Returns the status and, for a refusal, the start of the body."""
    status, body = 0, b""
    while len(body) < _LONGEST_REASON and not 200 <= status < 300:
        event = http.next_event()
        if event is h11.NEED_DATA:
            http.receive_data(await reader.read(_LONGEST_REASON))
        elif isinstance(event, h11.Response):
            status = event.status_code
        elif isinstance(event, h11.Data):
            body += event.data
        elif isinstance(event, h11.EndOfMessage):
            break
    return status, body


def _reason(body: str) -> str:
    try:
        error = json.loads(body)
        details = error.get("data", error)
        if "issues" in details:
            issues = (f"{'.'.join(map(str, issue['path']))}: {issue['message']}" for issue in details["issues"])
            return "\n".join([f"{error['name']} in {details['path']}", *issues])
        return str(details["message"])
    except MISSHAPEN:
        return body


def _content(body: object) -> bytes | AsyncIterator[bytes]:
    return outgoing.pieces(body) if outgoing.is_long(body) else outgoing.encoded(body)
