"""A child's stderr, redacted before any of it is cut or written: a tail in memory and a bounded private file."""

import codecs
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from signoff.core.redaction import StreamRedactor, redact

TAIL_BYTES = 8 * 1024
LOG_BYTES = 2 * 1024 * 1024
"""A log of this size moves to NAME.1, in place of the one before."""


class StderrSink(Protocol):
    def feed(self, data: bytes) -> None: ...

    def finish(self) -> None: ...

    def note(self, text: str) -> None: ...

    def tail(self) -> str: ...


class StderrLog:
    def __init__(self, path: Path, secrets: Iterable[str] = ()) -> None:
        self._path = path
        self._secrets = tuple(secrets)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._redactor = StreamRedactor(self._secrets)
        self._tail = b""
        self._trouble = ""
        self._append(b"")

    def feed(self, data: bytes) -> None:
        self._keep(self._redactor.feed(self._decoder.decode(data)))

    def finish(self) -> None:
        self._keep(self._redactor.feed(self._decoder.decode(b"", final=True)) + self._redactor.finish())

    def note(self, text: str) -> None:
        self._append(f"[signoff] {redact(text, self._secrets)}\n".encode(errors="replace"))

    def tail(self) -> str:
        tail = self._tail + (self._redactor.peek() + self._trouble).encode(errors="replace")
        return tail[-TAIL_BYTES:].decode(errors="ignore")

    def _keep(self, text: str) -> None:
        if data := text.encode():
            self._tail = (self._tail + data)[-TAIL_BYTES:]
            self._append(data)

    def _append(self, data: bytes) -> None:
        """A full disk must not stop the agent, so the trouble is told in the tail."""
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(data)
                full = file.tell() >= LOG_BYTES
            if full:
                self._path.replace(f"{self._path}.1")
                self._path.touch(0o600)
        except OSError as error:
            self._trouble = f"\n[signoff] Could not write the log {self._path}: {error.strerror}.\n"
