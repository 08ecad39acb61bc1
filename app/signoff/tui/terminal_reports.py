"""What a terminal says of itself, as messages."""

import re

from textual import events, messages
from textual.message import Message


class BackgroundReported(Message):
    def __init__(self, *, is_dark: bool) -> None:
        super().__init__()
        self.is_dark = is_dark


class ColoursChanged(Message):
    pass


class QueryEnded(Message):
    """The device attributes have come, and so has the reply to any query ahead of them."""


_FIXED: dict[bytes, type[Message]] = {
    b"\x1b[I": events.AppFocus,
    b"\x1b[O": events.AppBlur,
    b"\x1b[?2026;1$y": messages.TerminalSupportsSynchronizedOutput,
    b"\x1b[?2026;2$y": messages.TerminalSupportsSynchronizedOutput,
    b"\x1b[?997;1n": ColoursChanged,
    b"\x1b[?997;2n": ColoursChanged,
}
_BACKGROUND = re.compile(rb"\x1b\]11;rgba?:([\da-f]{1,4})/([\da-f]{1,4})/([\da-f]{1,4})[/\x07\x1b]", re.IGNORECASE)
_LUMA = (0.299, 0.587, 0.114)


def report_of(sequence: bytes) -> Message | None:
    if fixed := _FIXED.get(sequence):
        return fixed()
    if sequence.startswith(b"\x1b[?") and sequence.endswith(b"c"):
        return QueryEnded()
    if colour := _BACKGROUND.match(sequence):
        parts = (int(digits, 16) / (16 ** len(digits) - 1) for digits in colour.groups())
        return BackgroundReported(is_dark=sum(part * weight for part, weight in zip(parts, _LUMA, strict=True)) < 0.5)
    return None
