"""Splits a stream of server-sent events. A library's line-by-line decoder costs too much for a reply's many deltas."""

from signoff.core.failure import SignoffError


class EventSplitter:
    def __init__(self, sender: str, limit: int) -> None:
        self._sender, self._limit = sender, limit
        self._unfinished = bytearray()
        self._data: list[bytes | bytearray] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[bytes | bytearray]:
        """The data of each event that this chunk completes. That of a large one is never copied whole."""
        lines: list[bytes | bytearray] = [*chunk.split(b"\n")]
        rest = lines.pop()
        if lines and self._unfinished:
            self._unfinished += lines[0]
            lines[0], self._unfinished = self._unfinished, bytearray()
        self._unfinished += rest
        self._size += len(chunk)
        events = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(_trimmed(line) if isinstance(line, bytearray) else line[5:].strip())
            elif line in (b"", b"\r"):
                self._size = len(rest)
                if self._data:
                    events.append(b"\n".join(self._data) if self._data[1:] else self._data[0])
                    self._data.clear()
        if self._size > self._limit:
            raise SignoffError(f"{self._sender} sent an event of more than {self._limit >> 20} MB, which was left out")
        return events


def _trimmed(line: bytearray) -> bytearray:
    del line[: 6 if line.startswith(b"data: ") else 5]
    del line[len(line) - line.endswith(b"\r") :]
    return line
