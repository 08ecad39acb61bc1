"""A script that runs first in a sandbox: `launcher.py HANDOVER IPV4 IPV6 SCRIPT [ARGUMENT...]`.

It makes that many sockets of each family, sends them out through the descriptor HANDOVER, and goes on as SCRIPT, which
saves starting Python twice. A socket keeps the network namespace in which it was made, so signoff can listen and dial
in there, and nothing has to relay inside, where a command could end it.

It runs with `-I -S`, and imports only a C module: `socket` would double the time that it takes.
"""

import _socket
import sys


def hand_over(descriptor: int, ipv4: int, ipv6: int) -> bool:
    """True once signoff listens."""
    handover = _socket.socket(fileno=descriptor)
    for family in [_socket.AF_INET] * ipv4 + [_socket.AF_INET6] * ipv6:
        try:
            made = _socket.socket(family)
        except OSError:
            if family == _socket.AF_INET6:
                break  # this system has no IPv6
            raise
        number = made.fileno().to_bytes(4, sys.byteorder)
        handover.sendmsg([b"s"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, number)])
        made.close()
    handover.shutdown(_socket.SHUT_WR)
    is_ready = bool(handover.recv(1))
    handover.close()
    return is_ready


if __name__ == "__main__":
    try:
        if not hand_over(*map(int, sys.argv[1:4])):
            sys.exit("The sandbox's network was closed before it was ready.")
    except OSError as error:
        sys.exit(f"The sandbox's network could not be set up: {error.strerror}.")
    del sys.argv[:4]
    with open(sys.argv[0], "rb") as script:
        code = compile(script.read(), sys.argv[0], "exec")
    exec(code, {"__name__": "__main__"})
