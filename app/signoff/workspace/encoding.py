"""A file's bytes as text."""

from contextlib import suppress
from io import BytesIO
from itertools import islice

from signoff.core.value import Value

BYTE_ORDER_MARK = "\ufeff"
_SAMPLE_LINES = 1000
_LEAST_CONFIDENCE = 0.04


class TextFile(Value):
    text: str = ""
    """Without the byte order mark. A byte that the encoding lacks is a lone surrogate."""
    encoding: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        """`text` as this file would hold it. Raises UnicodeEncodeError."""
        return self.mark + text.encode(self.encoding, "surrogateescape")

    @property
    def readable(self) -> str:
        """With each stray byte spelled as `\\xNN`, so that it can be sent and stored."""
        return self.text.encode(errors="surrogateescape").decode(errors="backslashreplace")

    @property
    def read_as(self) -> str:
        """How a file that is not plain UTF-8 was read, for a message. Otherwise empty."""
        if self.encoding != "utf-8":
            return self.encoding
        return "" if self.readable == self.text else "UTF-8 with \\xNN for each byte that does not fit"

    @property
    def as_utf8(self) -> str:
        """What an agent sees that takes every file for UTF-8."""
        if self.encoding.startswith(("utf-16", "utf-32")):
            return self.text
        return self.text.encode(self.encoding, "surrogateescape").decode(errors="replace")


def read_text(data: bytes) -> TextFile | None:
    """None for a binary file."""
    # Only these lines show an encoding. In source code, the others would outweigh them.
    telling = (line for line in BytesIO(data) if 0 in line or line.decode(errors="ignore").encode() != line)
    sample = b"".join(islice(telling, _SAMPLE_LINES))
    if not sample:
        return _decoded(data, "utf-8")
    import chardet

    found = chardet.detect(
        sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, compat_names=False
    )
    encoding = found["encoding"] if found["confidence"] >= _LEAST_CONFIDENCE else None
    return _decoded(data, encoding or "utf-8")


def decode(data: bytes) -> TextFile | None:
    """For a file that we may write back: its text encodes to the very same bytes, even after a wrong guess."""
    file = read_text(data)
    with suppress(UnicodeEncodeError):
        if file is None or file.encode(file.text) == data:
            return file
    return _decoded(data, "utf-8")  # Shift-JIS, for one, has two codes for some characters


def _decoded(data: bytes, encoding: str) -> TextFile | None:
    encoding = encoding.replace("shift_jis_2004", "cp932")  # Python's codec for it reads a backslash as ¥
    # The mark is kept apart, and the byte order named, so that the text is written back as it was.
    encoding = encoding.removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-be" if data.startswith(BYTE_ORDER_MARK.encode(f"{encoding}-be")) else "-le"
    try:
        text = data.decode(encoding, "surrogateescape")
    except UnicodeDecodeError:
        return None
    mark = BYTE_ORDER_MARK.encode(encoding) if text.startswith(BYTE_ORDER_MARK) else b""
    return None if "\0" in text else TextFile(text.removeprefix(BYTE_ORDER_MARK), encoding, mark)


def line_endings(text: str) -> str:
    """ "LF", "CRLF" or "mixed"; empty if there is none."""
    both, every = text.count("\r\n"), text.count("\n")
    return "" if not every else "LF" if not both else "CRLF" if both == every else "mixed"


def usual_ending(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
