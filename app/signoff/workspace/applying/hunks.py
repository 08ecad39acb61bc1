"""Takes some of a file's hunks. It joins the bytes of each side's lines, so no encoding or line ending can change."""

from collections.abc import Iterable, Sequence

from signoff.core.diffs import Hunk, split_lines
from signoff.workspace.encoding import decode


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


def _lines(data: bytes) -> tuple[bytes, list[bytes]]:
    """The byte order mark, and the lines as a diff counts them."""
    file = decode(data)
    assert file
    return file.mark, [line.encode(file.encoding, "surrogateescape") for line in split_lines(file.text)]
