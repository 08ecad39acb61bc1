"""Tells a change that takes somebody's edit back from one that builds on it."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from signoff.core.diffs import edits

_ALIKE = 0.5
_MOST_COMPARED, _LONGEST_COMPARED = 30, 200


def lost_edits(committed: Sequence[str], edited: Sequence[str], now: Sequence[str]) -> set[int]:
    """The edits from `committed` to `edited` that `now` takes back, each by its first line in `edited`."""
    later = list(edits(edited, now))
    rewritten = {line for start, end, _, _ in edits(committed, now) for line in range(start, end)}
    gained, dropped = Counter(now) - Counter(edited), Counter(edited) - Counter(now)
    known = {line.strip() for line in committed}
    surviving = {line.strip() for line in now}
    lost = set()
    for old_start, old_end, start, end in edits(committed, edited):
        nearby = [now[first:last] for low, high, first, last in later if low <= end and start <= high]
        own = edited[start:end]
        if not nearby or (own and not any(line in dropped for line in own)):
            continue
        if old_start < old_end:
            back = sum(line not in rewritten and committed[line] in gained for line in range(old_start, old_end))
            is_lost = 2 * back > old_end - old_start
        elif new := [line.strip() for line in own if line.strip() not in known and any(map(str.isalnum, line))]:
            # Added lines have no committed text to come back, so only likeness tells a rewrite from a replacement.
            in_their_place = [line.strip() for lines in nearby for line in lines if line.strip()]
            is_lost = surviving.isdisjoint(new) and not _is_rewrite(new, in_their_place)
        else:
            is_lost = not any(nearby) and all(line in dropped for line in own)
        if is_lost:
            lost.add(start)
    return lost


def _is_rewrite(old: Sequence[str], new: Sequence[str]) -> bool:
    old, new = ([line[:_LONGEST_COMPARED] for line in lines[:_MOST_COMPARED]] for lines in (old, new))
    alike = sum(any(line in other for other in new) or bool(get_close_matches(line, new, 1, _ALIKE)) for line in old)
    return alike > 0 and 2 * alike >= min(len(old), len(new))
