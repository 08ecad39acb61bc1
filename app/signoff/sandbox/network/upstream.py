"""The user's own proxy, from the usual variables. Its credentials stay outside the sandbox."""

import base64
import re
from collections.abc import Mapping
from ipaddress import ip_network
from urllib.parse import unquote_to_bytes

from signoff.core.hosts import Destination, address_of, parse_destination, parse_pattern
from signoff.core.network import Attempt
from signoff.core.value import Value
from signoff.sandbox.network.addresses import Kind, kind_of, known_addresses
from signoff.sandbox.network.gate import Unreachable


class Upstream(Value):
    variable: str
    destination: Destination
    headers: tuple[tuple[bytes, bytes], ...]
    """Those that log in."""


def upstream_for(attempt: Attempt, environment: Mapping[str, str]) -> Upstream | None:
    """None if the attempt goes direct."""
    variable = _first_set(environment, f"{attempt.scheme}_proxy", "all_proxy")
    if not variable or _is_exempt(attempt.destination, environment):
        return None
    value = environment[variable].strip()
    scheme, _, rest = value.partition("://") if re.match(r"[A-Za-z0-9]+://", value) else ("http", "", value)
    what = f"signoff cannot use the proxy in {variable}"
    if scheme.lower() != "http":
        why = f"It is a {scheme}:// proxy, and a sandbox can only go through an http:// one."
        raise Unreachable(what, why, f"Set {attempt.scheme}_proxy to an http:// proxy, or name the host in NO_PROXY.")
    login, _, authority = rest.rpartition("@")
    try:
        destination = parse_destination(authority.partition("/")[0], 80)
    except ValueError as error:  # The value is not shown, since it may hold a password.
        raise Unreachable(what, f"Its address is not valid: {error}.", "Write it as http://HOST:PORT.") from error
    pair = unquote_to_bytes((login if ":" in login else f"{login}:").encode(errors="surrogateescape"))
    headers = ((b"Proxy-Authorization", b"Basic " + base64.b64encode(pair)),) if login else ()
    return Upstream(variable, destination, headers)


def _first_set(environment: Mapping[str, str], *names: str) -> str | None:
    spellings = (spelling for name in names for spelling in (name, name.upper()))
    return next((name for name in spellings if environment.get(name, "").strip()), None)


def _is_exempt(destination: Destination, environment: Mapping[str, str]) -> bool:
    if any(kind_of(address) is Kind.LOOPBACK for address in known_addresses(destination.host)):
        return True
    variable = _first_set(environment, "no_proxy")
    entries = environment[variable].replace(",", " ").split() if variable else []
    return any(_exempts(entry, destination) for entry in entries)


def _exempts(entry: str, destination: Destination) -> bool:
    """As for curl: a name covers its subdomains, and a network its addresses. An entry may also have a port."""
    try:
        if "/" in entry:
            address = address_of(destination.host)
            return address is not None and address in ip_network(entry, strict=False)
        pattern = parse_pattern(entry.removeprefix("*.").removeprefix("."))
    except ValueError:
        return False  # Other programs pass over an entry that they cannot read, too.
    is_below = destination.host.endswith(f".{pattern.host}") and pattern.port in (None, destination.port)
    return is_below or pattern.covers(destination)
