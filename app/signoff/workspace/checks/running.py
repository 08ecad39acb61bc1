"""How a line of the user's is given to the shell, and what is kept of its output."""

import codecs

from signoff.core.text import kept_of, with_gap
from signoff.processes.stderr_log import TAIL_BYTES

OUTPUT_LIMIT = 200_000
# Output goes to stderr, the one stream of a child that is a pipe: a socket cannot be opened as /dev/stdout.
_SCRIPT = 'exec </dev/null >&2; exec "$(command -v bash || echo /bin/sh)" -c "$1"'


def by_the_shell(line: str) -> list[str]:
    return ["/bin/sh", "-c", _SCRIPT, "sh", line]


class Output:
    """Keeps the start and the end of a flood."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._half = kept_of(OUTPUT_LIMIT) // 2
        self._head = self._tail = ""
        self._length = 0

    @property
    def text(self) -> str:
        left_out = self._length - len(self._head) - len(self._tail)
        return with_gap(self._head, left_out, self._tail) if left_out else self._head + self._tail

    def feed(self, data: bytes) -> None:
        self._keep(self._decoder.decode(data))

    def finish(self) -> None:
        self._keep(self._decoder.decode(b"", final=True))

    def note(self, text: str) -> None:
        self._keep(f"[signoff] {text}\n")

    def tail(self) -> str:
        return self.text[-TAIL_BYTES:]

    def _keep(self, text: str) -> None:
        room = self._half - len(self._head)
        self._length += len(text)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-self._half :]
