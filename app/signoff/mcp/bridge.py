"""What an agent starts in place of an MCP server: it joins stdin and stdout to the socket of `relay.py`.

It runs as a script, also in the sandbox, so it imports nothing of ours.
"""

import contextlib
import os
import socket
import sys
import threading

_CHUNK = 64 * 1024


def _send_input(link: socket.socket) -> None:
    with contextlib.suppress(OSError):  # signoff has hung up, which `main` hears too
        while data := os.read(0, _CHUNK):
            link.sendall(data)
        link.shutdown(socket.SHUT_WR)


def main(path: str) -> None:
    link = socket.socket(socket.AF_UNIX)
    try:
        link.connect(path)
        threading.Thread(target=_send_input, args=(link,), daemon=True).start()
        while data := link.recv(_CHUNK):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
    except OSError as error:
        sys.exit(f"This server runs only within the signoff session that named it: {error.strerror}.")


if __name__ == "__main__":
    main(sys.argv[1])
