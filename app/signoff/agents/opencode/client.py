"""HTTP to one OpenCode server. Every failure leaves here as a `SignoffError`, redacted."""

import asyncio
import base64
import json
import math
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from traceback import walk_tb
from typing import TYPE_CHECKING, Any

from signoff.agents import outgoing
from signoff.agents.large_json import AT_ONCE, parse_large_pruned
from signoff.agents.outline import parse_pruned
from signoff.core.failure import FailureKind, SignoffError
from signoff.core.redaction import redact

if TYPE_CHECKING:
    import httpx

    from signoff.agents.opencode.transport import Connect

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
    def __init__(self, url: str, user: str, password: str, connect: "Connect | None" = None) -> None:
        """With `connect`, every connection comes from there, and `url` is never dialled."""
        from signoff.agents.opencode.transport import Transport, dialling  # `import_http` says why it is late

        self.url = url
        login = base64.b64encode(f"{user}:{password}".encode(errors="surrogateescape")).decode()
        self.secrets = [password, login]
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Basic {login}"} if password else {})
        self._transport = Transport(connect or dialling(url))
        self._http = self._transport.client(url, headers)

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
    ) -> "httpx.Response":
        content = None if method == "GET" else _content(body or {})
        with self._reaching():
            response = await self._http.request(
                method, path, params=query, content=content, timeout=(_CONNECTING, timeout, timeout, None)
            )
        self._check(response)
        return response

    async def deliver(self, path: str, body: object, delivery: Delivery) -> None:
        """A POST that can be recalled up to the very step in which it is written."""

        def may_write() -> bool:
            delivery.sent |= not delivery.recalled
            return not delivery.recalled

        request = self._http.build_request("POST", path, content=json.dumps(body), headers=_ONE_PLAIN_ANSWER)
        with self._reaching():
            async with asyncio.timeout(TIMEOUT):
                response = await self._transport.send_in_one_step(request, may_write, _LONGEST_REASON)
        if response:
            self._check(response)

    @staticmethod
    async def parse(response: "httpx.Response") -> Any:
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
        timeout, plain = (_CONNECTING, _SILENCE, _SILENCE, None), {"Accept-Encoding": "identity"}
        with self._reaching():
            async with self._http.stream("GET", path, timeout=timeout, headers=plain) as response:
                if not response.is_success:
                    await response.aread()
                    self._check(response)
                yield response.aiter_raw()

    async def close(self) -> None:
        await self._http.aclose()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        if self._http.is_closed:  # a caller with several calls to make, such as for the models, can outlast the agent
            raise Unreachable("OpenCode was stopped")
        try:
            yield
        except TimeoutError as error:
            raise Unreachable(f"OpenCode at {self.url} timed out", kind=FailureKind.TIMEOUT) from error
        except self._transport.FAILURES as error:
            why = redact(str(error), self.secrets) or "The connection was lost."
            raise Unreachable(f"Could not reach OpenCode at {self.url}", why, "Check that it is running.") from error

    def _check(self, response: "httpx.Response") -> None:
        if not response.is_success:
            what = f"OpenCode refused {response.request.method} {response.url.path} (HTTP {response.status_code})"
            raise Refused(response.status_code, what, redact(_reason(response.text), self.secrets)[:_LONGEST_REASON])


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
