import socket
from contextlib import suppress
from ipaddress import IPv4Address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signoff.core.hosts import Destination, address_of, normal_host, parse_destination, parse_pattern

quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)
PIECES = ["0", "1", "7", "8", "9", "0x", "f", "F", "255", "256", "127", ".", ".", ":", "::", "ffff", "64:ff9b", "-"]
PIECES += ["_", "o", "a", "xn--", "ß", "é", "。", "１", "K", "\u00ad", "\u202e", "%", "@", "/", " ", "\n", "[", "]"]


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_a_host_has_one_spelling_and_the_system_never_reads_a_name_as_an_address(text):
    try:
        host = normal_host(text)
    except ValueError:
        return
    assert normal_host(host) == host == host.lower()
    assert host.isascii() and host.isprintable() and not set(host) & set(" /@%[]") and not host.endswith(".")
    assert parse_destination(str(Destination(host, 1))) == Destination(host, 1)
    as_the_system_reads_it = None
    with suppress(OSError):
        as_the_system_reads_it = IPv4Address(socket.inet_aton(host))
    assert as_the_system_reads_it == (None if ":" in host else address_of(host))


@quick
@given(st.ip_addresses(v=4), st.integers(0, 3), st.lists(st.sampled_from(["%d", "0%o", "0x%x", "0X%X"]), min_size=4))
def test_every_way_to_write_an_address_comes_to_the_same(address, dots, forms):
    numbers = [*address.packed[:dots], int.from_bytes(address.packed[dots:])]
    written = ".".join(form % number for form, number in zip(forms, numbers, strict=False))
    assert socket.inet_aton(written) == address.packed
    halves = f"{int(address) >> 16:X}:{int(address) & 0xFFFF:x}"
    for text in (written, f"{written}.", f"::ffff:{address}", f"0:0:0:0:0:FFFF:{halves}", f"64:ff9b::{halves}"):
        assert normal_host(text) == str(address)


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("Docs.Example.TEST.:443", "docs.example.test:443"),
        ("bücher.test:80", "xn--bcher-kva.test:80"),
        ("ｅxample。test:0080", "example.test:80"),
        ("[2001:DB8:0::1]:22", "[2001:db8::1]:22"),
    ],
)
def test_a_destination_is_shown_as_it_is_dialled(written, normal):
    assert str(parse_destination(written)) == normal


@pytest.mark.parametrize(
    "written",
    ["a.test", "a.test:0", "a.test:65536", ":80", "a..test:1", "a.test..:1", "u@a.test:1", "[a.test]:1", "::1:80"],
)
def test_what_is_no_destination_is_refused(written):
    with pytest.raises(ValueError, match=r"^its? "):
        parse_destination(written)


def test_a_wildcard_covers_subdomains_and_nothing_else():
    hosts = ["a.shop.test", "a.b.shop.test", "shop.test", "myshop.test", "a.shop.test.evil.test"]
    pattern = parse_pattern("*.Shop.test.")
    assert [host for host in hosts if pattern.covers(Destination(host, 22))] == hosts[:2]
    assert not parse_pattern("shop.test:443").covers(Destination("shop.test", 22))
