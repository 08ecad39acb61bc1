"""Takes some of a file's hunks. It joins the bytes of each side's lines, so no encoding or line ending can change."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from signoff.core.diffs import Hunk, edits, split_lines
from signoff.workspace.encoding import decode

_Change = tuple[int, int, Sequence[str]]
"""A range of the old lines, and what takes its place."""


def is_divisible(old: bytes, new: bytes, hunks: Sequence[Hunk]) -> bool:
    """Not if the file also changes outside its hunks, as when it gets another encoding."""
    return with_hunks(old, new, ()) == old and with_hunks(old, new, hunks) == new


def with_hunks(old: bytes, new: bytes, hunks: Iterable[Hunk]) -> bytes:
    """`hunks` are among those that lead from `old` to `new`, in order."""
    (mark, before), (_, after) = _lines(old), _lines(new)
    result, position = [mark], 0
    for hunk in hunks:
        result += before[position : hunk.old_start]
        result += after[hunk.new_start : hunk.new_start + len(hunk.new_lines)]
        position = hunk.old_start + len(hunk.old_lines)
    return b"".join(result + before[position:])


def overlapping(old: bytes, other: bytes, hunks: Sequence[Hunk]) -> list[int]:
    """The indexes of the hunks that change lines which `other` changes differently, or lines next to those.

    Both start from `old`. This only explains a conflict: git's merge decides whether there is one.
    """
    before, after = decode(old), decode(other)
    if not (before and after):
        return []
    others = _changes(split_lines(before.text), split_lines(after.text), 0)
    starts, ends = [start for start, _, _ in others], [end for _, end, _ in others]

    def clashes(own: _Change) -> bool:
        return any(each != own for each in others[bisect_left(ends, own[0]) : bisect_right(starts, own[1])])

    changes = (_changes(hunk.old_lines, hunk.new_lines, hunk.old_start) for hunk in hunks)
    return [index for index, own in enumerate(changes) if any(map(clashes, own))]


def _changes(old: Sequence[str], new: Sequence[str], offset: int) -> list[_Change]:
    old, new = ([line.rstrip("\r\n") for line in side] for side in (old, new))
    return [(offset + start, offset + end, new[first:last]) for start, end, first, last in edits(old, new)]


def _lines(data: bytes) -> tuple[bytes, list[bytes]]:
    """The byte order mark, and the lines as a diff counts them."""
    file = decode(data)
    assert file
    return file.mark, [line.encode(file.encoding, "surrogateescape") for line in split_lines(file.text)]
