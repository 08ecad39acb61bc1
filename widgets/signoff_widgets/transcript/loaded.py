"""The whole blocks that a view has drawn lately. It notes those that it lacks, which are only in the store."""

from collections import OrderedDict
from contextlib import aclosing

from signoff.core.outlines import BLANK, KEPT_BLOCKS, KEPT_CHARACTERS, size_of
from signoff.core.transcript import Block, Stored, Transcript


class LoadedBlocks:
    def __init__(self, transcript: Transcript) -> None:
        self.missing: dict[int, None] = {}
        """In the order in which they were asked for."""
        self._transcript = transcript
        self._kept: OrderedDict[int, Block] = OrderedDict()
        self._used: set[int] = set()
        """Since the last `trim`."""
        self._has_grown = False

    def get(self, index: int) -> Block:
        """A stand-in, until it is loaded."""
        if (block := self._transcript.blocks[index]) is BLANK:
            return BLANK.shape
        if isinstance(block, Stored) and isinstance(block := self._kept.get(index, block), Stored):
            self.missing[index] = None
        else:
            self._keep(index, block)
        return block

    def changed(self, index: int) -> None:
        if self._kept.get(index) is not self._transcript.blocks[index]:
            self._kept.pop(index, None)

    async def load(self, indexes: list[int]) -> None:
        """Only a first batch: a stand-in takes one row, so far fewer may be needed than were asked for."""
        async with aclosing(self._transcript.read(indexes)) as batches:
            for index, block in (await anext(batches)).items():
                self._keep(index, block)

    def trim(self, held: range) -> list[int]:
        """Drops the least recently used, but none in `held` and none that was used since the last call."""
        used, self._used, dropped = self._used, set(), []
        if self._has_grown:
            self._has_grown, room = False, KEPT_CHARACTERS
            for number, (index, block) in enumerate(reversed(self._kept.items())):
                room -= size_of(block)
                if (number >= KEPT_BLOCKS or room < 0) and index not in used and index not in held:
                    dropped.append(index)
        for index in dropped:
            del self._kept[index]
        return dropped

    def _keep(self, index: int, block: Block) -> None:
        self._has_grown |= index not in self._kept
        self._kept[index] = block
        self._kept.move_to_end(index)
        self._used.add(index)
