"""Follows a transcript: hands its changes to the backlog, and takes old blocks out of memory once they are on disk."""

from collections import Counter
from collections.abc import Callable, Iterator

from signoff.core.outlines import BLANK, KEPT_BLOCKS, KEPT_CHARACTERS, can_leave_memory, size_of, stand_in_for
from signoff.core.transcript import AgentText, Block, ToolUse, Transcript, in_memory
from signoff.processes.allocator import return_large_pieces
from signoff.store import blocks
from signoff.store.backlog import Backlog

_REWRITTEN_PER_CHANGE = 1000
"""Characters. A running call that cannot be stored by appending is stored again only once it has earned that."""
_ALWAYS_REWRITTEN = 16_000
_RELEASED_AT_ONCE = 2000


class Tracker:
    """Blocks are looked at once a save, however often they changed. Saves are numbered, and commit in that order."""

    def __init__(self, session_id: str, transcript: Transcript, saved: int, on_change: Callable[[bool], None]) -> None:
        """`on_change` is told whether the change is only more of a reply that is stored already."""
        self.session_id = session_id
        self._transcript = transcript
        self._on_change = on_change
        self._changed = {position for position, _ in in_memory(transcript.blocks[saved:], saved)}
        """A fork begins with stand-ins, whose blocks were copied inside the store."""
        self._changes: Counter[int] = Counter()
        """Of each block, since it was last taken."""
        self._taken: dict[int, blocks.Snapshot] = {}
        self._held = {
            position: (0, size_of(block))
            for position, block in in_memory(transcript.blocks[:saved])
            if can_leave_memory(block)
        }
        """The blocks that can leave memory, the least recently changed first: the save that has each, and its size."""
        self.stop = transcript.watch(self._note)

    def collect(self, backlog: Backlog, save: int, *, everything: bool) -> None:
        changed, self._changed = self._changed, set()
        for position in sorted(changed.union(self._changes) if everything else changed):
            block, previous = self._transcript.blocks[position], self._taken.get(position)
            taken = blocks.snapshot(block, previous)
            if not everything and previous and _can_wait(previous, taken, self._changes[position]):
                continue
            backlog.add_block(self.session_id, position, taken)
            self._taken[position] = taken
            self._changes.pop(position, None)
            self._held.pop(position, None)
            if can_leave_memory(block):
                self._held[position] = save, size_of(block)
            elif not blocks.is_running(block):
                del self._taken[position]

    def release(self, committed: int) -> None:
        """That save and all before it are on disk."""
        ready = [at for at in self._surplus() if self._held[at][0] <= committed and at not in self._changes]
        if ready:
            return_large_pieces()
        for position in ready[:_RELEASED_AT_ONCE]:
            self._transcript.blocks[position] = stand_in_for(self._transcript.blocks[position])
            del self._held[position]
            self._taken.pop(position, None)
        if len(ready) > _RELEASED_AT_ONCE:
            self._on_change(False)  # the next save comes back for the rest

    def _surplus(self) -> Iterator[int]:
        """The latest reply and the latest thought may still be streaming, so they stay, whatever their size."""
        room, open_texts = KEPT_CHARACTERS, set[bool]()
        for number, (position, (_, size)) in enumerate(reversed(self._held.items())):
            block, room = self._transcript.blocks[position], room - size
            if isinstance(block, AgentText) and block.reasoning not in open_texts:
                if stand_in_for(block) is not BLANK:
                    open_texts.add(block.reasoning)
            elif number >= KEPT_BLOCKS or (number > 0 and room < 0):
                yield position

    def _note(self, position: int) -> None:
        self._changes[position] += 1
        if position not in self._changed:
            self._changed.add(position)
            self._on_change(position in self._taken and isinstance(self._transcript.blocks[position], AgentText))


def _can_wait(previous: blocks.Snapshot, taken: blocks.Snapshot, changes: int) -> bool:
    """As when a long output loses its middle with each new line, or a large file is drafted piece by piece."""
    before, block = previous.block, taken.block
    if not (blocks.is_running(before) and blocks.is_running(block)) or _state_of(before) != _state_of(block):
        return False
    return size_of(block) - taken.unchanged > _ALWAYS_REWRITTEN + changes * _REWRITTEN_PER_CHANGE


def _state_of(block: Block) -> object:
    """What must be on disk at once, to settle a call rightly after a kill."""
    return (block.call.status, block.waiting, block.request_id, block.decision) if isinstance(block, ToolUse) else None
