"""The cursor of browse mode. It stops on each block, and then on each code block inside it."""

from typing import NamedTuple

from signoff_widgets.transcript.block_parts import can_fold, source_of
from signoff_widgets.transcript.layout import Layout, Spot


class Cursor(NamedTuple):
    block: int
    code: int = 0
    """The part that starts the code block; 0 for the whole block."""

    def extent(self, layout: Layout) -> tuple[Spot, Spot]:
        if self.code:
            return Spot(*self), Spot(self.block, layout.code_block(*self)[0])
        return Spot(self.block, 1), Spot(self.block + 1)

    def source(self, layout: Layout) -> str:
        return layout.code_block(*self)[1] if self.code else source_of(layout.blocks[self.block])

    def moved(self, layout: Layout, direction: int) -> "Cursor":
        """One stop up or down; the same, at either end."""
        for block in range(self.block, len(layout.blocks) if direction > 0 else -1, direction):
            if 0 <= block < len(layout.blocks) and len(layout.parts(block)) > 1:
                for code in [0, *layout.code_blocks(block)][::direction]:
                    if (Cursor(block, code) > self) if direction > 0 else (Cursor(block, code) < self):
                        return Cursor(block, code)
        return self

    def hint(self, layout: Layout) -> str:
        fold = "Enter fold · " if self.block in layout.unfolded else "Enter unfold · "
        return f"↑↓ move · {fold if can_fold(layout.blocks[self.block]) else ''}c copy{' code' if self.code else ''}"
