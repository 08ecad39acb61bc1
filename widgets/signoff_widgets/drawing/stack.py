"""Many lines, of which only those that are looked at get drawn."""

from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import TypeVar, overload

from textual.strip import Strip

Item = TypeVar("Item")


class Stack(Sequence[Strip]):
    """Blocks of known heights, one under the other. `draw(index)` gives the lines of one block."""

    def __init__(self, heights: Iterable[int] = (), draw: Callable[[int], Sequence[Strip]] = lambda _: ()) -> None:
        self._starts = array("q", accumulate(heights, initial=0))
        self._draw_block = lru_cache(256)(draw)

    @staticmethod
    def of(*parts: Sequence[Strip]) -> "Stack":
        return Stack(map(len, parts), parts.__getitem__)

    @staticmethod
    def each(items: Sequence[Item], draw: Callable[[Item], Sequence[Strip]]) -> "Stack":
        """Each is drawn to be measured, and not kept: thousands of strips would slow down the garbage collector.

        One that is itself a stack is kept, since it holds no strips and may have taken long to measure.
        """
        kept: dict[int, Stack] = {}

        def height(index: int) -> int:
            if isinstance(drawn := draw(items[index]), Stack):
                kept[index] = drawn
            return len(drawn)

        return Stack(map(height, range(len(items))), lambda index: kept.get(index) or draw(items[index]))

    def forget_drawn(self) -> None:
        self._draw_block.cache_clear()

    def block_at(self, row: int) -> int:
        return bisect_right(self._starts, row) - 1

    def rows_of(self, block: int) -> range:
        return range(self._starts[block], self._starts[block + 1])

    def __len__(self) -> int:
        return self._starts[-1]

    @overload
    def __getitem__(self, row: int) -> Strip: ...
    @overload
    def __getitem__(self, row: slice) -> list[Strip]: ...
    def __getitem__(self, row: int | slice) -> Strip | list[Strip]:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        row = range(len(self))[row]
        block = self.block_at(row)
        return self._draw_block(block)[row - self._starts[block]]
