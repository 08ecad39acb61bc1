"""Splits a stream of server-sent events. A library's line-by-line decoder costs too much for a reply's many deltas."""

from signoff.core.failure import SignoffError


class EventSplitter:
    def __init__(self, sender: str, limit: int) -> None:
        self._sender, self._limit = sender, limit
        self._unfinished: list[bytes] = []
        self._data: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[bytes]:
        """The data of each event that this chunk completes."""
        *lines, rest = chunk.split(b"\n")
        if lines and self._unfinished:
            lines[0] = b"".join([*self._unfinished, lines[0]])
            self._unfinished.clear()
        if rest:
            self._unfinished.append(rest)
        self._size += len(chunk)
        events = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:].strip())
            elif line in (b"", b"\r"):
                self._size = len(rest)
                if self._data:
                    events.append(b"\n".join(self._data))
                    self._data.clear()
        if self._size > self._limit:
            raise SignoffError(f"{self._sender} sent an event of more than {self._limit >> 20} MB, which was left out")
        return events
