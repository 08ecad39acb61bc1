"""Matches a pattern that has been marked, in time that grows with its length and never with its power."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from signoff.policy.rules import WILDCARD

T = TypeVar("T")


def fits_text(pattern: str, text: str) -> bool:
    if WILDCARD not in pattern:
        return pattern == text
    first, *middle, last = pattern.split(WILDCARD)
    position = len(first)
    for part in middle:
        if (found := text.find(part, position)) < 0:
            return False
        position = found + len(part)
    return text.startswith(first) and text.endswith(last) and position <= len(text) - len(last)


def fits_sequence(pattern: Sequence[str], items: Sequence[T], anything: str, fits: Callable[[str, T], bool]) -> bool:
    """`anything` in the pattern stands for any number of items; each other part must fit one."""
    reached = {0}
    for part in pattern:
        if part == anything:
            reached = set(range(min(reached), len(items) + 1))
        else:
            reached = {index + 1 for index in reached if index < len(items) and fits(part, items[index])}
        if not reached:
            return False
    return len(items) in reached
