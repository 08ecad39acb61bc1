"""Makes a session's private copy, and makes it again for a session that is resumed. The work is done in threads."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from signoff.agents.adapters import import_adapter
from signoff.core.events import Level
from signoff.core.failure import Failure, SignoffError
from signoff.core.text import listed
from signoff.core.transcript import Notice
from signoff.core.value import replace
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.session.services import Services
from signoff.store.records import SessionRecord
from signoff.workspace.copies.bringing_later import bring_later
from signoff.workspace.copies.making import Made, Wanted, make_copy
from signoff.workspace.copies.record import has_vanished, record_of
from signoff.workspace.copies.restoring import restore
from signoff.workspace.copies.store import CopyStore

T = TypeVar("T")
Progress = Callable[[str], None] | None


async def with_store(services: Services, record: SessionRecord, work: Callable[[CopyStore], T]) -> T:
    """`work` runs in a thread, while the store is held."""

    def run(processes: ProcessGroup) -> T:
        folders = Path(record.project), Path(record.directory)
        store = CopyStore.open(processes, services.data, record.id, *folders, services.agent_environment)
        with store.held():
            return work(store)

    return await in_thread(run)


async def make(
    services: Services, record: SessionRecord, from_ref: str | None, on_progress: Progress
) -> tuple[SessionRecord, list[Notice]]:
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
        made, _ = await asyncio.gather(in_thread(work), asyncio.to_thread(import_adapter, services.agent(record.agent)))
    except SignoffError as error:
        raise SignoffError(what, error.failure.why or error.failure.what, error.failure.remedy) from error
    except OSError as error:
        raise SignoffError(what, str(error), f"Check that {services.data} can be written.") from error
    record = replace(record, directory=str(made.directory), origin=record.directory, branch=made.branch)
    return record, list(map(_warning, made.lacks))


async def make_again(services: Services, record: SessionRecord, on_progress: Progress) -> list[Notice]:
    """If it was removed, and else it gets what `copy` has named since. After a failure the session can be read."""
    copy = record_of(services.data, Path(record.directory))
    if not (copy and copy.base and Path(record.project).is_dir()):
        return []
    if on_progress and not Path(record.directory).is_dir():
        on_progress("Making the private copy again")
    settings = services.project_settings(Path(record.project))

    def work(store: CopyStore) -> list[Notice]:
        lacks: list[Failure] = []
        if not store.is_removed:
            came = bring_later(store, settings, lacks) if settings.copy else []
            news = [Notice(Level.INFO, f"Copied in, as `copy` now says: {listed(sorted(came), 10)}")] if came else []
            return [*news, *map(_warning, lacks)]
        missing = missing_copy(services, record)
        lacks = [*filter(None, [missing]), *restore(store, settings)]
        detail = "It has the work that was not applied." if store.record.has_unapplied else ""
        return [
            Notice(Level.INFO, "The private copy was made again, as it was last seen", detail),
            *map(_warning, lacks),
        ]

    try:
        return await with_store(services, record, work)
    except SignoffError as error:
        what = "be brought up to date" if Path(record.directory).is_dir() else "be made again"
        return [Notice(Level.ERROR, f"The private copy could not {what}", str(error))]


def missing_copy(services: Services, record: SessionRecord) -> Failure | None:
    """Ask before the session is resumed, which makes the copy again."""
    if not has_vanished(services.data, Path(record.directory)):
        return None
    why = f"{record.directory} was deleted outside signoff. Any change since signoff last read it is lost."
    return Failure("The private copy's folder was missing", why)


def _warning(lack: Failure) -> Notice:
    return Notice(Level.WARNING, lack.what, lack.why, lack.remedy)
