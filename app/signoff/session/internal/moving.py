"""Lets a stored session go on in its project's folder after that was renamed or moved."""

import asyncio
import os
from pathlib import Path

from signoff.core.events import Level
from signoff.core.failure import SignoffError
from signoff.core.handover import retold
from signoff.core.transcript import Notice
from signoff.core.value import replace
from signoff.session.services import Services
from signoff.store.records import SavedSession, SessionRecord
from signoff.workspace.checkpoints.service import follow_project
from signoff.workspace.copies.record import home_of, root_in
from signoff.workspace.worktrees import reconnect


async def moved(services: Services, saved: SavedSession, new: Path) -> tuple[SessionRecord, Notice]:
    """Its grants, trust and checkpoints follow it. Only the last step changes the store, so a failure is retried."""
    record, old = saved.record, Path(saved.record.project)
    if os.path.isdir(old) and not old.samefile(new):
        remedy = f"Resume it without DIR, or start a new session in {new}."
        raise SignoffError(f"{record.id} cannot move to {new}", f"Its own folder, {old}, is still there.", remedy)
    what, detail = f"The project has moved from {old} to {new}", "Its grants, trust and checkpoints came along."
    if record.sandboxed:
        await asyncio.to_thread(_relink_history, services.data, Path(record.directory), old, new)
        record = replace(record, origin=str(new))
    elif record.origin:
        await reconnect(new, Path(record.directory))
        record = replace(record, origin=str(new))
    else:
        await follow_project(services.data, record.id, old, new)
        record = replace(record, directory=str(new))
    agent_moves = record.sandboxed or not record.origin
    notice = Notice(Level.INFO, what, detail, for_agent=f"{what}. Use the new paths." if agent_moves else "")
    if agent_moves and (record.agent_session or record.preamble):
        # Agents file a session under its folder, and some would go on working in the old one.
        blocks = [*saved.blocks, notice]
        record = replace(record, agent_session=None, fork_at="", preamble=retold(blocks, len(blocks)))
        notice = replace(notice, detail=f"{detail} The agent starts afresh, and is told the conversation so far.")
    await services.store.move_project(record, str(old))
    return record, notice


def _relink_history(data: Path, working: Path, old: Path, new: Path) -> None:
    """A sandbox's copy borrows the project's git objects, through links of ours. No git is run."""
    copy, home = root_in(data, working), home_of(data, working)
    if not (copy and home):
        return
    depth = len(working.relative_to(copy).parts)
    old_top, new_top = (Path(*each.parts[: max(1, len(each.parts) - depth)]) for each in (old, new))
    try:
        for link in (folder / "objects" for folder in home.glob("history/*")):
            if link.is_symlink() and not link.exists() and link.readlink().is_relative_to(old_top):
                if not (objects := new_top / link.readlink().relative_to(old_top)).is_dir():
                    why = f"Its history is missing there: {objects}"
                    raise SignoffError(f"{new} is not this sandbox's project", why, "Name the project that it is of.")
                link.unlink()
                link.symlink_to(objects)
    except OSError as error:
        raise SignoffError("The sandbox could not follow its project", str(error), f"Check {home}.") from error
