"""Lets a stored session go on in its project's folder after that was renamed or moved."""

import os
from pathlib import Path

from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.handover import handover
from signoff.core.transcript import Block, Notice
from signoff.core.value import replace
from signoff.session.internal.preamble import NO_CONTEXT
from signoff.session.services import Services
from signoff.store.records import SavedSession, SessionRecord
from signoff.workspace.checkpoints.service import follow_project
from signoff.workspace.worktrees import reconnect


async def moved(services: Services, saved: SavedSession, new: Path) -> tuple[SessionRecord, Notice]:
    """Its grants, trust and checkpoints follow it. Only the last step changes the store, so a failure is retried."""
    record, old = saved.record, Path(saved.record.project)
    if os.path.isdir(old) and not old.samefile(new):
        remedy = f"Resume it without DIR, or start a new session in {new}."
        raise SignoffError(f"{record.id} cannot move to {new}", f"Its own folder, {old}, is still there.", remedy)
    what, detail = f"The project has moved from {old} to {new}", "Its grants, trust and checkpoints came along."
    if record.origin:
        await reconnect(new, Path(record.directory))
        record = replace(record, origin=str(new))
    else:
        await follow_project(services.data, record.id, old, new)
        record = replace(record, directory=str(new))
    notice = Notice(Level.INFO, what, detail, for_agent="" if record.origin else f"{what}. Use the new paths.")
    if not record.origin and (record.agent_session or record.preamble):
        # Agents file a session under its folder, and some would go on working in the old one.
        record = replace(record, agent_session=None, preamble=handover([*_known(saved.blocks), notice]).text)
        notice = replace(notice, detail=f"{detail} The agent starts afresh, and is told the conversation so far.")
    await services.store.move_project(record, str(old))
    return record, notice


def _known(blocks: list[Block]) -> list[Block]:
    """Without what the user chose not to carry over to this agent."""
    starts = [index for index, block in enumerate(blocks) if isinstance(block, Notice) and block.detail == NO_CONTEXT]
    return blocks[max(starts, default=0) :]
