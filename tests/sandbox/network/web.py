"""A made-up web: servers on loopback, which the proxy takes for public hosts. No real name is looked up or dialled."""

import hashlib
import random
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

from signoff.sandbox.network import dialling

PUBLIC = ip_address("11.22.33.44")
LOOPBACK = ip_address("127.0.0.1")
LARGE = random.Random(0).randbytes(3_000_000)
LARGE_HASH = hashlib.sha256(LARGE).hexdigest()


class Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.heard.append(f"{self.command} {self.headers['Host']} {self.path}")
        self.server.headers.append(dict(self.headers))
        if self.path == "/chunked":
            self.start(200, {"Transfer-Encoding": "chunked"})
            self.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(LARGE), LARGE))
        elif self.path in ("/until-close", "/cut-short"):
            self.start(200, {"Content-Length": len(LARGE) + 1} if self.path == "/cut-short" else {})
            self.wfile.write(LARGE)
            self.close_connection = True
        elif self.path == "/not-http":
            self.wfile.write(b"SSH-2.0\r\n\r\n")
            self.close_connection = True
        elif self.path == "/upgrade":
            self.start(101, {"Upgrade": "echo", "Connection": "Upgrade"})
            self.wfile.write(self.rfile.read().upper())
            self.close_connection = True
        elif self.path.startswith("/repo/info/refs"):
            self.reply(b"1" * 40 + b"\trefs/heads/main\n")
        else:
            self.reply(LARGE if self.path == "/large" else f"hello from {self.headers['Host']}\n".encode())

    do_HEAD = do_GET

    def do_POST(self):
        if length := self.headers["Content-Length"]:
            body = self.rfile.read(int(length))
        else:
            body = b""
            while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
                body += chunk
        self.reply(f"{hashlib.sha256(body).hexdigest()}\n".encode())

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def reply(self, body):
        self.start(200, {"Content-Length": len(body)})
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class UsersProxy(Site):
    """Answers plain requests itself, and takes every tunnel to the one HTTPS site."""

    def do_CONNECT(self):
        self.server.heard.append(f"CONNECT {self.path}")
        self.server.headers.append(dict(self.headers))
        self.close_connection = True
        if self.path.startswith("closed."):
            self.start(407, {"Content-Length": 0})
            return
        self.start(200, {})
        with socket.create_connection(("127.0.0.1", self.server.tunnels_to)) as far:
            back = threading.Thread(target=copy, args=(far, self.connection), daemon=True)
            back.start()
            copy(self.connection, far)
            back.join()


def copy(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


class Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def handle_error(self, request, client_address):
        """A client that hangs up is part of the tests."""


@contextmanager
def serving(handler=Site, context=None, heard=None):
    with Server(("127.0.0.1", 0), handler) as server:
        server.heard, server.headers = [] if heard is None else heard, []
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def make_certificate(folder):
    """For `*.shop.test`. Returns the file of its authority, and a context for servers."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    authority = "-keyout ca.key -out ca.pem -subj /CN=authority -addext keyUsage=keyCertSign"
    site = "-keyout site.key -out site.pem -subj /CN=shop -CA ca.pem -CAkey ca.key"
    site += " -addext subjectAltName=DNS:*.shop.test -addext basicConstraints=CA:false"
    for options in (authority, site):
        subprocess.run(f"{new} {options}".split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "site.pem", folder / "site.key")
    return folder / "ca.pem", context


class Web(ExitStack):
    """Every name under `.test` is public and has ports 80 and 443, unless `addresses` says otherwise."""

    def __init__(self, monkeypatch, folder):
        super().__init__()
        self.authority, self.context = make_certificate(folder)
        self.heard, self.looked_up, self.addresses = [], [], {}
        self.plain = self.enter_context(serving(heard=self.heard))
        self.secure = self.enter_context(serving(context=self.context, heard=self.heard))
        self.ports = {80: self.plain.server_port, 443: self.secure.server_port}
        """For each port of the public address, the one on loopback that stands for it."""
        self._connect = dialling.connect
        monkeypatch.setattr(dialling, "look_up", self._look_up)
        monkeypatch.setattr(dialling, "connect", self._connect_to_stand_in)

    def _look_up(self, host):
        self.looked_up.append(host)
        if not host.endswith(".test") or host.startswith("unknown."):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [self.addresses.get(host, PUBLIC)]

    async def _connect_to_stand_in(self, addresses, port):
        assert list(addresses) == [PUBLIC] or (list(addresses) == [LOOPBACK] and port in self.ports.values())
        return await self._connect([LOOPBACK], self.ports[port] if PUBLIC in addresses else port)
