"""What is folded: single blocks, and ranges of blocks that stand under a heading."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from signoff.core.transcript import Block
from signoff_widgets.transcript.fold import Fold
from signoff_widgets.transcript.runs import Run, run_around

GAP, RANGE_HEADING, RUN_HEADING, BODY = range(4)
"""The parts of every block, in order. Its own start at `BODY`, so that no spot moves when a heading comes or goes."""
_MOST_RUNS = 128


class Handle(NamedTuple):
    """Names what can be unfolded: a block by `BODY`, and a range or a run by its first block and its heading."""

    block: int
    part: int = BODY


class Folds:
    """Ranges are given from outside. Runs are found in the blocks, where they are looked at, and may lie in a range."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.all_open = False
        self._blocks = blocks
        self._exceptions: set[Handle] = set()
        self._ranges: list[Fold] = []
        self._runs: deque[Run] = deque(maxlen=_MOST_RUNS)
        self._first_changed: int | None = None

    def set_ranges(self, ranges: Iterable[Fold]) -> bool:
        """Of ranges that overlap, the first and widest is taken. True if anything changed."""
        taken: list[Fold] = []
        for fold in sorted(ranges, key=lambda fold: (fold.start, -fold.end)):
            if fold.end > fold.start >= (taken[-1].end if taken else 0):
                taken.append(fold)
        if taken == self._ranges:
            return False
        self._ranges = taken
        self._runs.clear()
        return True

    def changed(self, index: int) -> None:
        if self._first_changed is None or index < self._first_changed:
            self._first_changed = index

    def is_open(self, handle: Handle) -> bool:
        return (handle in self._exceptions) != self.all_open

    def set_open(self, handle: Handle, is_open: bool) -> None:
        if is_open == self.all_open:
            self._exceptions.discard(handle)
        else:
            self._exceptions.add(handle)

    def set_all_open(self, is_open: bool) -> None:
        self.all_open = is_open
        self._exceptions.clear()

    def reveal(self, index: int) -> list[Handle]:
        """Opens a block and whatever hides it. Returns those of them that were closed."""
        around = [Handle(fold.start, part) for part, fold in self._around(index) if index not in fold.kept]
        closed = [handle for handle in (*around, Handle(index)) if not self.is_open(handle)]
        for handle in closed:
            self.set_open(handle, True)
        return closed

    def headed_by(self, handle: Handle) -> Fold | None:
        """The fold whose heading is drawn there."""
        for part, fold in self._around(handle.block):
            if (fold.start, part) == handle:
                return fold if fold.headings else None
            if part == RANGE_HEADING and not self.is_open(Handle(fold.start, part)):
                break
        return None

    def hiding(self, index: int) -> Fold | None:
        for part, fold in self._around(index):
            if fold.headings and index not in fold.kept and not self.is_open(Handle(fold.start, part)):
                return fold
        return None

    def is_dimmed(self, index: int) -> bool:
        fold, _ = self._range_at(index)
        return bool(fold and fold.dimmed)

    def walk(self, index: int, direction: int) -> Iterator[int]:
        """The blocks from `index` on that have a heading or a body in sight. It jumps over the others."""
        while 0 <= index < len(self._blocks):
            if (fold := self.hiding(index)) and index != fold.start:
                stops = (fold.start, *fold.kept, fold.end)
                index = stops[bisect_right(stops, index) - (direction < 0)]
            else:
                yield index
                index += direction

    def _around(self, index: int) -> Iterator[tuple[int, Fold]]:
        """The outer one first, each with the part that holds its heading."""
        fold, bounds = self._range_at(index)
        if fold:
            yield RANGE_HEADING, fold
        if run := self._run_at(index, bounds):
            yield RUN_HEADING, run

    def _range_at(self, index: int) -> tuple[Fold | None, range]:
        """With its blocks or, where there is no range, with those between the nearest two."""
        after = bisect_right(self._ranges, index, key=lambda fold: fold.start)
        before = self._ranges[after - 1] if after else None
        if before and index < before.end:
            return before, range(before.start, min(before.end, len(self._blocks)))
        end = self._ranges[after].start if after < len(self._ranges) else len(self._blocks)
        return None, range(before.end if before else 0, min(end, len(self._blocks)))

    def _run_at(self, index: int, bounds: range) -> Fold | None:
        if (changed := self._first_changed) is not None:
            self._runs = deque((run for run in self._runs if run.reach < changed), _MOST_RUNS)
            self._first_changed = None
        for known in reversed(self._runs):
            if known.fold.start <= index < known.fold.end:
                return known.fold
        if run := run_around(self._blocks, index, bounds):
            self._runs.append(run)
        return run.fold if run else None
