"""Reads JSON that is too deep or too large to take whole, so that whoever sent it can still be answered."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

DEEPEST = 100
"""Far below Python's limit on recursion, so that no later code that walks a message can reach that."""
_IN_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_BETWEEN = re.compile(rb'[^"\[\]{}]*+')
_STRING = re.compile(rb'"%s"' % _IN_STRING.pattern, re.DOTALL)
_UP_TO_OPEN_STRING = re.compile(rb'(?:[^"]++|%s)*+' % _STRING.pattern, re.DOTALL)
_STEPS = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))
_NO_BRACKETS = bytes(set(range(256)) - _STEPS.keys())


def levels_of(value: object) -> Iterator[list[Any]]:
    """The value, then all that lies directly in it, and so on. A level is empty if only empty ones lie above it."""
    level = [value]
    yield level
    while containers := [item for item in level if isinstance(item, (list, dict))]:
        level = [inner for item in containers for inner in (item.values() if isinstance(item, dict) else item)]
        yield level


def is_deeper(value: object, limit: int) -> bool:
    """Whether more than `limit` lists and objects lie one inside another."""
    return any(depth > limit for depth, _ in enumerate(levels_of(value)))


def parse_whole(source: str) -> Any:
    """Raises `ValueError` if it is not JSON, and `RecursionError` if it is deeper than `DEEPEST`."""
    value = json.loads(source)
    if source.count("[") + source.count("{") > DEEPEST and is_deeper(value, DEEPEST):
        raise RecursionError
    return value


def parse_pruned(source: bytes | bytearray) -> Any:
    """With null for whatever lies deeper than `DEEPEST`. Raises `ValueError` if it is not JSON."""
    try:
        return parse_whole(source.decode(errors="replace"))
    except RecursionError:
        outline = Outline(DEEPEST, len(source))
        outline.feed(bytes(source))
        return outline.value()


class Outline:
    """Takes JSON in pieces. It keeps `depth` levels and strings of up to `longest` bytes, and has null for the rest."""

    def __init__(self, depth: int, longest: int) -> None:
        self._depth, self._longest = depth, longest
        self._kept = bytearray()
        self._closers = bytearray()
        self._level = 0
        self._string: bytearray | None = None
        """The start of the string that is open."""
        self._escape = b""
        """A backslash that ended the last piece."""

    def feed(self, piece: bytes) -> None:
        data, self._escape, at = self._escape + piece, b"", 0
        may_skip = True
        while at < len(data):
            if may_skip and self._string is None and self._level > self._depth:
                at, may_skip = self._skip(data, at), False
            run = (_BETWEEN if self._string is None else _IN_STRING).match(data, at)
            assert run
            mark, at = data[run.end() : run.end() + 1], run.end() + 1
            if self._string is None:
                self._keep(run[0])
                self._take_mark(mark)
                continue
            self._string += run[0][: self._longest + 1 - len(self._string)]
            if mark == b'"':
                self._keep(b'"%s"' % self._string if len(self._string) <= self._longest else b"null")
                self._string = None
            else:
                self._escape = mark

    @property
    def source(self) -> bytearray:
        """As far as it has come."""
        ending = (b"" if self._string is None or self._level > self._depth else b"null") + self._closers[::-1]
        return self._kept + ending

    def value(self) -> Any:
        """Raises `ValueError` if what has come is not JSON."""
        return json.loads(self.source.decode(errors="replace"))

    def _skip(self, data: bytes, start: int) -> int:
        """Passes over the rest of a piece at once, if none of it is kept. Returns where to go on."""
        run = _UP_TO_OPEN_STRING.match(data, start)
        assert run
        brackets = _STRING.sub(b"", run[0]).translate(None, _NO_BRACKETS)
        levels = list(accumulate(map(_STEPS.__getitem__, brackets), initial=self._level))
        if min(levels) <= self._depth:
            return start
        self._level = levels[-1]
        return run.end()

    def _take_mark(self, mark: bytes) -> None:
        if mark == b'"':
            self._string = bytearray()
        elif mark in (b"[", b"{"):
            self._keep(mark if self._level < self._depth else b"null")
            self._closers += (b"]" if mark == b"[" else b"}") * (self._level < self._depth)
            self._level += 1
        elif mark and self._level:
            self._keep(mark)
            self._level -= 1
            del self._closers[self._level :]

    def _keep(self, data: bytes) -> None:
        if self._level <= self._depth and len(self._kept) <= 100 * self._longest:
            self._kept += data
