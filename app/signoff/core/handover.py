"""A conversation as text for another agent to carry on, cut to a budget."""

from collections.abc import Sequence

from signoff.core.abandoned import kept
from signoff.core.text import count, head_and_tail
from signoff.core.tools import StepStatus
from signoff.core.transcript import AgentText, Block, Notice, Plan, ToolUse, UserMessage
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


class Handover(Value):
    text: str
    left_out: int
    """How many entries did not fit the budget."""


def handover(blocks: Sequence[Block], budget: int = HANDOVER_BUDGET) -> Handover:
    """Keeps the first entry, which sets the task, and as many of the latest as fit. Abandoned turns are left out."""
    told = (_briefly(block) for _, block in kept(blocks))
    entries = [head_and_tail(entry, min(_LONGEST_MESSAGE, budget // 4)) for entry in told if entry]
    if not entries:
        return Handover("", 0)
    room = budget - len(_OPENING + _CLOSING + entries[0] + _GAP) - 30
    start = len(entries)
    while start > 1 and (room := room - len(entries[start - 1]) - 2) >= 0:
        start -= 1
    gap = [_GAP.format(count(start - 1, "earlier step"))] if start > 1 else []
    return Handover(_OPENING + "\n\n".join([entries[0], *gap, *entries[start:]]) + _CLOSING, start - 1)


def retold(blocks: Sequence[Block], end: int) -> str:
    """The blocks before `end`, for a new session of the present agent: without what the user kept from that one."""
    moved = last_move(blocks)
    notice = blocks[moved] if moved >= 0 else None
    start = moved if isinstance(notice, Notice) and notice.detail == NO_CONTEXT else 0
    known = blocks[start:end]
    return handover(known).text if any(isinstance(block, UserMessage) for _, block in kept(known)) else ""


def last_move(blocks: Sequence[Block]) -> int:
    """The index of the notice of the latest move to another agent, even an abandoned one. -1 if there is none."""
    moves = (
        index
        for index, block in enumerate(blocks)
        if isinstance(block, Notice) and block.detail in (CARRIED_OVER, NO_CONTEXT)
    )
    return max(moves, default=-1)


def _briefly(block: Block) -> str:
    match block:
        case UserMessage(text):
            return f"User, during the turn: {text}" if block.steered else f"User: {text}"
        case AgentText() if not block.reasoning:
            return f"Agent: {block.text}" if block.text.strip() else ""
        case ToolUse(call):
            return f"[{call_summary(block, call.title)}]\n{head_and_tail(call.output, _LONGEST_OUTPUT)}".rstrip()
        case Plan():
            return f"Plan:\n{checklist(block)}"
        case Notice() if block.for_agent:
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
