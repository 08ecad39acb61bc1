"""A conversation that an agent keeps by itself, and its history as blocks."""

import itertools
from collections import OrderedDict
from collections.abc import Hashable

from signoff.core.events import Level, PlanUpdated, TextAdded, TextSettled, ToolUpdated
from signoff.core.text import count, head_and_tail
from signoff.core.tools import OUTPUT_LIMIT, ToolStatus
from signoff.core.transcript import AgentText, Block, Notice, Plan, ToolUse, UserMessage
from signoff.core.value import Value, replace

MOST_LISTED = 500
"""Of one agent, the newest."""
MOST_BLOCKS = 20_000


class OwnConversation(Value):
    id: str
    """The agent's."""
    title: str
    updated: float
    """Seconds since the epoch. Zero if the agent does not say."""


class History:
    """Collects what an agent replays. Nobody asked us about those calls, so none gets a decision or a mark."""

    def __init__(self) -> None:
        self._blocks: OrderedDict[Hashable, Block] = OrderedDict()
        self._numbers = itertools.count(1)
        self._left_out = 0

    def add_prompt(self, text: str, attachments: tuple[str, ...] = ()) -> None:
        if text.strip() or attachments:
            number = next(self._numbers)
            self._put(number, UserMessage(text, attachments, f"replayed-{number}"))

    def take(self, event: object) -> None:
        """Whatever is not a part of the conversation is passed over."""
        match event:
            case TextAdded(part_id, text) if isinstance(begun := self._blocks.get(part_id), AgentText):
                begun.append(text)
            case TextAdded(part_id, text, reasoning) | TextSettled(part_id, text, reasoning):
                self._put(part_id, AgentText(text, reasoning))
            case ToolUpdated(call):
                status = call.status if call.status.is_over else ToolStatus.INTERRUPTED
                shown = replace(call, status=status, output=head_and_tail(call.output, OUTPUT_LIMIT))
                self._put(call.id, ToolUse(shown))
            case PlanUpdated(steps) if steps:
                self._put(next(self._numbers), Plan(steps))

    @property
    def blocks(self) -> list[Block]:
        gap = Notice(Level.INFO, f"Not shown: {count(self._left_out, 'earlier step')}", "The agent still has them.")
        return [*([gap] if self._left_out else []), *self._blocks.values()]

    def _put(self, key: Hashable, block: Block) -> None:
        self._blocks[key] = block
        if len(self._blocks) > MOST_BLOCKS:
            self._blocks.popitem(last=False)
            self._left_out += 1
