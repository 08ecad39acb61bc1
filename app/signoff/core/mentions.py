"""Where each `@` of a prompt came from, which decides what it may attach."""

import re
from collections.abc import Iterator
from enum import IntEnum
from heapq import merge
from itertools import chain, repeat

from signoff.core.patterns import lazy_pattern


class Source(IntEnum):
    """The most trusted first."""

    TYPED = 1
    """Attaches whatever no rule denies."""
    UNSURE = 2
    """Maybe the user's own words, as on stdin or from an editor. Attaches only what needs no card to be read."""
    PASTED = 3
    """Attaches nothing."""

    def times(self, count: int) -> "Sources":
        return bytes([self]) * count


Sources = bytes
"""A `Source` for each `@` of a text, in order; as bytes, because a paste can have millions. Any `@` beyond the last is
pasted, so appended text needs none."""

MOST_SIGNS = 100_000
"""So many `@` of a prompt, not counting the pasted ones, are looked at. Further ones stay text."""
MOST_EDITED_SIGNS = 10_000

_NAME = lazy_pattern(r"""@["'“‘]?(?:file:)?([\w./~+%-]{0,4096})""")
_DIFF_OR_LOG = lazy_pattern(
    r"(?:diff --(?:git|cc) |^--- .*\n\+\+\+ |@@+ -\d+(?:,\d+)? [-+]\d|\bcommit [0-9a-f]{40})", re.MULTILINE
)


def each_source(sources: Sources) -> Iterator[Source]:
    return chain(map(Source, sources), repeat(Source.PASTED))


def not_pasted(sources: Sources) -> Iterator[tuple[int, Source]]:
    """Each with its number."""

    def numbered(source: Source) -> Iterator[tuple[int, Source]]:
        number = -1
        while (number := sources.find(source, number + 1)) >= 0:
            yield number, source

    return merge(numbered(Source.TYPED), numbered(Source.UNSURE))


def filled(text: str, sources: Sources) -> Sources:
    """Exactly one for each `@`."""
    signs = text.count("@") if "@" in text else 0  # a search is many times faster than a count
    return sources[:signs] + Source.PASTED.times(signs - len(sources))


def before_any_diff(text: str, source: Source) -> Sources:
    """For a prompt that a script put together: whatever follows the start of a diff or of git's log is pasted."""
    start = _DIFF_OR_LOG.search(text)
    return source.times(text.count("@", 0, start.start() if start else len(text)))


def after_edit(before: str, sources: Sources, after: str, *, new: Source) -> Sources:
    """For a text that was edited out of our sight. A mention keeps its source, the least trusted if it has several.

    With more than `MOST_EDITED_SIGNS` of them, all count as pasted.
    """
    if after != before and max(before.count("@"), after.count("@")) > MOST_EDITED_SIGNS:
        return b""
    if after == before or _names(after) == _names(before):
        return sources
    known: dict[str, Source] = {}
    for name, source in zip(_names(before), each_source(sources), strict=False):
        known[name] = max(source, known.get(name, source))
    return bytes(known.get(name, new) for name in _names(after))


def _names(text: str) -> list[str]:
    return [name.rstrip(".") for name in _NAME.findall(text)]
