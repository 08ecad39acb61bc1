"""The conversation as a list of blocks. Blocks are added and changed, never removed or moved.

An old call or reply that is safely in the store gives its place to a `Stored`, and `Transcript.read` brings it back.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice, repeat
from operator import is_not

from signoff.core.checks import CommandRun
from signoff.core.events import Ending, Level
from signoff.core.findings import Opinion
from signoff.core.modes import Mode
from signoff.core.requests import Decision
from signoff.core.rewinds import AgentMemory, Rewind
from signoff.core.tools import PlanStep, ToolCall
from signoff.core.value import Value


class UserMessage(Value):
    text: str
    attachments: tuple[str, ...] = ()
    turn_id: str = ""
    steered: bool = False
    """It joined the turn while that ran, and did not begin it."""
    memory: AgentMemory | None = None
    """What the agent knew just before this prompt, if it can fork its session there."""
    mode: Mode | None = None
    """That of the session as it was sent."""


class AgentText:
    """A reply in Markdown, or reasoning. It only grows; a correction replaces the block with a new object."""

    __slots__ = ("_chunks", "reasoning")

    def __init__(self, text: str = "", reasoning: bool = False) -> None:
        self._chunks = [text]
        self.reasoning = reasoning

    @property
    def text(self) -> str:
        # Joined when read, not when added: chunks come a thousand times more often than frames.
        if len(self._chunks) > 1:
            self._chunks = ["".join(self._chunks)]
        return self._chunks[0]

    def append(self, text: str) -> None:
        self._chunks.append(text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AgentText) and (self.text, self.reasoning) == (other.text, other.reasoning)

    def __repr__(self) -> str:
        return f"AgentText({self.text!r}, reasoning={self.reasoning})"


class ToolUse(Value):
    call: ToolCall
    waiting: bool = False
    """A request for this call is open."""
    decision: Decision | None = None
    request_id: str = ""
    """Of the open request. After a kill, it finds a decision that was recorded but had not reached this line."""
    has_card: bool = False
    """The open request waits for the user, and not for the rules or a checkpoint."""
    warning: str = ""
    """What the policy saw in it that makes it a risk, whoever allowed it."""
    judging: bool = False
    """It ran with no request, and is still being held against the rules."""
    only_reads: bool = False
    """It ran with no request, but only read, and nothing that it names is outside the project or held back."""
    is_confined: bool = False
    """It ran in a sandbox, where acting without a request is no risk in itself."""


class Plan(Value):
    steps: tuple[PlanStep, ...]


class Notice(Value):
    level: Level
    text: str
    detail: str = ""
    """The cause, shown whole."""
    remedy: str = ""
    for_agent: str = ""
    """What the agent was told of it, which an agent that takes over must learn too."""
    rewind: Rewind | None = None
    opinion: Opinion | None = None
    review: str = ""
    """What the reviewer wrote, in Markdown."""


class TurnSummary(Value):
    ending: Ending
    seconds: float
    cost: float | None = None
    files: int = 0
    added: int = 0
    removed: int = 0
    turn_id: str = ""


class Stored(Value):
    """Stands in for a block that is only in the store. `outlines.py` makes and reads it."""

    shape: AgentText | ToolUse
    """The block without its text. Many stand-ins share one."""
    names: str = ""
    """The start of a call's title and then its files, each ended by a NUL. One string costs the least."""


Block = UserMessage | AgentText | ToolUse | Plan | Notice | TurnSummary | CommandRun | Stored
Watcher = Callable[[int], None]
Source = Callable[[Sequence[int]], Awaitable[Mapping[int, Block]]]
"""Reads the first of these blocks from the store, and as many of the next as make a modest batch.

It tells the user of a failure itself, and gives a notice of it in the place of the block."""
_BATCH = 200


@dataclass(slots=True)
class Transcript:
    blocks: list[Block] = field(default_factory=list)
    source: Source | None = None
    _watchers: list[Watcher] = field(default_factory=list)

    async def read(self, indexes: Iterable[int]) -> AsyncGenerator[dict[int, Block], None]:
        """The whole blocks in batches, in the order asked for. They are safe to hand to another thread."""
        rest, wanted = iter(indexes), list[int]()
        while wanted := [*wanted, *islice(rest, _BATCH - len(wanted))]:
            batch = {index: _as_it_stands(self.blocks[index]) for index in wanted}
            if stored := [index for index in wanted if isinstance(batch[index], Stored)]:
                assert self.source
                batch |= await self.source(stored)
            end = next((at for at, index in enumerate(wanted) if isinstance(batch[index], Stored)), len(wanted))
            yield {index: batch[index] for index in wanted[:end]}
            wanted = wanted[end:]

    def watch(self, watcher: Watcher) -> Callable[[], None]:
        """Call `watcher` with the index of each block that is added or changed. Returns the way to end that."""
        self._watchers.append(watcher)
        return lambda: self._watchers.remove(watcher)

    def add(self, block: Block) -> int:
        self.blocks.append(block)
        index = len(self.blocks) - 1
        self._changed(index)
        return index

    def extend(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self.add(block)

    def replace(self, index: int, block: Block) -> None:
        self.blocks[index] = block
        self._changed(index)

    def append_text(self, index: int, text: str) -> None:
        block = self.blocks[index]
        assert isinstance(block, AgentText)
        block.append(text)
        self._changed(index)

    def _changed(self, index: int) -> None:
        for watcher in self._watchers:
            watcher(index)


def in_memory(blocks: Sequence[Block], start: int = 0) -> Iterator[tuple[int, Block]]:
    """Like `enumerate`, but it passes quickly over stand-ins, which are most of a long transcript."""
    return compress(enumerate(blocks, start), map(is_not, map(type, blocks), repeat(Stored)))


def _as_it_stands(block: Block) -> Block:
    return AgentText(block.text, block.reasoning) if isinstance(block, AgentText) else block
