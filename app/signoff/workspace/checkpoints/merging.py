"""Three-way merges, on bytes, so that no line ending or encoding can change."""

from signoff.core.diffs import edits, split_lines
from signoff.workspace import disk
from signoff.workspace.disk import Content


class Conflict(Exception):
    """The message says what happened to the file since."""


def merge(base: Content | None, current: Content | None, wanted: Content | None) -> Content | None:
    """Does to `current` what turns `base` into `wanted`. None is a file that does not exist."""
    if current == base:
        return wanted
    if wanted in (base, current):
        return current
    if current is None:
        raise Conflict("it was deleted since")
    if base is None:
        if wanted and wanted.data == current.data:
            return current
        raise Conflict("another file was put there since")
    if wanted is None:
        if base.data == current.data:
            return None
        raise Conflict("it was edited since")
    if base.is_link or current.is_link or wanted.is_link:
        raise Conflict("the link was changed since")
    if len({base.mode, current.mode, wanted.mode}) == 3:
        raise Conflict("its permissions were changed since")
    mode = wanted.mode if current.mode == base.mode else current.mode
    return Content(merge_bytes(base.data, current.data, wanted.data), mode)


def merge_bytes(base: bytes, current: bytes, wanted: bytes) -> bytes:
    """As in git, changes to neighbouring lines conflict, unless they are the same change."""
    if current == base:
        return wanted
    if wanted in (base, current):
        return current
    if any(b"\0" in data for data in (base, current, wanted)):
        raise Conflict("it is binary, and was changed since")
    if max(map(len, (base, current, wanted))) > disk.FILE_LIMIT:
        raise Conflict("it is large, and was changed since")
    old, *sides = (split_lines(data.decode("latin-1")) for data in (base, current, wanted))
    changes = {(start, end, "".join(side[a:b])) for side in sides for start, end, a, b in _settled(old, side)}
    merged: list[str] = []
    position = 0
    for start, end, text in sorted(changes):
        if merged and start <= position:
            raise Conflict("the same lines were changed since")
        merged += [*old[position:start], text]
        position = end
    return "".join(merged + old[position:]).encode("latin-1")


def _settled(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """The edits, with each plain insertion or deletion slid as far down as equal lines let it.

    Otherwise both sides could place one and the same change differently, and it would be made twice.
    """
    settled: list[tuple[int, int, int, int]] = []
    for start, end, new_start, new_end in reversed(list(edits(old, new))):
        limit = settled[-1][0] if settled else len(old)
        while end < limit and (start == end or new_start == new_end) and old[start] == new[new_start]:
            start, end, new_start, new_end = start + 1, end + 1, new_start + 1, new_end + 1
        if settled and end == limit:
            _, end, _, new_end = settled.pop()
        settled.append((start, end, new_start, new_end))
    return settled
