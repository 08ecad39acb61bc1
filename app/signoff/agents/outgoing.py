"""Turns a message for an agent into JSON in UTF-8. A long one is made in pieces, so that it holds up no key."""

import asyncio
import codecs
import json
from base64 import b64encode
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from itertools import chain

from signoff.agents.port import MESSAGE_LIMIT
from signoff.core.prompts import Prompt
from signoff.core.slicing import SLICE, slices
from signoff.core.value import Value

_MADE_AT_ONCE = 2000
"""To defuse a longer text can take thousands of look-ups on the disk."""


class LongText(Value):
    """Stands in a message for a string, which is made in a thread while the message is written."""

    parts: Callable[[], Iterable[str]]


def text_of(size: int, parts: Callable[[], Iterable[str]]) -> str | LongText:
    """`size` is that of what the parts are made from."""
    return LongText(parts) if size > _MADE_AT_ONCE else "".join(parts())


def decoded_parts(data: bytes) -> Iterator[str]:
    return codecs.iterdecode(slices(data), "utf-8", "replace")


def base64_text(data: bytes, ahead: str = "") -> str | LongText:
    return text_of(len(data), lambda: chain([ahead], (b64encode(part).decode() for part in slices(data))))


def fits_message(prompt: Prompt) -> bool:
    """Whether its files go as text or in base64. Blocking."""
    if 6 * prompt.size < MESSAGE_LIMIT:  # no character has a longer escape
        return True
    size = sum(map(len, _tokens(prompt.text)))
    for file in prompt.attachments:
        parts = decoded_parts(file.data) if file.mime == "text/plain" else ()
        size += max(len(file.data) * 4 // 3, sum(len(encoded(part)) for part in parts))
    return size < MESSAGE_LIMIT


def is_long(message: object) -> bool:
    return _length(message) > SLICE


def encoded(message: object) -> bytes:
    """For one that is not long."""
    text = json.dumps(message, ensure_ascii=False)
    # Node's readline ends a line at these two. A lone surrogate becomes its JSON escape.
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").encode(errors="backslashreplace")


async def pieces(message: object) -> AsyncGenerator[bytes, None]:
    if not is_long(message):
        yield encoded(message)
        return
    tokens = _tokens(message)
    while piece := await asyncio.to_thread(_next_piece, tokens):
        yield piece


def _next_piece(tokens: Iterator[bytes]) -> bytes:
    piece = bytearray()
    while len(piece) < 4 * SLICE and (token := next(tokens, None)) is not None:
        piece += token
    return bytes(piece)


def _tokens(value: object) -> Iterator[bytes]:
    if isinstance(value, LongText | str):
        yield b'"'
        for part in value.parts() if isinstance(value, LongText) else [value]:
            yield from (encoded(piece)[1:-1] for piece in slices(part))
        yield b'"'
    elif isinstance(value, dict):
        yield b"{"
        for number, (key, item) in enumerate(value.items()):
            yield b"," * (number > 0) + encoded(key) + b":"
            yield from _tokens(item)
        yield b"}"
    elif isinstance(value, list | tuple):
        yield b"["
        for number, item in enumerate(value):
            yield b"," * (number > 0)
            yield from _tokens(item)
        yield b"]"
    else:
        yield encoded(value)


def _length(value: object) -> int:
    if isinstance(value, dict | list | tuple):
        return sum(map(_length, value.values() if isinstance(value, dict) else value))
    return SLICE + 1 if isinstance(value, LongText) else len(value) if isinstance(value, str) else 1
