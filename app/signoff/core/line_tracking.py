"""Finds a line again in a file that has changed since, from a checksum of each line that it had."""

import struct
import zlib
from collections.abc import Iterable

from signoff.core.diffs import edits, split_lines

_SUM = struct.Struct(">I")


def line_sums(text: str) -> bytes:
    """Indentation and line endings do not count."""
    return b"".join(_SUM.pack(zlib.crc32(line.strip().encode(errors="replace"))) for line in split_lines(text))


def follow_lines(sums: bytes, text: str, lines: Iterable[int]) -> dict[int, tuple[int, bool]]:
    """For each line, counted from 1: where it is in `text`, and whether it is still the same.

    A line that was changed or removed gets the place of what now stands there. One that never existed is left out.
    """
    before, after = _each(sums), _each(line_sums(text))
    changes = list(edits(before, after))
    arrived = [index for _, _, start, end in changes for index in range(start, end)]

    def follow(index: int) -> tuple[int, bool]:
        shift = 0
        for old_start, old_end, new_start, new_end in changes:
            if index < old_start:
                break
            if index < old_end:
                moved = [each for each in arrived if after[each] == before[index]]
                if len(moved) == 1 == before.count(before[index]):
                    return moved[0] + 1, True
                return min(new_start + index - old_start + 1, max(new_start + 1, new_end), len(after)), False
            shift = new_end - old_end
        return index + shift + 1, True

    return {line: follow(line - 1) for line in set(lines) if 0 < line <= len(before)}


def _each(sums: bytes) -> list[str]:
    return [sums[start : start + _SUM.size].hex() for start in range(0, len(sums), _SUM.size)]
