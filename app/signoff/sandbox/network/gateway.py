"""The way out of one process tree's network namespace, which has nothing but loopback, and the way in."""

import contextlib
import errno
import os
import socket
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.processes.tasks import Tasks
from signoff.sandbox.network.inward import Inward
from signoff.sandbox.network.reach import OWN_LOOPBACK
from signoff.sandbox.network.sockets import readable

LAUNCHER = Path(__file__).absolute().with_name("launcher.py")
# Below the ports that the system hands out, and not one that a known program listens on.
_PROXY_PORT = 23128
_INWARD_SOCKETS = 24
_BACKLOG = 1024
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")

Serve = Callable[[socket.socket, int | None], Coroutine[None, None, None]]
"""Takes the connections of a listener: that of a forwarded port, or with None that of the proxy."""


class Gateway:
    def __init__(self, forwarded: Sequence[int], serve: Serve, tasks: Tasks, *, has_server: bool) -> None:
        """`has_server` is for a program that signoff will connect to."""
        self._forwarded = forwarded
        self._proxy_port = next(port for port in range(_PROXY_PORT, 65536) if port not in forwarded)
        self._serve = serve
        self.inward = Inward() if has_server else None
        try:
            self._handover, self._far_end = socket.socketpair()
        except OSError as error:
            raise _not_set_up(error) from error
        self._handover.setblocking(False)
        self._running = tasks.spawn(self._run())
        self._running.add_done_callback(lambda _: self._end_handover())

    @property
    def descriptor(self) -> int:
        """The launcher must inherit it."""
        return self._far_end.fileno()

    @property
    def arguments(self) -> list[str]:
        """For the launcher, ahead of the script that it goes on as."""
        ipv4 = 1 + len(self._forwarded) + (_INWARD_SOCKETS if self.inward else 0)
        return [str(self.descriptor), str(ipv4), str(len(self._forwarded))]

    def environment(self, given: Mapping[str, str]) -> dict[str, str]:
        """With our proxy in place of the user's, whose address may hold a password."""
        kept = {name: value for name, value in given.items() if not _names_a_proxy(name)}
        ours = dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{self._proxy_port}")
        ours["no_proxy"] = ",".join(OWN_LOOPBACK)
        return kept | ours | {name.upper(): value for name, value in ours.items()} | {"NODE_USE_ENV_PROXY": "1"}

    def close(self) -> None:
        """Call it once the processes have ended, or could not be started."""
        self._running.cancel()

    async def _run(self) -> None:
        with contextlib.ExitStack() as owned:
            if self.inward:
                owned.callback(self.inward.close)
            try:
                listeners = self._put_to_use([owned.enter_context(each) async for each in _received(self._handover)])
                self._handover.send(b"!")
            except ConnectionError:
                return  # it was ended meanwhile
            except OSError as error:
                raise _not_set_up(error) from error
            self._end_handover()
            serving = Tasks()
            try:
                for listener, port in listeners:
                    serving.spawn(self._serve(listener, port))
                await serving.finish()
            finally:
                await serving.cancel()

    def _put_to_use(self, made: list[socket.socket]) -> list[tuple[socket.socket, int | None]]:
        """We bind them, since the launcher may not take a port below 1024."""
        ipv4 = [each for each in made if each.family == socket.AF_INET]
        ipv6 = [each for each in made if each.family == socket.AF_INET6]
        listeners: list[tuple[socket.socket, int | None]] = []
        for port, listener in zip((None, *self._forwarded), ipv4, strict=False):
            listeners.append((_listening(listener, "127.0.0.1", port or self._proxy_port), port))
        if self.inward:
            for spare in ipv4[len(listeners) :]:
                self.inward.add(spare)
        for port, listener in zip(self._forwarded, ipv6, strict=False):
            with contextlib.suppress(OSError):  # IPv6 is switched off
                listeners.append((_listening(listener, "::1", port), port))
        return listeners

    def _end_handover(self) -> None:
        self._handover.close()
        self._far_end.close()


def _not_set_up(error: OSError) -> SignoffError:
    remedy = "Check the system's limit on open files, then try again."
    return SignoffError("The sandbox's network could not be set up", f"{error.strerror}.", remedy)


def _names_a_proxy(variable: str) -> bool:
    """Also npm_config_https_proxy, PIP_PROXY and the like, which would win over ours. GOPROXY is something else."""
    return variable.lower().endswith(("_proxy", "_noproxy"))


async def _received(handover: socket.socket) -> AsyncIterator[socket.socket]:
    """The launcher is done with this before anything else runs in there, so they are what we asked for."""
    while True:
        try:
            data, descriptors, _, _ = socket.recv_fds(handover, 1, 1)
        except BlockingIOError:
            await readable(handover)
            continue
        if not data:
            return
        if not descriptors:
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        os.set_inheritable(descriptors[0], False)
        yield socket.socket(fileno=descriptors[0])


def _listening(listener: socket.socket, address: str, port: int) -> socket.socket:
    # Where the system's choice is BBR, that paces even loopback, and costs a download a quarter of its speed.
    with contextlib.suppress(OSError):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")
    listener.bind((address, port))
    listener.listen(_BACKLOG)
    listener.setblocking(False)
    return listener
