"""Lets a stored session go on in its project's folder after that was renamed or moved."""

import os
from functools import partial
from pathlib import Path

from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.handover import retold
from signoff.core.transcript import Notice, Transcript
from signoff.core.value import replace
from signoff.processes.process_group import in_thread
from signoff.session.services import Services
from signoff.store.records import SavedSession, SessionRecord
from signoff.workspace.checkpoints.housekeeping import follow_project
from signoff.workspace.copies.following import follow


async def moved(services: Services, saved: SavedSession, new: Path) -> tuple[SessionRecord, Notice]:
    """Its grants, trust and checkpoints follow it. Only the last step changes the store, so a failure is retried."""
    record, old = saved.record, Path(saved.record.project)
    if os.path.isdir(old) and not old.samefile(new):
        remedy = f"Resume it without DIR, or start a new session in {new}."
        raise SignoffError(f"{record.id} cannot move to {new}", f"Its own folder, {old}, is still there.", remedy)
    what, detail = f"The project has moved from {old} to {new}", "Its grants, trust and checkpoints came along."
    if record.origin:
        environment, working = services.agent_environment, Path(record.directory)
        await in_thread(lambda processes: follow(processes, services.data, environment, old, new, working))
        record = replace(record, origin=str(new))
    else:
        await follow_project(services.data, record.id, old, new)
        record = replace(record, directory=str(new))
    agent_moves = record.sandboxed or not record.origin
    notice = Notice(Level.INFO, what, detail, for_agent=f"{what}. Use the new paths." if agent_moves else "")
    if agent_moves and (record.agent_session or record.preamble):
        # Agents file a session under its folder, and some would go on working in the old one.
        transcript = Transcript([*saved.blocks, notice], partial(services.store.read_blocks, record.id))
        preamble = await retold(transcript, len(transcript.blocks))
        record = replace(record, agent_session=None, fork_at="", preamble=preamble)
        notice = replace(notice, detail=f"{detail} The agent starts afresh, and is told the conversation so far.")
    await services.store.move_project(record, str(old))
    return record, notice
