"""Bytes as text, in such a way that the text encodes back to the very same bytes."""

import codecs
import re
from dataclasses import dataclass

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_MULTI_BYTE = re.compile(r"[^\x00-\x7f\udc80-\udcff]")


@dataclass(frozen=True, slots=True)
class TextFile:
    text: str = ""
    """Without the byte order mark."""
    encoding: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        """`text` as this file would hold it. Raises UnicodeEncodeError."""
        return self.mark + text.encode(self.encoding, "surrogateescape")

    @property
    def as_utf8(self) -> str:
        """What an agent sees that takes every file for UTF-8."""
        if self.encoding.startswith("utf-16"):
            return self.text
        return self.text.encode(self.encoding, "surrogateescape").decode(errors="replace")


def decode(data: bytes) -> TextFile | None:
    """None for a binary file."""
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    encoding, body = _MARKS.get(mark, "utf-8"), data[len(mark) :]
    try:
        text = body.decode(encoding)
    except UnicodeDecodeError:
        if encoding != "utf-8":
            return None
        text = body.decode(errors="surrogateescape")
        if not mark and not _MULTI_BYTE.search(text):
            encoding, text = "cp1252", body.decode("cp1252", "surrogateescape")
    return None if "\0" in text else TextFile(text, encoding, mark)


def line_endings(text: str) -> str:
    """ "LF", "CRLF" or "mixed"; empty if there is none."""
    both, every = text.count("\r\n"), text.count("\n")
    return "" if not every else "LF" if not both else "CRLF" if both == every else "mixed"


def usual_ending(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
