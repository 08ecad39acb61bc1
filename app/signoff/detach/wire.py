"""The messages between a client, the holder and the app: a kind, a length and a payload each.

After an upgrade a new client talks to an old holder. So a kind keeps its number and its meaning, unknown kinds and
fields are ignored, and any other change raises `PROTOCOL`. `STOP` and `END` must never change.
"""

import _socket
import json
import struct
from enum import IntEnum

TYPE_CHECKING = False  # `typing`, like `socket`, would cost the client and the holder half a megabyte each
if TYPE_CHECKING:
    from typing import Any

PROTOCOL = 1
INPUT_WINDOW = 64 * 1024
"""Bytes of input that a client sends ahead of the app's reading. The rest waits in its terminal."""
READ_SIZE = 64 * 1024
_HEADER = struct.Struct("!BI")
_LONGEST = 1 << 20


class Kind(IntEnum):
    """`DATA` carries bytes, and the others JSON."""

    # Between a client and the holder
    DATA = 1  # one read of the terminal's input, or of the app's output
    TAKEN = 2  # how many more bytes of DATA have been passed on
    # From a client
    ATTACH = 3  # describes its terminal, and may name the session to show
    STOP = 4
    RESIZE = 5
    SIGNAL = 6
    CONTINUE = 7
    # To a client. The app sends the last three, and the holder passes them on
    SUSPEND = 8
    END = 9  # an exit status, negative for a signal, and last words
    RELEASE = 10  # the app is ending, and reads no more
    MOVE = 11  # when this one is over, attach to the signoff in this folder, and show this session
    # From the app
    LISTEN = 12  # in this folder; the answer has the same kind, and says what went wrong
    STAY = 13  # detach on a hang-up
    MARK = 14  # comes back once the terminal has taken all that was written before it
    # To the app
    ATTACHED = 15
    DETACHED = 16  # whether a hang-up was the cause
    BEHIND = 17  # whether the terminal has so much left to take that drawing should pause


class Link:
    """One end of a connection. Nothing here blocks, and a broken connection reads as a closed one."""

    def __init__(self, connection: _socket.socket) -> None:
        connection.setblocking(False)
        self.connection = connection
        self.fileno = connection.fileno
        self.unsent = bytearray()
        self.is_open = True
        """False once all that the other end sent has been received."""
        self._received = bytearray()

    def send(self, kind: Kind, value: object = None) -> None:
        payload = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.unsent += _HEADER.pack(kind, len(payload)) + payload
        self.flush()

    def flush(self) -> None:
        try:
            del self.unsent[: self.connection.send(self.unsent)]
        except BlockingIOError:
            return
        except OSError:
            self.unsent.clear()

    def receive(self) -> "list[tuple[int, Any]]":
        """Only whole messages, so that one read of the terminal is never passed on in two parts."""
        try:
            data = self.connection.recv(READ_SIZE)
        except BlockingIOError:
            return []
        except OSError:
            data = b""
        self.is_open = bool(data)
        self._received += data
        messages = []
        try:
            while message := self._next():
                messages.append(message)
        except ValueError:
            self.is_open = False
        return messages

    def close(self) -> None:
        self.is_open = False
        self.connection.close()

    def _next(self) -> "tuple[int, Any] | None":
        if len(self._received) < _HEADER.size:
            return None
        kind, length = _HEADER.unpack_from(self._received)
        if length > _LONGEST:
            raise ValueError("no signoff sends so long a message")
        if len(self._received) < (end := _HEADER.size + length):
            return None
        payload = bytes(self._received[_HEADER.size : end])
        del self._received[:end]
        return kind, payload if kind == Kind.DATA else json.loads(payload)
