"""Wraps rows again for another width, without losing a character."""

from bisect import bisect_right
from collections.abc import Iterator

from signoff.terminal.row import GridRow
from signoff.terminal.style import PLAIN


def rewrap(rows: list[GridRow], columns: int) -> list[GridRow]:
    return [row for line in _lines(rows) for row in _wrap(line, columns)]


def rewrap_with_cursor(rows: list[GridRow], columns: int, x: int, y: int) -> tuple[list[GridRow], int, int]:
    """Also returns the column and row where the cursor's cell has gone."""
    result: list[GridRow] = []
    new_x = new_y = 0
    for line in _lines(rows):
        if 0 <= y < len(line):
            offset = sum(len(row.text) for row in line[:y]) + x
            wrapped = _wrap(line, columns, keep=offset)
            starts = [0]
            for row in wrapped[:-1]:
                starts.append(starts[-1] + len(row.text))
            index = bisect_right(starts, offset) - 1
            new_x, new_y = offset - starts[index], len(result) + index
        else:
            wrapped = _wrap(line, columns)
        result += wrapped
        y -= len(line)
    return result, new_x, new_y


def _lines(rows: list[GridRow]) -> Iterator[list[GridRow]]:
    start = 0
    for end, row in enumerate(rows, 1):
        if not row.wrapped or end == len(rows):
            yield rows[start:end]
            start = end


def _wrap(line: list[GridRow], columns: int, keep: int = 0) -> list[GridRow]:
    """Blanks at the end of the line get no row of their own, unless they are among its first `keep` cells."""
    whole = GridRow()
    landmarks = 0
    for row in line:
        whole.extend(row)
        landmarks |= row.landmarks
    whole.pad(keep)
    length = len(whole.text) if line[-1].wrapped else max(keep, len(whole.text.rstrip(" ")))
    rows = []
    start = 0
    while length - start > columns:
        end = whole.cell_start(start + columns)
        rows.append(whole.part(start, end))
        rows[-1].wrapped = True
        start = end
    # Coloured blanks stay as far as the row reaches.
    rows.append(whole.part(start, length if whole.styles.endswith(PLAIN) else start + columns))
    rows[-1].wrapped = line[-1].wrapped
    rows[0].landmarks = landmarks
    return rows
