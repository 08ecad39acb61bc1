"""Parses a large message a slice at a time. `json.loads` would hold up the screen, even from another thread."""

import asyncio
import codecs
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from signoff.agents.outline import DEEPEST, Outline, levels_of
from signoff.core.text import kept_of, well_formed, with_gap
from signoff.core.tools import OUTPUT_LIMIT

AT_ONCE = 128 * 1024
"""Up to this many bytes, a message is parsed in one step."""
TEXT_LIMIT = 10_000_000
"""In bytes of UTF-8. Of a longer text only the head and the tail are kept, as of a command's output."""
MOST_VALUES = 200_000
SLICE = 16 * 1024

_HALF = kept_of(OUTPUT_LIMIT) // 2
_VALUES_IN_A_STEP = 200
_SPACE = re.compile(r"[ \t\r\n]*")
_ESCAPE = len(r"\ud83d")
_decode = json.JSONDecoder().raw_decode


class TooManyValues(ValueError):
    pass


def _sliced(source: bytes | bytearray) -> Iterator[bytes]:
    return (bytes(source[start : start + SLICE]) for start in range(0, len(source), SLICE))


async def parse_large(source: bytes | bytearray, most_values: float = MOST_VALUES) -> Any:
    """Raises `ValueError` if it is not JSON or has too many values, and `RecursionError` if it is too deep."""
    reader = _Reader(_sliced(source), most_values)
    value = await reader.value(0)
    if await reader.next_mark():
        raise ValueError("more follows the end of the JSON")
    return value


async def parse_large_pruned(source: bytes | bytearray, most_values: float = MOST_VALUES) -> Any:
    """With null for whatever lies deeper than `DEEPEST`."""
    try:
        return await parse_large(source, most_values)
    except RecursionError:
        outline = Outline(DEEPEST, len(source))
        for piece in _sliced(source):
            outline.feed(piece)
            await asyncio.sleep(0)
        return await parse_large(outline.source, most_values)


def was_cut(text: str) -> bool:
    """Whether it has the form in which a text beyond `TEXT_LIMIT` is kept."""
    return len(text) <= OUTPUT_LIMIT and text.startswith("\n… ", _HALF)


class _Reader:
    def __init__(self, slices: Iterator[bytes], most_values: float) -> None:
        self._slices = slices
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._window, self._at = "", 0
        self._has_all = False
        self._values_left = most_values

    async def value(self, depth: int) -> Any:
        mark = await self.next_mark()
        try:
            value, self._at = _decode(self._window, self._at)
        except ValueError:
            if self._has_all or mark not in '"[{':
                raise
            self._count([[mark]], depth + (mark != '"'))
            self._at += 1
            return await (self._text() if mark == '"' else self._container(mark, depth + 1))
        self._count(levels_of(value), depth)
        return value

    async def next_mark(self) -> str:
        """Empty at the end. A slice's worth is in the window after it, so no number or word is cut off."""
        while True:
            await self._fill()
            space = _SPACE.match(self._window, self._at)
            assert space
            self._at = space.end()
            if self._has_all or len(self._window) - self._at >= SLICE:
                return self._window[self._at : self._at + 1]

    def _count(self, levels: Iterable[list[Any]], depth: int) -> None:
        for below, level in enumerate(levels):
            self._values_left -= len(level)
            if depth + below > DEEPEST:
                raise RecursionError
        if self._values_left < 0:
            raise TooManyValues

    async def _fill(self) -> None:
        while not self._has_all and len(self._window) - self._at < SLICE:
            await asyncio.sleep(0)
            piece = next(self._slices, b"")
            self._has_all = not piece
            self._window, self._at = self._window[self._at :] + self._decoder.decode(piece, self._has_all), 0

    async def _take(self, marks: str) -> str:
        if not (mark := await self.next_mark()) or mark not in marks:
            raise ValueError(f"one of {marks} is missing")
        self._at += 1
        return mark

    async def _container(self, opening: str, depth: int) -> list[Any] | dict[str, Any]:
        entries: list[Any] = []
        closing = "]" if opening == "[" else "}"
        mark = await self._take(closing) if await self.next_mark() == closing else ","
        while mark == ",":
            entries.append(await (self.value(depth) if opening == "[" else self._pair(depth)))
            mark = await self._take("," + closing)
            if not len(entries) % _VALUES_IN_A_STEP:
                await asyncio.sleep(0)
        return entries if opening == "[" else dict(entries)

    async def _pair(self, depth: int) -> tuple[str, Any]:
        await self._take('"')
        key = await self._text()
        await self._take(":")
        return key, await self.value(depth)

    async def _text(self) -> str:
        """From behind its opening quote."""
        text = _Text()
        while True:
            await self._fill()
            run = self._window[self._at :] if self._has_all else _to_last_escape(self._window[self._at :])
            piece, end = _decode(f'"{run}"')
            is_last, self._at = end - 2 < len(run), self._at + end - 2
            if not is_last and self._has_all:
                raise ValueError("a text has no end")
            if not is_last and "\ud800" <= piece[-1] <= "\udbff":  # its other half may be in the next slice
                piece, self._at = piece[:-1], self._at - _ESCAPE
            text.add(well_formed(piece))
            if is_last:
                self._at += 1
                return str(text)


def _to_last_escape(run: str) -> str:
    """Without an escape at its end, which may be cut in two."""
    if (end := run.rfind("\\", -_ESCAPE) + 1) == 0:
        return run
    backslashes = end - len(run[:end].rstrip("\\"))
    return run[: end - backslashes % 2]


class _Text:
    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length = self._size = 0
        self._head = ""

    def add(self, piece: str) -> None:
        self._pieces.append(piece)
        self._length += len(piece)
        self._size += len(piece.encode())
        if self._size > TEXT_LIMIT and len(self._pieces) > 2 * _HALF // SLICE * 4:
            self._shorten()

    def _shorten(self) -> None:
        kept = "".join(self._pieces)
        self._head, self._pieces = self._head or kept[:_HALF], [kept[-_HALF:]]

    def __str__(self) -> str:
        if self._size <= TEXT_LIMIT:
            return "".join(self._pieces)
        self._shorten()
        return with_gap(self._head, self._length - 2 * _HALF, self._pieces[0])
