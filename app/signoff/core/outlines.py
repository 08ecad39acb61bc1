"""What stays in memory of a call or a reply that is only in the store: enough to count it and to fold it."""

import sys
from functools import lru_cache

from signoff.core.checks import CommandRun
from signoff.core.tools import Action, FileChange, Footprint, ToolCall
from signoff.core.transcript import AgentText, Block, Stored, ToolUse, UserMessage
from signoff.core.value import replace

KEPT_BLOCKS, KEPT_CHARACTERS = 200, 1_000_000
"""How much of the newest calls and replies stays whole."""
LONGEST_TITLE = 120
THOUGHT, REPLY, BLANK = Stored(AgentText("…", reasoning=True)), Stored(AgentText("…")), Stored(AgentText())


def can_leave_memory(block: Block) -> bool:
    if isinstance(block, ToolUse):
        return block.call.status.is_over and not (block.waiting or block.judging)
    return isinstance(block, AgentText)


def stand_in_for(block: Block) -> Stored:
    """For a block that `can_leave_memory`."""
    if isinstance(block, AgentText):
        return THOUGHT if block.reasoning else REPLY if block.text and not block.text.isspace() else BLANK
    assert isinstance(block, ToolUse)
    call, footprint = block.call, block.call.footprint
    kinds = Footprint(
        commands=("",) * bool(footprint.commands),
        changes=(FileChange(""),) * bool(footprint.changes),
        unknowns=("",) * bool(footprint.unknowns),
        inert=footprint.inert,
    )
    bare = ToolCall("", call.action, "", call.status, exit_code=call.exit_code, footprint=kinds, subagent=call.subagent)
    shape = _shared(replace(block, call=bare, request_id=""))
    if not (call.action in (Action.READ, Action.SEARCH) or call.subagent or block.only_reads):
        return shape  # no heading of a folded run will name it
    paths = [change.path for change in footprint.changes] if call.action is Action.EDIT else footprint.reads
    names = "".join([name.replace("\0", "␀") + "\0" for name in (call.title[:LONGEST_TITLE], *paths)])
    return Stored(shape.shape, sys.intern(names))


def shape_of(block: Block) -> Block:
    """For a question about its kind and its outcome, and not about its text."""
    return block.shape if isinstance(block, Stored) else block


def outline_of(block: Block) -> Block:
    """Its shape, with the start of a call's title and the files that it read or edited."""
    if not (isinstance(block, Stored) and isinstance(use := block.shape, ToolUse) and block.names):
        return shape_of(block)
    (title, *paths), footprint = block.names[:-1].split("\0"), use.call.footprint
    if use.call.action is Action.EDIT:
        footprint = replace(footprint, changes=tuple(map(FileChange, paths)))
    else:
        footprint = replace(footprint, reads=tuple(paths))
    return replace(use, call=replace(use.call, title=title, footprint=footprint))


def size_of(block: Block) -> int:
    """In characters, of the parts that can be long."""
    match block:
        case AgentText() | UserMessage():
            return len(block.text)
        case CommandRun():
            return len(block.output)
        case ToolUse(call):
            texts = [text for each in call.footprint.changes for text in (each.patch, each.old_text, each.new_text)]
            return sum(len(text or "") for text in (call.title, call.detail, call.output, *texts))
        case _:
            return 0


@lru_cache(maxsize=256)
def _shared(shape: ToolUse) -> Stored:
    return Stored(shape)
