"""Cuts a long text for work in a thread: one call of C code holds the GIL, and so the keys, until it returns."""

from collections.abc import Iterator
from typing import AnyStr

SLICE = 3 * 64 * 1024
"""About a millisecond for most calls. Base64 can be cut only at multiples of 3."""


def slices(text: AnyStr, size: int | None = None) -> Iterator[AnyStr]:
    """`size` is for a slower call, such as a regular expression's."""
    size = size or SLICE
    return (text[start : start + size] for start in range(0, len(text), size))


def line_slices(text: str, size: int) -> Iterator[str]:
    """Each goes on from `size` characters to the end of its line. As a text grows, all but the last stay the same."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + size) + 1 or len(text)
        yield text[start:end]
        start = end
