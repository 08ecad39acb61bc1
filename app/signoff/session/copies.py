"""A session's private copy, from its making to its deletion. The work is done in threads."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from signoff.core.failure import Failure, SignoffError
from signoff.core.value import replace
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.session.services import Services
from signoff.store.records import SessionRecord
from signoff.workspace.copies.making import Made, Wanted, make_copy

Progress = Callable[[str], None] | None


async def make(
    services: Services, record: SessionRecord, from_ref: str | None, on_progress: Progress
) -> tuple[SessionRecord, tuple[Failure, ...]]:
    """Returns the record of a session that works in the copy, and what the copy lacks."""
    project, loop = Path(record.directory), asyncio.get_running_loop()
    settings = services.project_settings(project)
    wanted = Wanted(record.id, project, record.sandboxed, from_ref, settings.copy, settings.copy_folder)

    def work(processes: ProcessGroup) -> Made:
        def report(text: str) -> None:
            if on_progress and not processes.is_cancelled:
                loop.call_soon_threadsafe(on_progress, text)

        return make_copy(processes, services.data, services.agent_environment, wanted, report)

    what = "Could not make the sandbox's copy" if record.sandboxed else "Could not create a worktree"
    try:
        made = await in_thread(work)
    except SignoffError as error:
        raise SignoffError(what, error.failure.why or error.failure.what, error.failure.remedy) from error
    except OSError as error:
        raise SignoffError(what, str(error), f"Check that {services.data} can be written.") from error
    return replace(record, directory=str(made.directory), origin=record.directory, branch=made.branch), made.lacks
