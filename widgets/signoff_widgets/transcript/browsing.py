"""The cursor of browse mode. It stops on each heading and block in sight, and then on each code block inside it."""

from typing import NamedTuple

from signoff_widgets.transcript.folds import BODY, RANGE_HEADING, RUN_HEADING, Handle
from signoff_widgets.transcript.layout import Layout, Spot


class Cursor(NamedTuple):
    block: int
    part: int = BODY
    on_code: bool = False
    """`part` starts a code block."""

    @staticmethod
    def at(spot: Spot) -> "Cursor":
        return Cursor(spot.block, spot.part if spot.part in (RANGE_HEADING, RUN_HEADING) else BODY)

    @property
    def handle(self) -> Handle:
        return Handle(self.block, min(self.part, BODY))

    def extent(self, layout: Layout) -> tuple[Spot, Spot]:
        start = Spot(self.block, self.part)
        if self._is_on_code(layout):
            return start, Spot(self.block, layout.code_block(self.block, self.part)[0])
        return start, Spot(self.block + 1) if self.part == BODY else Spot(self.block, self.part + 1)

    def code(self, layout: Layout) -> str | None:
        return layout.code_block(self.block, self.part)[1] if self._is_on_code(layout) else None

    def blocks(self, layout: Layout) -> range:
        """Its own, or all under its heading."""
        fold = layout.folds.headed_by(self.handle)
        return range(fold.start, fold.end) if fold else range(self.block, self.block + 1)

    def moved(self, layout: Layout, direction: int) -> "Cursor":
        """One stop up or down; the same, at either end."""
        for block in layout.folds.walk(max(0, self.block), direction):
            for stop in _stops(layout, block)[::direction]:
                if (stop > self) if direction > 0 else (stop < self):
                    return stop
        return self

    def hint(self, layout: Layout) -> str:
        fold = "Enter fold · " if layout.folds.is_open(self.handle) else "Enter unfold · "
        return f"↑↓ move · {fold if layout.can_fold(self.handle) else ''}c copy{' code' if self.on_code else ''}"

    def _is_on_code(self, layout: Layout) -> bool:
        """A fold may have closed over the code since the cursor went there."""
        return self.on_code and self.part in layout.code_blocks(self.block)


def _stops(layout: Layout, block: int) -> list[Cursor]:
    stops = [Cursor(block, part) for part in (RANGE_HEADING, RUN_HEADING) if layout.can_fold(Handle(block, part))]
    if len(layout.parts(block)) > BODY:
        stops += [Cursor(block), *(Cursor(block, part, True) for part in layout.code_blocks(block))]
    return stops
