"""Connects to a host that was allowed. Its name is looked up once, and only what that gave is checked and dialled."""

import asyncio
import itertools
import os
import socket
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from ipaddress import ip_address

from signoff.core.failure import Failure
from signoff.core.hosts import Address, Destination, unwrapped
from signoff.processes.tasks import Tasks
from signoff.sandbox.network.addresses import Kind, kind_of, known_addresses
from signoff.sandbox.network.gate import AddressRefused, Unreachable
from signoff.sandbox.network.reach import Reach
from signoff.sandbox.network.upstream import Upstream

_LOOKUP_SECONDS = 30.0
# Where only the user's proxy can look up names, ours may never answer.
_LOOKUP_BEHIND_PROXY_SECONDS = 1.0
_CONNECT_SECONDS = 30.0
_NEXT_ADDRESS_SECONDS = 0.25
_MOST_ADDRESSES = 8
_lookups = threading.BoundedSemaphore(512)


def check_known_addresses(destination: Destination, reach: Reach) -> None:
    """Refuses what needs no lookup to be refused, so that no card asks in vain."""
    if known := known_addresses(destination.host):
        _permitted(destination, known, reach)


async def dial(destination: Destination, reach: Reach, upstream: Upstream | None = None) -> socket.socket:
    """A connection to `destination`, or to `upstream` if there is one."""
    try:
        if not upstream:
            found = await resolve(destination.host, _LOOKUP_SECONDS)
            return await connect(_permitted(destination, found, reach), destination.port)
        await _check_behind_proxy(destination, reach)
        return await connect(await resolve(upstream.destination.host, _LOOKUP_SECONDS), upstream.destination.port)
    except OSError as error:
        target = f"your proxy {upstream.destination}, from {upstream.variable}" if upstream else destination
        raise Unreachable(f"Could not reach {target}", reason_of(error), "Check the name and your network.") from error


def reason_of(error: OSError) -> str:
    if isinstance(error, socket.gaierror):
        return f"{error.strerror}."
    return f"{os.strerror(error.errno)}." if error.errno else "It did not answer in time."


async def resolve(host: str, seconds: float) -> Sequence[Address]:
    if known := known_addresses(host):
        return known
    # Not the loop's threads: a lookup cannot be cancelled, and slow ones would hold up the rules and our exit.
    answer: Future[Sequence[Address]] = Future()
    answer.set_running_or_notify_cancel()

    def run() -> None:
        try:
            answer.set_result(look_up(host))
        except OSError as error:
            answer.set_exception(error)
        finally:
            _lookups.release()

    if not _lookups.acquire(blocking=False):
        raise TimeoutError
    threading.Thread(target=run, name="lookup", daemon=True).start()
    async with asyncio.timeout(seconds):
        return await asyncio.wrap_future(answer)


def look_up(host: str) -> Sequence[Address]:
    found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
    return [ip_address(entry[4][0]) for entry in found]


async def connect(addresses: Sequence[Address], port: int) -> socket.socket:
    """Gives each address a head start over the next, and keeps the first that answers."""
    made: list[socket.socket] = []
    errors: list[OSError] = []

    async def attempt(address: Address) -> None:
        try:
            with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6) as trying:
                trying.setblocking(False)
                trying.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                await asyncio.get_running_loop().sock_connect(trying, (str(address), port))
                made.append(trying.dup())
        except OSError as error:
            errors.append(error)

    untried, attempts = _alternating(addresses)[:_MOST_ADDRESSES], Tasks()
    running: set[asyncio.Task[None]] = set()
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            while not made and (untried or running):
                if untried:
                    running.add(attempts.spawn(attempt(untried.pop(0))))
                _, running = await asyncio.wait(running, timeout=_NEXT_ADDRESS_SECONDS, return_when="FIRST_COMPLETED")
        if not made:
            raise errors[0]
        return made.pop(0)
    finally:
        attempts.cancel_now()
        for spare in made:
            spare.close()


def own_addresses() -> set[Address]:
    import psutil

    entries = itertools.chain.from_iterable(psutil.net_if_addrs().values())
    families = (socket.AF_INET, socket.AF_INET6)
    return {ip_address(entry.address.partition("%")[0]) for entry in entries if entry.family in families}


def _permitted(destination: Destination, found: Sequence[Address], reach: Reach) -> list[Address]:
    refusals = _refusals(destination, found, reach)
    permitted = [address for address, refusal in refusals.items() if not refusal]
    if not permitted:
        raise AddressRefused.of(next(filter(None, refusals.values())))
    return permitted


def _refusals(destination: Destination, found: Sequence[Address], reach: Reach) -> dict[Address, Failure | None]:
    """This machine's own public address counts as private: no firewall stands between us and it."""
    kinds = {address: kind_of(address) for address in found}
    own = own_addresses() if Kind.PUBLIC in kinds.values() else set()
    kinds |= {
        address: Kind.PRIVATE for address, kind in kinds.items() if kind is Kind.PUBLIC and unwrapped(address) in own
    }
    return {address: reach.refusal(destination, address, kind) for address, kind in kinds.items()}


async def _check_behind_proxy(destination: Destination, reach: Reach) -> None:
    """The user's proxy looks the name up itself. It may run on this machine, so we check what we can see of it."""
    if any(each.is_exact and each.covers(destination) for each in (*reach.providers, *reach.hosts)):
        return
    try:
        found = await resolve(destination.host, _LOOKUP_BEHIND_PROXY_SECONDS)
    except OSError:
        return
    if refusal := next(filter(None, _refusals(destination, found, reach).values()), None):
        raise AddressRefused.of(refusal)


def _alternating(addresses: Sequence[Address]) -> list[Address]:
    """By turns of each family, since all of one may be out of reach."""
    first = [address for address in addresses if address.version == addresses[0].version]
    other = [address for address in addresses if address.version != addresses[0].version]
    return [address for pair in itertools.zip_longest(first, other) for address in pair if address is not None]
