"""Cuts a long text for work in a thread: one call of C code holds the GIL, and so the keys, until it returns."""

from collections.abc import Iterator
from typing import AnyStr

SLICE = 3 * 64 * 1024
"""About a millisecond for most calls. Base64 can be cut only at multiples of 3."""


def slices(text: AnyStr, size: int | None = None) -> Iterator[AnyStr]:
    """`size` is for a slower call, such as a regular expression's."""
    size = size or SLICE
    return (text[start : start + size] for start in range(0, len(text), size))
