"""Hosts and ports in their one spelling, which is what is judged, shown and dialled."""

import re
from ipaddress import IPv4Address, IPv6Address, IPv6Network

from signoff.core.value import Value

Address = IPv4Address | IPv6Address

_NAT64 = IPv6Network("64:ff9b::/96")
_LONGEST_NAME = 253


class Destination(Value):
    host: str
    """As `normal_host` gives it."""
    port: int

    @property
    def bracketed(self) -> str:
        """The host as a URL has it."""
        return f"[{self.host}]" if ":" in self.host else self.host

    def __str__(self) -> str:
        return f"{self.bracketed}:{self.port}"


class HostPattern(Value):
    """`example.org`, `*.example.org` for its subdomains, or `*`. Each may end in a port."""

    host: str
    port: int | None = None

    @property
    def is_exact(self) -> bool:
        return not self.host.startswith("*")

    def covers(self, destination: Destination) -> bool:
        fits = destination.host == self.host if self.is_exact else destination.host.endswith(self.host[1:])
        return fits and self.port in (None, destination.port)

    def __str__(self) -> str:
        return self.host if self.port is None else str(Destination(self.host, self.port))


def parse_destination(authority: str, default_port: int | None = None) -> Destination:
    """Reads `host:port`. A `ValueError` says what is wrong with it."""
    host, port = _split(authority)
    if not (port := port or default_port):
        raise ValueError("it names no port")
    return Destination(normal_host(host), port)


def parse_pattern(text: str) -> HostPattern:
    """A `ValueError` says what is wrong with it."""
    is_bare_ipv6 = text.count(":") > 1 and "[" not in text and "/" not in text
    host, port = (text, None) if is_bare_ipv6 else _split(text)
    if host == "*":
        return HostPattern(host, port)
    if not host.startswith("*."):
        return HostPattern(normal_host(host), port)
    parent = normal_host(host[2:])
    if address_of(parent):
        raise ValueError("an address has no subdomains")
    return HostPattern(f"*.{parent}", port)


def normal_host(text: str) -> str:
    """Lower case and ASCII, with no dot at the end. An address gets its usual form, however it was written."""
    if ":" in text:
        return str(_ipv6(text))
    name = (text if text.isascii() else _as_ascii(text)).lower().removesuffix(".")
    labels = name.split(".")
    if len(name) > _LONGEST_NAME or not all(re.fullmatch(r"[a-z0-9_-]{1,63}", label) for label in labels):
        raise ValueError("it is not the name of a host")
    # The system's resolver takes 2130706433, 0x7f.1 and 0177.0.0.1 for 127.0.0.1.
    return str(_ipv4(labels)) if re.fullmatch(r"[0-9]+|0x[0-9a-f]*", labels[-1]) else name


def address_of(host: str) -> Address | None:
    """None if `host`, which is normal, is a name."""
    if ":" in host:
        return IPv6Address(host)
    return IPv4Address(host) if host.rpartition(".")[2].isdigit() else None


def unwrapped(address: Address) -> Address:
    """The IPv4 address that a mapped or a NAT64 address stands for. Any other stays as it is."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped is not None or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


def _split(authority: str) -> tuple[str, int | None]:
    parts = re.fullmatch(r"(?:\[([^\]]*:[^\]]*)\]|([^:/\[\]]*))(?::([0-9]{1,5}))?", authority)
    if not parts:
        raise ValueError("it does not have the form HOST or HOST:PORT")
    if parts[3] and not 0 < int(parts[3]) < 65536:
        raise ValueError("its port is not between 1 and 65535")
    return parts[1] or parts[2], int(parts[3]) if parts[3] else None


def _as_ascii(name: str) -> str:
    import idna

    try:
        return idna.encode(name, uts46=True).decode()
    except UnicodeError as error:
        raise ValueError("it is not the name of a host") from error


def _ipv6(text: str) -> Address:
    try:
        address = IPv6Address(text)
    except ValueError as error:
        raise ValueError("it is not an IPv6 address") from error
    if address.scope_id:
        raise ValueError("it names a network interface")
    return unwrapped(address)


def _ipv4(labels: list[str]) -> IPv4Address:
    """Each part is a byte, except the last, which fills what is left."""
    try:
        *first, last = (
            int(label, 16 if label.startswith("0x") else 8 if label.startswith("0") else 10) for label in labels
        )
        if len(first) > 3 or any(character in label for label in labels for character in "_-o"):
            raise ValueError(labels)
        return IPv4Address(bytes(first) + last.to_bytes(4 - len(first)))
    except (ValueError, OverflowError) as error:
        raise ValueError("it ends in a number, but is not an IPv4 address") from error
