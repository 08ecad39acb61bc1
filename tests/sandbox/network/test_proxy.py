"""Real programs in a real sandbox, against servers that the test made."""

import base64
import shlex
import socket
from ipaddress import ip_address

import psutil
import pytest

from signoff.sandbox.bubblewrap import PYTHON
from signoff.sandbox.network import network
from tests.sandbox.network.web import LARGE_HASH, LOOPBACK, UsersProxy, serving
from tests.session.harness import decisions, notices
from tests.waiting import until

SHOP = '[sandbox]\nhosts = ["*.shop.test"]\n'
TO_THE_PROXY = """
import os, socket
def proxy(sent=b""):
    link = socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].rpartition(":")[2])))
    link.sendall(sent)
    return link
def rest(link):
    return link.makefile("rb").read().decode()
"""


def python(script):
    return shlex.join([*PYTHON, "-c", TO_THE_PROXY + script])


async def test_curl_git_and_urllib_reach_a_listed_host_and_each_pass_is_recorded_once(place, web):
    place.configure(SHOP)
    async with place.bench() as bench:
        session = await bench.new(sandbox=True)
        for url in ("https://a.shop.test", "http://a.shop.test"):
            read = python(f"import urllib.request; print(urllib.request.urlopen('{url}').read().decode(), end='')")
            said = await place.run(session, f"curl -sS {url}; {read}; git ls-remote {url}/repo main")
            assert said == "hello from a.shop.test\n" * 2 + "1" * 40 + "\trefs/heads/main\n"
        assert await place.run(session, "curl -sS http://A.Shop.Test./") == "hello from a.shop.test\n"
        recorded = [(one.subject, one.outcome, one.by) for one in await bench.services.store.decisions()]
        assert recorded == [(f"a.shop.test:{port}", "allowed", "hosts in the config") for port in (443, 80)]
        assert set(web.looked_up) == {"a.shop.test"}
        assert [(one.target, "`hosts`" in one.remedy) for one in session.view.reachable] == [("*.shop.test", True)]


async def test_only_the_listed_ports_of_the_users_loopback_are_there_and_none_is_opened_outside(place, web):
    port, other = web.plain.server_port, web.secure.server_port
    place.configure(f"[sandbox]\nports = [{port}, 81]")
    before = psutil.Process().num_fds()
    async with place.session() as session:
        assert (await place.run(session, "tail -n +3 /proc/net/dev | cut -d: -f1")).split() == ["lo"]
        listening = await place.run(session, "tail -n +2 /proc/net/tcp; echo $http_proxy")
        *rows, proxy = listening.splitlines()
        proxy_port = int(proxy.rpartition(":")[2])
        assert {int(row.split()[1].partition(":")[2], 16) for row in rows} == {port, 81, proxy_port}
        said = await place.run(session, f"curl -sS http://localhost:{port}/large | sha256sum")
        assert said.startswith(LARGE_HASH)
        assert await place.run(session, f"curl -s http://127.0.0.1:{other} || echo $?") == "7\n"
        for host in ("127.0.0.1", "localhost", "0x7f.1", "[::ffff:127.0.0.1]", "a.localhost"):
            asked = f"GET http://{host}:{other}/ HTTP/1.0\r\n\r\n".encode()
            assert f"Add {other} to `ports`" in await place.run(session, python(f"print(rest(proxy({asked})))"))
        assert not session.view.cards and not web.looked_up and len(web.heard) == 1
    await until(lambda: psutil.Process().num_fds() <= before)


async def test_a_name_that_points_at_the_users_network_is_refused_and_explained(place, web):
    web.addresses = {"near.shop.test": LOOPBACK, "office.shop.test": ip_address("10.1.2.3")}
    place.configure(SHOP)
    async with place.session() as session:
        line = f"for host in near:{web.plain.server_port} office:80 office:80; do\n"
        said = await place.run(session, line + "curl -sS http://${host%:*}.shop.test:${host#*:}; done")
        assert "127.0.0.1, is this machine's loopback" in said and "10.1.2.3, is a private address" in said
        assert not web.heard
        assert decisions(session) == ["denied by signoff"] * 2
        assert notices(session).count('Add "office.shop.test" to `hosts`') == 1
        latest = session.view.blocked_hosts[0]
        assert (latest.target, latest.count) == ("office.shop.test:80", 2) and "`hosts`" in latest.remedy


async def test_each_request_on_a_kept_connection_is_judged_by_its_own_host(place, web):
    place.configure(f'{SHOP}[permissions]\ndeny = ["fetch(b.shop.test)"]')
    async with place.session() as session:
        hosts = [("a", "b.shop.test"), ("c", "c.shop.test"), ("b", "a.shop.test"), ("a", "a.shop.test")]
        asked = "".join(f"GET http://{url}.shop.test/ HTTP/1.1\r\nHost: {header}\r\n\r\n" for url, header in hosts)
        said = await place.run(session, python(f"print(rest(proxy({asked.encode()})))"))
        assert web.heard == ["GET a.shop.test /", "GET c.shop.test /"]
        assert said.count("200 OK") == 2 and "rule fetch(b.shop.test) forbids it" in said
        assert "b.shop.test" not in web.looked_up
        assert decisions(session) == ["denied by rule fetch(b.shop.test)"]


async def test_bodies_arrive_whole_however_they_are_framed(place):
    place.configure(SHOP)
    async with place.session() as session:
        line = """
            cd /tmp; site=http://a.shop.test
            curl -sS -o 1 $site/large -o 2 $site/large -o 3 $site/chunked -o 4 $site/until-close -w '%{num_connects}'
            curl -sS -o 5 https://a.shop.test/large; curl -sS --http1.0 -o 7 $site/chunked; echo
            sha256sum 1 2 3 4 5 7 | cut -c-64
            curl -sS --data-binary @1 $site --next --data-binary @1 -H 'Transfer-Encoding: chunked' $site
            curl -sS --data-binary @1 https://a.shop.test
            curl -sSI $site/large $site/large | grep -c 3000000
            curl -s -o 6 $site/cut-short || echo $?
        """
        assert (await place.run(session, line)).split() == ["1001", *[LARGE_HASH] * 9, "2", "18"]
        upgrade = "GET http://a.shop.test/upgrade HTTP/1.1\r\nHost: a\r\nUpgrade: echo\r\nConnection: upgrade\r\n\r\n"
        for sent in (
            f"{upgrade}early",
            f"CONNECT a.shop.test:80 HTTP/1.0\r\n\r\n{upgrade.replace('http://a.shop.test', '')}early",
        ):
            script = f"link = proxy({sent.encode()}); link.shutdown(socket.SHUT_WR); print(rest(link))"
            assert (await place.run(session, python(script))).endswith("\r\n\r\nEARLY\n")


async def test_a_bad_request_or_a_failing_host_gets_an_answer_that_says_why(place, web):
    place.configure(SHOP)
    cases = {
        b"\x16\x03\x01 not http\r\n\r\n": "400 The sandbox's proxy could not read the request",
        b"GET / HTTP/1.1\r\nHost: a.shop.test\r\n\r\n": "not an http:// URL",
        b"GET https://a.shop.test/ HTTP/1.0\r\n\r\n": "needs a CONNECT",
        b"CONNECT a.shop.test HTTP/1.0\r\n\r\n": "names no port",
        b"CONNECT a.shop.test%2f:443 HTTP/1.0\r\n\r\n": "not the name of a host",
        b"CONNECT a.shop.test:443 HTTP/1.0\r\nContent-Length: 5\r\n\r\n": "has no body",
        b"CONNECT unknown.shop.test:443 HTTP/1.0\r\n\r\n": "502 Could not reach unknown.shop.test:443. Name or service",
        b"GET http://a.shop.test/not-http HTTP/1.0\r\n\r\n": "502 Could not reach a.shop.test:80. It gave no answer",
    }
    async with place.session() as session:
        script = f"for sent in {list(cases)} + [b'GET /' + b'a' * 200_000]: print(rest(proxy(sent)).splitlines()[0])"
        said = (await place.run(session, python(script))).splitlines()
        assert [
            wanted for wanted, line in zip([*cases.values(), " 431 "], said, strict=True) if wanted not in line
        ] == []
        assert "Could not reach unknown.shop.test:443" in notices(session)
        assert not session.view.blocked_hosts


async def test_the_users_own_proxy_is_used_and_its_password_stays_outside(place, web):
    with serving(UsersProxy) as theirs:
        theirs.tunnels_to, web.ports["theirs"] = web.secure.server_port, theirs.server_port
        url = f"http://me:hunter%402@127.0.0.1:{theirs.server_port}"
        place.environment |= {"HTTPS_PROXY": url, "http_proxy": url, "PIP_PROXY": url, "NO_PROXY": "near.shop.test"}
        place.configure(f'{SHOP}variables = ["HTTP*", "PIP_*"]')
        async with place.session() as session:
            urls = "https://a.shop.test http://b.shop.test/page https://near.shop.test https://unknown.shop.test"
            assert (await place.run(session, f"curl -sS {urls}")).count("hello from") == 4
            plain = "GET b.shop.test http://b.shop.test/page"
            assert theirs.heard == ["CONNECT a.shop.test:443", plain, "CONNECT unknown.shop.test:443"]
            login = f"Basic {base64.b64encode(b'me:hunter@2').decode()}"
            assert {headers["Proxy-Authorization"] for headers in theirs.headers} == {login}
            assert not any("Proxy-Authorization" in headers for headers in web.secure.headers)
            said = await place.run(session, "env; curl -sv https://closed.shop.test || true")
            assert "NODE_USE_ENV_PROXY=1" in said and "status 407" in said
            assert "Put your login in HTTPS_PROXY" in notices(session)
            assert "hunter" not in said + notices(session)


async def test_connections_beyond_the_limit_wait_until_idle_ones_are_closed(place, monkeypatch):
    monkeypatch.setattr(network, "MOST_CONNECTIONS", 3)
    monkeypatch.setattr(network, "IDLE_SECONDS", 1)
    place.configure(SHOP)
    script = """
idle = [proxy(b"CONNECT a.shop.test:80 HTTP/1.0\\r\\n\\r\\n") for _ in range(3)]
print(rest(proxy(b"GET http://a.shop.test/ HTTP/1.0\\r\\n\\r\\n")), *map(rest, idle))
"""
    async with place.session() as session:
        said = await place.run(session, python(script))
        assert "hello from" in said and said.count("200 Connection established") == 3
        assert "too many connections" in notices(session)


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="one socket must hold the port in both families")
async def test_a_forwarded_port_on_which_nothing_listens_is_explained(place):
    with socket.socket(socket.AF_INET6) as deaf:
        deaf.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
        deaf.bind(("::", 0))
        port = deaf.getsockname()[1]
        place.configure(f"[sandbox]\nports = [{port}]")
        async with place.session() as session:
            await place.run(session, f"! curl -s http://127.0.0.1:{port}")
            assert f"Could not reach port {port} of this machine\nConnection refused." in notices(session)
