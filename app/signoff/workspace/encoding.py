"""A file's bytes as text."""

import re
from dataclasses import dataclass
from io import BytesIO
from itertools import islice

_MARK = "\ufeff"
# Those that editors really save in. Each rarer one would be one more way to misread a short file.
_SINGLE_BYTE = ("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r")
_MULTI_BYTE = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949")
_LEAST_CONFIDENCE = 0.04
_SHIFT_JIS_KANA = re.compile(rb"(?:[\x82\x83][\x40-\xf1]){3}")
_SAMPLE_LINES = 1000


@dataclass(frozen=True, slots=True)
class TextFile:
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
    def as_utf8(self) -> str:
        """What an agent sees that takes every file for UTF-8."""
        if self.encoding.startswith("utf-16"):
            return self.text
        return self.text.encode(self.encoding, "surrogateescape").decode(errors="replace")


def read_text(data: bytes) -> TextFile | None:
    """None for a binary file."""
    encoding = "utf-8" if _is_utf8(data) else _guess(data)
    return _decoded(data, encoding)


def decode(data: bytes) -> TextFile | None:
    """For a file that we may write back: its text encodes to the very same bytes, even after a wrong guess."""
    file = read_text(data)
    if file is None or file.encode(file.text) == data:
        return file
    return _decoded(data, "utf-8")  # Shift-JIS, for one, has two codes for some characters


def _is_utf8(data: bytes) -> bool:
    """Also with a few stray bytes, for which chardet would misread all the rest."""
    text = data.decode(errors="ignore")
    stray_bytes = len(data) - len(text.encode())
    return b"\0" not in data and stray_bytes <= len(text) - len(text.encode("ascii", "ignore"))


def _guess(data: bytes) -> str:
    import chardet

    # In source code, the English would outweigh the few lines that show the encoding. UTF-16 has no such lines.
    telling = (line for line in BytesIO(data) if not line.isascii())
    sample = data if b"\0" in data else b"".join(islice(telling, _SAMPLE_LINES))
    found = chardet.detect(sample, include_encodings=_SINGLE_BYTE + _MULTI_BYTE, compat_names=False)
    encoding = found["encoding"] or "cp1252"
    if encoding in _SINGLE_BYTE and _SHIFT_JIS_KANA.search(sample):
        return "cp932"  # chardet rules it out for a text with next to no kanji
    if encoding in _SINGLE_BYTE and found["confidence"] < _LEAST_CONFIDENCE:
        return "cp1252"  # a lone £ or é says nothing of its code page, and this is the commonest
    if encoding == "utf-16":  # Python would write it back in this machine's byte order
        return "utf-16-be" if data.startswith(_MARK.encode("utf-16-be")) else "utf-16-le"
    return encoding


def _decoded(data: bytes, encoding: str) -> TextFile | None:
    try:
        text = data.decode(encoding, "surrogateescape")
    except UnicodeDecodeError:
        return None
    mark = _MARK.encode(encoding) if text.startswith(_MARK) else b""
    return None if "\0" in text else TextFile(text.removeprefix(_MARK), encoding, mark)


def line_endings(text: str) -> str:
    """ "LF", "CRLF" or "mixed"; empty if there is none."""
    both, every = text.count("\r\n"), text.count("\n")
    return "" if not every else "LF" if not both else "CRLF" if both == every else "mixed"


def usual_ending(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
