"""One connection to the proxy: a CONNECT tunnel, or plain HTTP requests, each of which is judged by its own host."""

import asyncio
import contextlib
import re
import socket
from collections.abc import Callable, Iterable, Mapping
from http import HTTPStatus

import h11

from signoff.core.component import Component
from signoff.core.failure import Failure, SignoffError
from signoff.core.hosts import parse_destination
from signoff.core.network import Attempt
from signoff.processes.tasks import Tasks
from signoff.sandbox.network import sockets
from signoff.sandbox.network.dialling import check_known_addresses, dial, reason_of
from signoff.sandbox.network.gate import AddressRefused, Gate, Unreachable
from signoff.sandbox.network.reach import Reach
from signoff.sandbox.network.upstream import Upstream, upstream_for

_LONGEST_HEAD = 64 * 1024
_HEAD_SECONDS = 60.0
_LAST_WORDS_SECONDS = 1.0
_FOR_ONE_HOP = {b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"proxy-authenticate"}

Headers = list[tuple[bytes, bytes]]


class _Peer:
    """One end of an HTTP conversation."""

    def __init__(self, link: socket.socket, role: type[h11.CLIENT | h11.SERVER], activity: sockets.Activity) -> None:
        self.link = link
        self.http = h11.Connection(role, max_incomplete_event_size=_LONGEST_HEAD)
        self._activity = activity

    async def next_event(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await sockets.receive(self.link))
            self._activity.note()
        return event

    async def send(self, event: h11.Event) -> None:
        await sockets.send(self.link, self.http.send(event) or b"")

    async def pass_body_to(self, other: "_Peer") -> None:
        while isinstance(event := await self.next_event(), h11.Data):
            await other.send(event)
        await other.send(h11.EndOfMessage())


class ProxyConnection(Component):
    _link: socket.socket
    _activity: sockets.Activity
    _origin: str
    _reach: Reach
    _gate: Gate
    _environment: Mapping[str, str]
    """The user's, which may name a proxy of their own."""

    async def serve(self) -> None:
        client = _Peer(self._link, h11.SERVER, self._activity)
        with contextlib.suppress(OSError, h11.ProtocolError):  # the client has gone, or an answer broke off
            while request := await self._next_request(client):
                await self._answer(client, request)
                if client.http.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
                    break
                client.http.start_next_cycle()
            # Closing with a body still unread would reset the connection, and the client might never read the answer.
            self._link.shutdown(socket.SHUT_WR)
            async with asyncio.timeout(_LAST_WORDS_SECONDS):
                while await sockets.receive(self._link):
                    continue

    async def _next_request(self, client: _Peer) -> h11.Request | None:
        try:
            async with asyncio.timeout(_HEAD_SECONDS):
                event = await client.next_event()
        except h11.RemoteProtocolError as error:
            failure = Failure("The sandbox's proxy could not read the request", "It is not HTTP/1, or it is too long.")
            await _refuse(client, HTTPStatus(error.error_status_hint), failure)
            return None
        return event if isinstance(event, h11.Request) else None

    async def _answer(self, client: _Peer, request: h11.Request) -> None:
        is_head = request.method == b"HEAD"
        try:
            attempt = _read_attempt(request, self._origin)
        except ValueError as error:
            failure = Failure("The sandbox's proxy could not read the request's target", f"It is not valid: {error}.")
            await _refuse(client, HTTPStatus.BAD_REQUEST, failure, is_head)
            return
        try:
            await self._carry_out(client, request, attempt)
        except Unreachable as error:
            self._gate.note_failure(error.failure)
            await _refuse(client, HTTPStatus.BAD_GATEWAY, error.failure, is_head)
        except SignoffError as error:
            if isinstance(error, AddressRefused):
                self._gate.note_refusal(attempt, error.failure)
            await _refuse(client, HTTPStatus.FORBIDDEN, error.failure, is_head)

    async def _carry_out(self, client: _Peer, request: h11.Request, attempt: Attempt) -> None:
        destination = attempt.destination
        check_known_addresses(destination, self._reach)
        upstream = upstream_for(attempt, self._environment)
        confirm = await self._gate.admit(attempt, self._reach, lambda: not sockets.has_hung_up(self._link))
        with await dial(destination, self._reach, upstream) as link:
            confirm()
            server = _Peer(link, h11.CLIENT, self._activity)
            try:
                if attempt.path is None:
                    await self._tunnel(client, server, attempt, upstream, confirm)
                else:
                    await self._exchange(client, server, _passed_on(request, attempt, upstream), upstream)
            except (OSError, h11.ProtocolError) as error:
                if client.http.our_state is not h11.SEND_RESPONSE or sockets.has_hung_up(self._link):
                    raise
                why = reason_of(error) if isinstance(error, OSError) else "It gave no answer in HTTP."
                raise Unreachable(f"Could not reach {destination}", why, "Check the name and your network.") from error

    async def _tunnel(
        self, client: _Peer, server: _Peer, attempt: Attempt, upstream: Upstream | None, confirm: Callable[[], None]
    ) -> None:
        if upstream:
            target = str(attempt.destination).encode()
            await server.send(
                h11.Request(method="CONNECT", target=target, headers=[(b"Host", target), *upstream.headers])
            )
            await server.send(h11.EndOfMessage())
            async with asyncio.timeout(_HEAD_SECONDS):
                while not isinstance(answer := await server.next_event(), h11.Response):
                    continue
            if not 200 <= answer.status_code < 300:
                raise _refused_by(upstream, answer)
            confirm()
        await client.next_event()  # the request's end
        await client.send(h11.Response(status_code=200, reason=b"Connection established", headers=[]))
        await self._join(client, server)

    async def _exchange(self, client: _Peer, server: _Peer, request: h11.Request, upstream: Upstream | None) -> None:
        async def upload() -> None:
            # A server may answer without reading it all. A body that breaks off leaves it waiting, so tell it.
            try:
                await client.pass_body_to(server)
            except (OSError, h11.ProtocolError):
                with contextlib.suppress(OSError):
                    server.link.shutdown(socket.SHUT_WR)

        await server.send(request)
        uploading = Tasks()
        uploading.spawn(upload())
        try:
            while not isinstance(answer := await server.next_event(), h11.Response):
                assert isinstance(answer, h11.InformationalResponse)
                if answer.status_code == HTTPStatus.SWITCHING_PROTOCOLS:
                    await uploading.finish()
                    await client.send(answer)
                    await self._join(client, server)
                    return
                await client.send(answer)
            if upstream and answer.status_code == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
                raise _refused_by(upstream, answer)
            await self._download(client, server, answer, has_body=request.method != b"HEAD")
        finally:
            await uploading.cancel()

    async def _download(self, client: _Peer, server: _Peer, answer: h11.Response, *, has_body: bool) -> None:
        """The body goes past h11 where it can, since h11 copies each byte three times."""

        async def send_head(*added: tuple[bytes, bytes]) -> None:
            headers = [*_end_to_end(answer.headers.raw_items()), *added]
            await client.send(h11.Response(status_code=answer.status_code, reason=answer.reason, headers=headers))

        framing, start = dict(answer.headers), server.http.trailing_data[0]
        is_chunked = b"transfer-encoding" in framing
        has_body = has_body and answer.status_code not in (HTTPStatus.NO_CONTENT, HTTPStatus.NOT_MODIFIED)
        if not has_body or (is_chunked and client.http.their_http_version == b"1.0"):
            await send_head()
            await server.pass_body_to(client)
        elif is_chunked or b"content-length" not in framing:
            # The server closes after this answer, and so do we. The client finds the body's end by itself.
            if not is_chunked:
                client.http.their_http_version = b"1.0"  # or h11 would announce chunks
            await send_head((b"Connection", b"close"))
            await sockets.send(client.link, start)
            await sockets.carry(server.link, client.link, self._activity)
        else:
            length = int(framing[b"content-length"])
            await send_head()
            await client.send(h11.Data(start[:length]))
            rest = await sockets.carry(server.link, client.link, self._activity, max(0, length - len(start)))
            client.http.send_with_data_passthrough(h11.Data(range(rest)))  # type: ignore[arg-type]  # only counted
            await client.send(h11.EndOfMessage())

    async def _join(self, client: _Peer, server: _Peer) -> None:
        await sockets.send(server.link, client.http.trailing_data[0])
        await sockets.send(client.link, server.http.trailing_data[0])
        await sockets.join(client.link, server.link, self._activity)


def _read_attempt(request: h11.Request, origin: str) -> Attempt:
    target = request.target.decode()
    if request.method == b"CONNECT":
        if any(name in (b"transfer-encoding", b"content-length") and value != b"0" for name, value in request.headers):
            raise ValueError("a CONNECT has no body")
        return Attempt(parse_destination(target), origin)
    url = re.fullmatch(r"(?i:http)://([^/?#]*)([^#]*)(?:#.*)?", target)
    if not url:
        raise ValueError("it is not an http:// URL, and any other needs a CONNECT")
    path = url[2] if url[2].startswith("/") else f"/{url[2]}"
    return Attempt(parse_destination(url[1].rpartition("@")[2], 80), origin, request.method.decode(), path)


def _passed_on(request: h11.Request, attempt: Attempt, upstream: Upstream | None) -> h11.Request:
    """The Host header becomes the host that was judged, since one server can answer for many."""
    names = {name for name, _ in request.headers}
    headers = [(b"Host", attempt.authority.encode()), *_end_to_end(request.headers.raw_items(), b"host")]
    headers.append((b"Connection", b"Upgrade" if b"upgrade" in names else b"close"))
    if upstream:
        return h11.Request(method=request.method, target=attempt.url, headers=[*headers, *upstream.headers])
    return h11.Request(method=request.method, target=attempt.path or "/", headers=headers)


def _end_to_end(headers: Iterable[tuple[bytes, bytes]], *dropped: bytes) -> Headers:
    """Of two framings, only the one that h11 went by is passed on."""
    listed = list(headers)
    is_chunked = any(name.lower() == b"transfer-encoding" for name, _ in listed)
    unwanted = {*_FOR_ONE_HOP, *dropped, *([b"content-length"] if is_chunked else [])}
    return [(name, value) for name, value in listed if name.lower() not in unwanted]


def _refused_by(upstream: Upstream, answer: h11.Response) -> Unreachable:
    needs_login = answer.status_code == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED
    remedy = f"Put your login in {upstream.variable}, as http://USER:PASSWORD@{upstream.destination}."
    return Unreachable(
        f"Your proxy {upstream.destination} refused the connection",
        f"It answered with status {answer.status_code}.",
        remedy if needs_login else "Ask whoever runs it, or name the host in NO_PROXY.",
    )


async def _refuse(client: _Peer, status: HTTPStatus, failure: Failure, is_head: bool = False) -> None:
    """Of a refused CONNECT, a program shows at most the status line. So that says what happened too."""
    body = f"signoff: {failure}\n".encode(errors="replace")
    headers = [
        ("Content-Type", "text/plain; charset=utf-8"),
        ("Content-Length", str(len(body))),
        ("Connection", "close"),
    ]
    reason = re.sub(r"[^ -~]", " ", f"{failure.what}. {failure.why}")[:400].strip()
    await client.send(h11.Response(status_code=status, reason=reason.encode(), headers=headers))
    if not is_head:
        await client.send(h11.Data(body))
    await client.send(h11.EndOfMessage())
