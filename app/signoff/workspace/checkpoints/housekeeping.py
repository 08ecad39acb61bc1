"""Work on the checkpoints that belongs to no open session."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from signoff.core.failure import Failure, SignoffError
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.workspace.checkpoints import pruning, upkeep
from signoff.workspace.checkpoints.trouble import explained, home_in

T = TypeVar("T")


async def _apart(data: Path, work: Callable[[Path, ProcessGroup], T]) -> T:
    def run(processes: ProcessGroup) -> T:
        with explained(home_in(data)):
            return work(home_in(data), processes)

    return await in_thread(run)


async def forget(data: Path, session_id: str) -> None:
    """Deletes a session's checkpoints. What cannot be deleted now goes when it expires."""
    with suppress(SignoffError):
        await _apart(data, lambda home, processes: pruning.forget_session(home, session_id, processes))


async def follow_project(data: Path, session_id: str, old: Path, new: Path) -> None:
    await _apart(data, lambda home, processes: upkeep.follow_project(home, session_id, old, new, processes))


async def check_checkpoints(data: Path, projects: Iterable[Path]) -> list[Failure]:
    try:
        return await _apart(data, lambda home, processes: list(upkeep.problems(home, projects, processes)))
    except SignoffError as error:
        return [error.failure]
