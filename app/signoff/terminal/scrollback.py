"""Rows that have left the top of the screen, bounded in rows and in bytes, and dropped in whole blocks.

A block is parsed, and wrapped for the present width, only when somebody looks at it. So rows are counted from the
newest backwards: how many lie further back is not known until they are reached.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from signoff.terminal.reflow import rewrap
from signoff.terminal.row import GridRow

BYTES_PER_ROW = 1_600
"""The cap in bytes is this many for each row allowed: enough for rows of 150 cells that are all in use."""

_BLOCK_ROWS = 64
_LONGEST_BLOCK = 256
_BLOCK_MARKS = 2_000
"""A cell with an accent takes many times the memory of one without."""
_SMALLEST_CAP = 1 << 20


@dataclass(slots=True)
class Block:
    rows: list[GridRow] | Callable[[], list[GridRow]]
    """The rows, or a way to make them."""
    columns: int
    count: int
    """Until the rows are made, a lower bound."""
    size: int


class Scrollback:
    def __init__(self, limit: int, columns: int) -> None:
        self.limit = limit
        self.byte_limit = max(limit * BYTES_PER_ROW, _SMALLEST_CAP)
        self.end = 0
        """Goes up by one with each row pushed, which gives rows numbers that last while the screen scrolls."""
        self.size = 0
        self._columns = columns
        self._count = 0
        self._blocks: deque[Block] = deque()
        self._newest: list[GridRow] = []
        self._newest_marks = 0

    def push(self, row: GridRow) -> None:
        self.end += 1
        self._newest.append(row)
        self._newest_marks += len(row.marks)
        # Blocks are wrapped one by one, so they end where a line ends, if one ever does.
        if len(self._newest) >= (_LONGEST_BLOCK if row.wrapped else _BLOCK_ROWS) or self._newest_marks > _BLOCK_MARKS:
            self._seal()

    def defer(self, make_rows: Callable[[], list[GridRow]], count: int, size: int) -> None:
        self._seal()
        self.end += count
        self._append(Block(make_rows, self._columns, count, size))

    def last(self, count: int) -> list[GridRow]:
        """The newest `count` rows, oldest first; fewer if there are no more."""
        count = min(count, self.limit)
        if count <= 0:
            return []
        parts, found, size = [self._newest], len(self._newest), 0
        for block in reversed(self._blocks):
            if found >= count:
                break
            made = self._rows_of(block)
            size += block.size
            if size > self.byte_limit and len(parts) > 1:
                break
            parts.append(made)
            found += block.count
        self._trim()
        rows: list[GridRow] = []
        for part in reversed(parts):
            rows += part
        return rows[-count:]

    def pop(self) -> GridRow | None:
        """Take back the newest row."""
        if not self._newest and self._blocks:
            self._newest = self._rows_of(self._blocks[-1])
            self._forget(self._blocks.pop())
        if not self._newest:
            return None
        self.end -= 1
        return self._newest.pop()

    def pop_unfinished_line(self) -> list[GridRow]:
        """Take back the rows of a line that goes on at the top of the screen."""
        rows: list[GridRow] = []
        while len(rows) < _LONGEST_BLOCK and any(row.wrapped for row in self.last(1)) and (row := self.pop()):
            rows.append(row)
        return rows[::-1]

    def set_columns(self, columns: int) -> None:
        self._seal()
        self._columns = columns

    def clear(self) -> None:
        self._blocks.clear()
        self._newest = []
        self._count = self.size = 0

    def _rows_of(self, block: Block) -> list[GridRow]:
        if isinstance(block.rows, list) and block.columns == self._columns:
            return block.rows
        rows = block.rows if isinstance(block.rows, list) else block.rows()
        if block.columns != self._columns:
            rows = rewrap(rows, self._columns)
        self._forget(block)
        block.rows, block.columns, block.count, block.size = (
            rows,
            self._columns,
            len(rows),
            sum(map(GridRow.size, rows)),
        )
        self._count += block.count
        self.size += block.size
        return rows

    def _seal(self) -> None:
        if rows := self._newest:
            self._newest, self._newest_marks = [], 0
            self._append(Block(rows, self._columns, len(rows), sum(map(GridRow.size, rows))))

    def _append(self, block: Block) -> None:
        self._blocks.append(block)
        self._count += block.count
        self.size += block.size
        self._trim()

    def _trim(self) -> None:
        blocks = self._blocks
        while len(blocks) > 1 and (self._count - blocks[0].count >= self.limit or self.size > self.byte_limit):
            self._forget(blocks.popleft())

    def _forget(self, block: Block) -> None:
        self._count -= block.count
        self.size -= block.size
