"""Every lookup here is answered by the test, and nothing is dialled."""

from ipaddress import ip_address

import pytest

from signoff.core.hosts import Destination, parse_destination, parse_pattern
from signoff.core.network import Attempt
from signoff.sandbox.network import dialling
from signoff.sandbox.network.gate import AddressRefused, Unreachable
from signoff.sandbox.network.reach import Reach
from signoff.sandbox.network.upstream import Upstream, upstream_for

PUBLIC, OWN = "11.22.33.44", "11.22.33.55"
PRIVATE = ["10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "198.18.0.1", "fd12::1", "64:ff9b::a01:203", OWN]
LOOPBACK = ["127.0.0.1", "127.9.9.9", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1", "64:ff9b::7f00:1"]
SPECIAL = ["169.254.169.254", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "fe80::1", "fd00:ec2::254", "0.1.2.3"]
SPECIAL += ["100.100.100.200", "168.63.129.16", "192.0.0.192", "224.0.0.1", "255.255.255.255", "ff02::1", "::7f00:1"]
SPECIAL += ["2002:7f00:1::", "64:ff9b:1::1", "fec0::1", "240.0.0.1", "2001::1"]


@pytest.fixture
def dialled(monkeypatch):
    """What would be dialled for a name that has these addresses. None if it is refused."""

    async def pretend_to_connect(addresses, port):
        return list(map(str, addresses))

    async def dialled(addresses, hosts=(), ports=(), upstream=None):
        lookups = []
        monkeypatch.setattr(dialling, "look_up", lambda host: lookups.append(host) or list(map(ip_address, addresses)))
        reach = Reach(hosts=tuple(map(parse_pattern, hosts)), ports=ports)
        try:
            return await dialling.dial(Destination("a.shop.test", 81), reach, upstream)
        except AddressRefused as error:
            assert "[sandbox]" in error.failure.remedy
            return None
        finally:
            assert len(lookups) <= 1

    monkeypatch.setattr(dialling, "connect", pretend_to_connect)
    monkeypatch.setattr(dialling, "own_addresses", lambda: {ip_address(OWN)})
    return dialled


async def test_neither_a_card_nor_a_wildcard_opens_an_address_that_is_not_public(dialled):
    proxy = Upstream("https_proxy", Destination("127.0.0.1", 1), ())
    for address in (*PRIVATE, *LOOPBACK, *SPECIAL):
        for hosts in ([], ["*.shop.test"], ["*.shop.test:81"], ["b.shop.test:81", "a.shop.test:82"]):
            assert await dialled([address], hosts, ports=(82,)) is None, (address, hosts)
        assert await dialled([address, PUBLIC]) == [PUBLIC]
        assert await dialled([address, PUBLIC], upstream=proxy) is None
    assert await dialled(["64:ff9b::b16:212c"]) == ["64:ff9b::b16:212c"]


async def test_the_nearer_an_address_is_the_more_exactly_the_config_must_name_it(dialled):
    async def opened_by(hosts=(), ports=()):
        return [one for one in (*PRIVATE, *LOOPBACK, *SPECIAL) if await dialled([one], hosts, ports)]

    assert await opened_by(["a.shop.test"]) == PRIVATE
    assert await opened_by(["a.shop.test:81"]) == PRIVATE + LOOPBACK
    assert await opened_by(["10.1.2.3"]) == ["10.1.2.3", "64:ff9b::a01:203"]
    assert await opened_by(["169.254.169.254"]) == SPECIAL[:3]
    assert await opened_by(["127.0.0.1", "localhost"]) == []
    assert set(await opened_by(ports=(81,))) == set(LOOPBACK) - {"127.9.9.9", "::"}


def via(target, path=None, **variables):
    upstream = upstream_for(Attempt(parse_destination(target), "", path=path), variables)
    return upstream and str(upstream.destination)


def test_the_users_proxy_is_chosen_as_other_programs_choose_it():
    every = {
        "https_proxy": "http://s.test:1/",
        "HTTPS_PROXY": "x.test",
        "HTTP_PROXY": "p.test:2",
        "ALL_PROXY": "a.test",
    }
    assert via("shop.test:443", **every) == "s.test:1"
    assert via("shop.test:443", "/", **every) == via("shop.test:80", **every) == "p.test:2"
    assert via("shop.test:443", https_proxy="", ALL_PROXY="a.test") == "a.test:80"
    assert via("shop.test:443", HTTP_PROXY="p.test") is via("127.0.0.2:443", **every) is None
    for exempt in ("*", "shop.test", "other, .SHOP.test", "*.shop.test", "<local> a.shop.test:443"):
        assert via("a.shop.test:443", NO_PROXY=exempt, **every) is None
    assert via("a.shop.test:443", NO_PROXY="hop.test,a.shop.test:80,10.0.0.0/8,", **every) == "s.test:1"
    assert via("10.2.3.4:443", no_proxy="10.0.0.0/8", **every) is None


@pytest.mark.parametrize(
    "value", ["socks5h://me:hunter2@p.test:1080", "https://me:hunter2@p.test", "http://me:hunter2"]
)
def test_a_proxy_that_we_cannot_use_is_never_passed_over_and_its_password_is_not_shown(value):
    with pytest.raises(Unreachable, match="cannot use the proxy in ALL_PROXY") as raised:
        via("shop.test:443", ALL_PROXY=value)
    assert "hunter2" not in str(raised.value)
