"""Finds the runs of calls that fold by themselves: reads and searches, and the work of subagents."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from signoff.core.outlines import LONGEST_TITLE, outline_of, shape_of
from signoff.core.text import count, reveal
from signoff.core.tools import Action, ToolCall
from signoff.core.transcript import AgentText, Block, ToolUse
from signoff_widgets.transcript.fold import Fold, Heading
from signoff_widgets.transcript.outcomes import needs_attention

_MOST_SUBAGENTS = 6
_GLIMPSED_CALLS = 12


class _Kind(Enum):
    LOOKING = auto()
    SUBAGENT = auto()
    BETWEEN = auto()
    """A thought or a blank reply. It belongs to a run that goes on after it."""


class Run(NamedTuple):
    fold: Fold
    reach: int
    """The last block that could have made it longer, which may not exist yet."""


def run_around(blocks: Sequence[Block], index: int, bounds: range) -> Run | None:
    kind = _kind(blocks[index])
    if kind is _Kind.BETWEEN:
        before = next((other for other in range(index, bounds.start - 1, -1) if _kind(blocks[other]) is not kind), None)
        run = None if before is None else run_around(blocks, before, bounds)
        return run if run and index < run.fold.end else None
    if kind is None:
        return None
    start, _ = _last_of(kind, blocks, range(index, bounds.start - 1, -1))
    last, reach = _last_of(kind, blocks, range(index, bounds.stop))
    uses = [(at, use) for at in range(start, last + 1) if isinstance(use := outline_of(blocks[at]), ToolUse)]
    kept = tuple(number for number, use in uses if needs_attention(use))
    hidden = [use.call for _, use in uses if not needs_attention(use)]
    if kind is _Kind.SUBAGENT:
        headings = _subagent_headings(hidden)
    else:
        headings = (Heading(_summary(hidden, "read-only command"), _glimpse(hidden)),) if len(hidden) > 1 else ()
    return Run(Fold(start, last + 1, headings, kept), reach)


def is_blank(block: Block) -> bool:
    block = shape_of(block)
    return isinstance(block, AgentText) and not block.reasoning and (not block.text or block.text.isspace())


def _kind(block: Block) -> _Kind | None:
    if not isinstance(block := shape_of(block), ToolUse):
        return _Kind.BETWEEN if isinstance(block, AgentText) and (block.reasoning or is_blank(block)) else None
    call = block.call
    if call.subagent:
        return _Kind.SUBAGENT
    looks = call.action in (Action.READ, Action.SEARCH) and not (call.footprint.changes or call.footprint.commands)
    return _Kind.LOOKING if looks or block.only_reads else None


def _last_of(kind: _Kind, blocks: Sequence[Block], indexes: range) -> tuple[int, int]:
    """The run's furthest block in one direction, and the block that ended the search."""
    last = indexes.start
    for index in indexes:
        found = _kind(blocks[index])
        if found is kind:
            last = index
        elif found is not _Kind.BETWEEN:
            return last, index
    return last, indexes.stop


def _subagent_headings(calls: Sequence[ToolCall]) -> tuple[Heading, ...]:
    """Subagents that work at the same time take turns in the transcript. Each has a row."""
    by_name: dict[str, list[ToolCall]] = {}
    for call in calls:
        name = call.subagent or ""
        by_name.setdefault(name if name in by_name or len(by_name) < _MOST_SUBAGENTS else "others", []).append(call)
    return tuple(Heading(_summary(own, "command"), _glimpse(own), name) for name, own in by_name.items())


def _summary(calls: Sequence[ToolCall], command: str) -> str:
    # A read that names no file is a listing.
    actions = Counter(
        Action.SEARCH if call.action is Action.READ and not call.footprint.reads else call.action for call in calls
    )
    read = {path for call in calls if call.action is Action.READ for path in call.footprint.reads}
    edited = {change.path for call in calls if call.action is Action.EDIT for change in call.footprint.changes}
    searches, runs = actions.pop(Action.SEARCH, 0), actions.pop(Action.RUN, 0)
    words = [
        f"read {count(len(read), 'file')}" if actions.pop(Action.READ, 0) else "",
        f"{searches:,} {'search' if searches == 1 else 'searches'}" if searches else "",
        f"edited {count(len(edited), 'file')}" if edited and actions.pop(Action.EDIT) else "",
        count(runs, command) if runs else "",
        count(actions.total(), "other call") if actions else "",
    ]
    return ", ".join(filter(None, words))


def _glimpse(calls: Sequence[ToolCall]) -> str:
    """What runs now or, once all are over, the first of them, with the searches last."""
    calls = sorted(calls, key=lambda call: call.action is Action.SEARCH)
    running = [call for call in calls if not call.status.is_over]
    titles = dict.fromkeys(reveal(call.title[:LONGEST_TITLE]) for call in (running or calls)[:_GLIMPSED_CALLS])
    more = ", …" if len(running or calls) > _GLIMPSED_CALLS else ""
    return ("● " if running else "") + ", ".join(titles) + more
