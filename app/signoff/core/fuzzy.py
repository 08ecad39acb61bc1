"""Fuzzy search. Each word of the query must occur in the text, whole or with gaps; case and word order are free."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from signoff.core.value import Value

T = TypeVar("T")

_PER_CHARACTER = 10
_WHOLE = 40
_AT_WORD_START = 12
_AT_WORD_END = 4
_IN_LAST_PART = 8
_GAP = 9


class Match(Value):
    score: float
    """Higher is better. Scores compare only for one query."""
    positions: tuple[int, ...]
    """The indexes of the matched characters, in order."""


def match(query: str, text: str) -> Match | None:
    return _match(fold(query).split(), text)


def rank(query: str, items: Iterable[T], key: Callable[[T], str] = str) -> list[T]:
    """The items that match, best first. Ties, and all items of an empty query, keep their order."""
    words = fold(query).split()
    scored = [(found.score, item) for item in items if (found := _match(words, key(item)))]
    scored.sort(key=lambda pair: -pair[0])
    return [item for _, item in scored]


def fold(text: str) -> str:
    # "İ" is the one character that grows when lowered, which would shift every later position.
    return text.replace("İ", "i").lower().replace("ς", "σ")


def _match(words: list[str], text: str) -> Match | None:
    if not words:
        return Match(0, ())
    folded = fold(text)
    score = -len(text) / 100
    positions: set[int] = set()
    for word in words:
        candidates = _placements(word, text, folded)
        if not candidates:
            return None
        points, best = max(((_score(found, text), found) for found in candidates), key=lambda pair: pair[0])
        score += points
        positions.update(best)
    return Match(score, tuple(sorted(positions)))


def _placements(word: str, text: str, folded: str) -> list[list[int]]:
    """A few likely ways to find `word`: trying all of them would be too slow for a list of 50,000 paths."""
    whole: list[list[int]] = []
    start = folded.find(word)
    while start >= 0 and len(whole) < 8:
        whole.append(list(range(start, start + len(word))))
        start = folded.find(word, start + 1)
    if whole:
        return whole
    earliest = _forwards(word, folded)
    if not earliest:
        return []
    latest = _backwards(word, folded, len(folded))
    return [_backwards(word, folded, earliest[-1] + 1), _at_word_starts(word, text, folded, latest), latest]


def _forwards(word: str, folded: str) -> list[int]:
    positions, position = [], -1
    for character in word:
        position = folded.find(character, position + 1)
        if position < 0:
            return []
        positions.append(position)
    return positions


def _backwards(word: str, folded: str, end: int) -> list[int]:
    positions = []
    for character in reversed(word):
        end = folded.rfind(character, 0, end)
        positions.append(end)
    return positions[::-1]


def _at_word_starts(word: str, text: str, folded: str, latest: list[int]) -> list[int]:
    """Each character follows the one before or starts a word, where that still leaves room for the rest."""
    positions: list[int] = []
    for character, limit in zip(word, latest, strict=True):
        after = positions[-1] + 1 if positions else 0
        position = first = folded.find(character, after)
        while position > after and not _starts_word(text, position):
            position = folded.find(character, position + 1, limit + 1)
        positions.append(max(position, first))
    return positions


def _starts_word(text: str, index: int) -> bool:
    if index == 0 or index == len(text):
        return True
    before, here = text[index - 1], text[index]
    return not (before.isalnum() and here.isalnum()) or (before.islower() and not here.islower())


def _score(positions: list[int], text: str) -> float:
    first, last = positions[0], positions[-1]
    score: float = _PER_CHARACTER * len(positions)
    previous = first - 1
    for position in positions:
        if position > previous + 1:
            gap = min(position - previous, 10)
            score -= gap / 3 if _starts_word(text, position) else _GAP + gap
        previous = position
    score += _WHOLE * (last - first + 1 == len(positions))
    score += _AT_WORD_START * _starts_word(text, first) + _AT_WORD_END * _starts_word(text, last + 1)
    return score + _IN_LAST_PART * (first > text.rfind("/")) + (first == 0)
