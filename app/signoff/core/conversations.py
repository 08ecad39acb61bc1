"""A conversation that an agent keeps by itself, and its history as blocks."""

import itertools
import re
from collections import Counter, OrderedDict
from collections.abc import Hashable, Sequence

from signoff.core.events import AgentEvent, Level, PlanUpdated, TextAdded, TextSettled, ToolUpdated
from signoff.core.limits import for_transcript, within_limits
from signoff.core.outlines import shape_of
from signoff.core.text import count
from signoff.core.tools import ToolStatus
from signoff.core.transcript import AgentText, Block, Notice, Plan, ToolUse, Transcript, UserMessage
from signoff.core.value import Value, replace

MOST_LISTED = 500
"""Of one agent, the newest."""
MOST_BLOCKS = 20_000
NOT_OURS = "What it did there is not in signoff's record, and /diff and /undo do not reach it."
_REPLAYED = "replayed-"
# How many of our last prompts are looked for in a history, and how many in a row tell equal ones apart.
_SOUGHT, _IN_A_ROW = 20, 3
# Agents replay these as the user's words: a command and its output, a mark of a stop, the news of a background task.
_NOT_TYPED = r"\s*(/[\w:-]+(\s|$)|\[Request interrupted|<[a-z]+[-_][a-z_-]+>|$)"
_Prompts = list[tuple[int, str]]
"""Each with the index of its block."""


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
            self._put(number, UserMessage(text, attachments, f"{_REPLAYED}{number}"))

    def take(self, event: object) -> None:
        """Whatever is not a part of the conversation is passed over."""
        match within_limits(event) if isinstance(event, AgentEvent) else event:
            case TextAdded(part_id, text) if isinstance(begun := self._blocks.get(part_id), AgentText):
                begun.append(text)
            case TextAdded(part_id, text, reasoning) | TextSettled(part_id, text, reasoning):
                self._put(part_id, AgentText(text, reasoning))
            case ToolUpdated(call):
                status = call.status if call.status.is_over else ToolStatus.INTERRUPTED
                self._put(call.id, ToolUse(for_transcript(replace(call, status=status))))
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


def is_replayed(prompt: UserMessage) -> bool:
    return prompt.turn_id.startswith(_REPLAYED)


async def messages_in(transcript: Transcript) -> list[Block]:
    """All that `turns_after` needs of what is shown."""
    wanted = [at for at, block in enumerate(transcript.blocks) if isinstance(shape_of(block), UserMessage | AgentText)]
    return [block async for batch in transcript.read(wanted) for block in batch.values()]


def turns_after(history: Sequence[Block], shown: Sequence[Block]) -> Sequence[Block]:
    """What an agent's history holds after the last turn that is shown."""
    theirs, ours = _prompts(history), _prompts(shown)
    for last in reversed(range(len(ours))[-_SOUGHT:]):  # a prompt that failed may not have reached the agent
        if fits := [(run, place) for place in range(len(theirs)) if (run := _in_a_row(theirs, place, ours, last))]:
            starts = [index for index, _ in theirs[max(fits)[1] :]]
            return _unseen(history, starts, _replies(shown[ours[last][0] :]))
    # The agent has summarised all that is shown, and Claude replays that summary as the first prompt.
    return _unseen(history, [index for index, _ in theirs], _replies(shown))


def _unseen(history: Sequence[Block], starts: list[int], shown: Counter[str]) -> Sequence[Block]:
    """The first of `starts` is a turn that is shown. So is any next one with a reply that is: the agent has its prompt
    in other words, such as a command's template, or the "continue" after a crash."""
    for start, end in itertools.pairwise([*starts, len(history)]):
        turn, replies = history[start:end], _replies(history[start:end])
        if start != starts[0] and not replies & shown and any(isinstance(each, AgentText | ToolUse) for each in turn):
            return history[start:]
        shown -= replies
    return ()


def _replies(blocks: Sequence[Block]) -> Counter[str]:
    return Counter(block.text.strip() for block in blocks if isinstance(block, AgentText) and not block.reasoning)


def _prompts(blocks: Sequence[Block]) -> _Prompts:
    """Those that were typed, without the word joiners that keep an agent from reading a mention."""
    texts = ((index, block.text) for index, block in enumerate(blocks) if isinstance(block, UserMessage))
    return [(index, text.replace("\u2060", "").strip()) for index, text in texts if not re.match(_NOT_TYPED, text)]


def _in_a_row(theirs: _Prompts, place: int, ours: _Prompts, last: int) -> int:
    """How many prompts agree, going back from these two."""
    most = min(_IN_A_ROW, place + 1, last + 1)
    return next((back for back in range(most) if not _holds(theirs[place - back][1], ours[last - back][1])), most)


def _holds(sent: str, typed: str) -> bool:
    """What was sent may have our preamble ahead, and attachments behind."""
    return any(sent.startswith(typed + mark) for mark in "\n[<") or sent == typed or f"\n\n{typed}\n" in f"{sent}\n"
