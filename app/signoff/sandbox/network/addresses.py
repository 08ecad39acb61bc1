"""What kind of place an address is."""

from enum import StrEnum
from ipaddress import IPv6Address, ip_network

from signoff.core.hosts import Address, address_of, unwrapped

_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "198.18.0.0/15", "fc00::/7")
# Metadata services of clouds that are not link-local, and ranges that some versions of Python take for global.
_SPECIAL = (
    *("100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32", "fd20:ce::254/128"),
    *("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20"),
)
_PRIVATE_NETWORKS = tuple(map(ip_network, _PRIVATE))
_SPECIAL_NETWORKS = tuple(map(ip_network, _SPECIAL))
_GLOBAL_IPV6 = ip_network("2000::/3")


class Kind(StrEnum):
    """Each value completes the sentence "It is ..."."""

    PUBLIC = "a public address"
    PRIVATE = "a private address"
    LOOPBACK = "this machine's loopback"
    SPECIAL = "a link-local, metadata or reserved address"


def kind_of(address: Address) -> Kind:
    address = unwrapped(address)
    if address.is_loopback or address.is_unspecified:  # dialling 0.0.0.0 reaches loopback
        return Kind.LOOPBACK
    if any(address in network for network in _SPECIAL_NETWORKS):
        return Kind.SPECIAL
    if any(address in network for network in _PRIVATE_NETWORKS):
        return Kind.PRIVATE
    if address.is_multicast or not address.is_global:
        return Kind.SPECIAL
    return Kind.SPECIAL if isinstance(address, IPv6Address) and address not in _GLOBAL_IPV6 else Kind.PUBLIC


def known_addresses(host: str) -> tuple[Address, ...]:
    """Those of a host that needs no lookup, which is an address or `localhost`. Empty for any other."""
    if f".{host}".endswith(".localhost"):
        return (*known_addresses("127.0.0.1"), *known_addresses("::1"))
    address = address_of(host)
    return () if address is None else (address,)
