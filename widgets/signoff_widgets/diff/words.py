"""Which words of a changed line are the change."""

import re
from collections.abc import Iterable, Sequence

from signoff.core.diffs import edits
from signoff_widgets.drawing.wrapping import Span

_TOKEN = re.compile(r"\w+|\s+|.")
_LONGEST_LINE = 600
_LEAST_KEPT = 0.45
# Paid for each line in view.
_EFFORT = 40_000


def changed_words(line: str, counterparts: Iterable[str]) -> list[Span]:
    """Against the counterpart most like it. Nothing if the line was rewritten: marking all of it says no more."""
    if len(line) > _LONGEST_LINE:
        return []
    comparisons = [_compare(line, other) for other in counterparts if len(other) <= _LONGEST_LINE]
    kept, spans = max(comparisons, default=(0.0, []))
    return spans if kept >= _LEAST_KEPT else []


def _compare(line: str, other: str) -> tuple[float, list[Span]]:
    """The share of the two lines that they have in common, and the spans of `line` outside it."""
    ours, theirs = _TOKEN.findall(line), _TOKEN.findall(other)
    spans: list[Span] = []
    changed = 0
    for start, end, other_start, other_end in edits(ours, theirs, _EFFORT):
        changed += _weight(ours[start:end]) + _weight(theirs[other_start:other_end])
        first, last = sum(map(len, ours[:start])), sum(map(len, ours[:end]))
        if first < last:
            joins_previous = spans and line[spans[-1][1] : first].isspace()
            spans.append((spans.pop()[0] if joins_previous else first, last))
    return 1 - changed / max(1, _weight(ours) + _weight(theirs)), spans


def _weight(tokens: Sequence[str]) -> int:
    return len("".join(tokens).replace(" ", ""))
