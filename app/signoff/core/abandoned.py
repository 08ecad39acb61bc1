"""Which parts of a transcript were abandoned by a rewind, and which prompts can still be gone back to."""

from collections.abc import Iterator, Sequence

from signoff.core.modes import Mode
from signoff.core.review import TurnRef
from signoff.core.transcript import Block, Notice, TurnSummary, UserMessage, in_memory
from signoff.core.value import replace


def abandoned_by(block: Block, index: int) -> range:
    """The blocks that this one abandons. Mostly none."""
    if isinstance(block, Notice) and block.rewind and block.rewind.is_in_force:
        return range(max(0, index - block.rewind.length), index)
    return range(0)


def abandoned_ranges(blocks: Sequence[Block]) -> list[range]:
    """In order. A rewind past an earlier one covers that one's range and its notice."""
    ranges: list[range] = []
    for index, block in in_memory(blocks):
        if covered := abandoned_by(block, index):
            ranges = [*(earlier for earlier in ranges if earlier.stop < covered.start), covered]
    return ranges


def kept_ranges(blocks: Sequence[Block]) -> Iterator[range]:
    """The conversation as it stands."""
    start = 0
    for gap in (*abandoned_ranges(blocks), range(len(blocks), len(blocks))):
        yield range(start, gap.start)
        start = gap.stop


def kept_newest_first(blocks: Sequence[Block]) -> Iterator[int]:
    """The indexes of the `kept_ranges`, those of stand-ins too."""
    return (index for each in reversed(list(kept_ranges(blocks))) for index in reversed(each))


def kept(blocks: Sequence[Block]) -> Iterator[tuple[int, Block]]:
    """The blocks of the `kept_ranges` that are in memory, each with its index."""
    for each in kept_ranges(blocks):
        yield from in_memory(blocks[each.start : each.stop], each.start)


def begins_turn(block: Block) -> bool:
    return isinstance(block, UserMessage) and not block.steered


def turns_in(blocks: Sequence[Block]) -> dict[int, TurnRef]:
    """Every turn, abandoned or not, by the index of its prompt. One that had no prompt is filed under its summary."""
    turns: dict[int, TurnRef] = {}
    running: int | None = None
    for index, block in in_memory(blocks):
        if isinstance(block, UserMessage) and begins_turn(block):
            turns[index], running = TurnRef(block.turn_id, block.text), index
        elif isinstance(block, TurnSummary):
            if running is not None and turns[running].id == block.turn_id:
                turns[running] = replace(turns[running], files=block.files)
            else:
                turns[index] = TurnRef(block.turn_id, "", block.files)
            running = None
    return turns


def rewind_points(blocks: Sequence[Block]) -> dict[int, TurnRef]:
    turns = turns_in(blocks)
    return {index: turns[index] for index, block in kept(blocks) if begins_turn(block)}


def any_abandoned(blocks: Sequence[Block], asked: Sequence[TurnRef]) -> bool:
    ranges = abandoned_ranges(blocks)
    gone = [turn for index, turn in turns_in(blocks).items() if any(index in each for each in ranges)]
    return any(_is_same(turn, other) for turn in asked for other in gone)


def _is_same(one: TurnRef, other: TurnRef) -> bool:
    """A turn from before turns had ids is known only by its prompt."""
    return one.id == other.id if one.id and other.id else one.prompt == other.prompt


def tighter_mode_at(prompt: Block, present: Mode) -> Mode | None:
    """The mode in which that prompt was sent, if it is tighter. Going back never loosens the mode."""
    if isinstance(prompt, UserMessage) and prompt.mode and present.is_looser_than(prompt.mode):
        return prompt.mode
    return None
