"""Opens a new session that goes on from just before one prompt of another, which stays as it is."""

import os
import time

from signoff.core.abandoned import kept_ranges, tighter_mode_at
from signoff.core.events import Level
from signoff.core.handover import last_move
from signoff.core.models import Usage
from signoff.core.modes import Mode
from signoff.core.rewinds import RewindState
from signoff.core.transcript import AgentText, Block, Notice, Stored, in_memory
from signoff.core.value import replace
from signoff.session.internal.memory import memory_before
from signoff.session.internal.preamble import joined
from signoff.session.internal.undo import FILES_DIFFER
from signoff.session.missing_folder import require_folder
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.store.records import SavedSession, TabPlace

SHARED_FILES = (
    "Both sessions work in the same folder, and each sees the other's changes. "
    "No file is restored: they stay as the later turns left them."
)


async def fork_session(services: Services, original: Session, index: int) -> Session:
    """`index` is one of its `rewind_points`. Its grants and checkpoints stay with the original."""
    record, blocks, now = original.view.record, list(original.transcript.blocks), time.time()
    require_folder(record, "The session was not forked")
    memory = await memory_before(record, original.transcript, index)
    news = FILES_DIFFER if memory.session or memory.preamble else ""
    forked = replace(
        record,
        id=os.urandom(6).hex(),
        agent_session=memory.session,
        fork_at=memory.fork_at,
        preamble=joined(memory.preamble, news),
        mode=Mode.ASK.value if original.view.mode is Mode.AUTO and not record.sandboxed else record.mode,
        created=now,
        updated=now,
        usage=Usage(),
        tab=TabPlace(),
        race=None,
        branch=None,  # a worktree stays the original's, so deleting the fork never removes it
    )
    notice = Notice(Level.INFO, f"Forked from the session {record.id}", SHARED_FILES, for_agent=news)
    positions = _inherited(blocks, index)
    inherited = [blocks[position] for position in positions]
    for place, block in in_memory(inherited):
        inherited[place] = _copied(block)
    saved = SavedSession(forked, [*inherited, notice], "", ())
    stored = {position: place for place, position in enumerate(positions) if type(blocks[position]) is Stored}
    await services.store.copy_blocks(record.id, forked.id, stored)
    session = Session(services, saved, services.store.claim(forked.id), is_new=True, unattended=False)
    if mode := tighter_mode_at(blocks[index], session.view.mode):
        session.set_mode(mode)
    session.rename(f"Fork: {record.title.removeprefix('Fork: ')}")
    return session


def _inherited(blocks: list[Block], index: int) -> list[int]:
    """With the latest move to another agent, wherever it was: it says what the user keeps from that agent."""
    earlier = (range(each.start, min(each.stop, index)) for each in kept_ranges(blocks))
    return sorted({last_move(blocks)}.union(*earlier) - {-1})


def _copied(block: Block) -> Block:
    if isinstance(block, AgentText):
        return AgentText(block.text, block.reasoning)
    if isinstance(block, Notice) and block.rewind:  # its turns did not come along, and it cannot be taken back here
        text = "Went back, for a while." if block.rewind.state is RewindState.TAKEN_BACK else "Went back to here."
        return Notice(Level.INFO, text, for_agent=block.for_agent)
    return block
