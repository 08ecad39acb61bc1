"""A conversation as text for another agent to carry on, cut to a budget."""

from collections.abc import Sequence
from contextlib import aclosing

from signoff.core.abandoned import kept, kept_ranges
from signoff.core.outlines import BLANK, THOUGHT
from signoff.core.text import count, head_and_tail
from signoff.core.tools import StepStatus
from signoff.core.transcript import AgentText, Block, Notice, Plan, Stored, ToolUse, Transcript, UserMessage, in_memory
from signoff.core.value import Value

HANDOVER_BUDGET = 60_000
"""Characters: about 15,000 tokens."""
# The two details of the notice that the session has moved to another agent. Stored transcripts are searched for them.
CARRIED_OVER = "The conversation so far goes with your next prompt."
NO_CONTEXT = "It starts with no context."
_LONGEST_MESSAGE = 12_000
_LONGEST_OUTPUT = 600
_OPENING = (
    "You are taking over a conversation that I began with another coding agent, in this same directory. What follows "
    "is its record, for context: do not repeat its actions. Check the files before you rely on it.\n\n<conversation>\n"
)
_CLOSING = "\n</conversation>\n\nMy next message follows."
_GAP = "[{} left out here]"
_ALL = slice(None)


class Handover(Value):
    text: str
    left_out: int
    """How many entries did not fit the budget."""


async def handover(transcript: Transcript, span: slice = _ALL, budget: int = HANDOVER_BUDGET) -> Handover:
    """Keeps the first entry, which sets the task, and as many of the latest as fit. Abandoned turns are left out."""
    offset, longest = span.start or 0, min(_LONGEST_MESSAGE, budget // 4)
    blocks = transcript.blocks[span]
    told = [offset + index for each in kept_ranges(blocks) for index in each if _is_told(blocks[index])]
    entries: list[str] = []
    room = budget - len(_OPENING + _CLOSING + _GAP) - 28
    async with aclosing(transcript.read([*told[:1], *told[:0:-1]])) as batches:
        async for batch in batches:
            for block in batch.values():
                entry = head_and_tail(_briefly(block), longest)
                if (room := room - len(entry) - 2) < 0 and entries:
                    return _joined(entries, len(told))
                entries.append(entry)
    return _joined(entries, len(told)) if entries else Handover("", 0)


async def retold(transcript: Transcript, end: int) -> str:
    """The blocks before `end`, for a new session of the present agent: without what the user kept from that one."""
    blocks = transcript.blocks
    notice = blocks[moved] if (moved := last_move(blocks)) >= 0 else None
    span = slice(moved if isinstance(notice, Notice) and notice.detail == NO_CONTEXT else 0, end)
    has_prompt = any(isinstance(block, UserMessage) for _, block in kept(blocks[span]))
    return (await handover(transcript, span)).text if has_prompt else ""


def last_move(blocks: Sequence[Block]) -> int:
    """The index of the notice of the latest move to another agent, even an abandoned one. -1 if there is none."""
    moves = (
        index
        for index, block in in_memory(blocks)
        if isinstance(block, Notice) and block.detail in (CARRIED_OVER, NO_CONTEXT)
    )
    return max(moves, default=-1)


def _joined(entries: Sequence[str], total: int) -> Handover:
    """`entries` has the first one, and then the others from the last backwards."""
    left_out = total - len(entries)
    gap = [_GAP.format(count(left_out, "earlier step"))] * bool(left_out)
    return Handover(_OPENING + "\n\n".join([entries[0], *gap, *entries[:0:-1]]) + _CLOSING, left_out)


def _is_told(block: Block) -> bool:
    if type(block) is Stored:
        return block is not THOUGHT and block is not BLANK
    if isinstance(block, AgentText):
        return not block.reasoning and bool(block.text) and not block.text.isspace()
    return bool(block.for_agent) if isinstance(block, Notice) else isinstance(block, UserMessage | ToolUse | Plan)


def _briefly(block: Block) -> str:
    match block:
        case UserMessage(text):
            return f"User, during the turn: {text}" if block.steered else f"User: {text}"
        case AgentText():
            return f"Agent: {block.text}"
        case ToolUse(call):
            return f"[{call_summary(block, call.title)}]\n{head_and_tail(call.output, _LONGEST_OUTPUT)}".rstrip()
        case Plan():
            return f"Plan:\n{checklist(block)}"
        case Notice():
            return f"[{block.for_agent}]"
        case _:
            return ""


def call_summary(line: ToolUse, title: str) -> str:
    call, decision = line.call, line.decision
    status = str(call.status) if call.exit_code is None else f"exit {call.exit_code}"
    decided = f"{decision}{f' ({decision.reason})' if decision.reason else ''}" if decision else ""
    return ", ".join(filter(None, (f"{call.action} {title}".strip(), status, decided)))


def checklist(plan: Plan) -> str:
    return "\n".join(f"- [{'x' if step.status is StepStatus.DONE else ' '}] {step.text}" for step in plan.steps)
