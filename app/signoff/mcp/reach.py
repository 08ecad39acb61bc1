"""Whether a sandbox's agent may have a server on HTTP. That runs outside, so only the user's own list lets it in."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from signoff.core.hosts import parse_destination, parse_pattern
from signoff.sandbox.network.reach import OWN_LOOPBACK, Reach


def way_to_reach(url: str, hosts: Sequence[str], ports: Sequence[int]) -> str:
    """What the user would have to change. Empty if `hosts` or `ports` of the sandbox's config has the server."""
    parts = urlsplit(url)
    try:
        destination = parse_destination(parts.netloc, 443 if parts.scheme == "https" else 80)
    except ValueError as error:
        return f"Correct its `url`: {error}."
    reach = Reach(hosts=tuple(map(parse_pattern, hosts)), ports=tuple(ports))
    if destination.host in OWN_LOOPBACK:
        is_reached, entry = destination.port in reach.forwarded, f"{destination.port} to `ports`"
    else:
        is_reached, entry = any(each.covers(destination) for each in reach.hosts), f'"{destination}" to `hosts`'
    return "" if is_reached else f"To use it anyway, add {entry} under [sandbox] in the config."
