"""What becomes of a private copy when its session is closed, discarded or deleted, and of what a kill left behind."""

import asyncio
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.text import count, listed, one_line
from signoff.core.value import replace
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.sandbox import scratch
from signoff.sandbox.stray_files import StrayFiles
from signoff.session.copies import with_store
from signoff.session.copy_marks import is_owned
from signoff.session.services import Services
from signoff.session.values import Removing
from signoff.store.records import SessionRecord
from signoff.workspace.applying.own_files import EVENTS
from signoff.workspace.checks.origins import snapshot_work
from signoff.workspace.copies import inside, removing
from signoff.workspace.copies.record import DELETED, CopyRecord, home_of, read_record, record_of, sandbox_of
from signoff.workspace.copies.store import CopyStore
from signoff.workspace.copies.unmerged import unmerged_work

_NAMED = 5
_UNPROMPTED = "Changes in a private copy, made with no prompt"


async def close_copy(services: Services, record: SessionRecord, when: Removing) -> str | None:
    """After its session has closed. Returns what the user should know."""
    sharers = [record.id, *await _other_sessions(services, record)]

    def work(store: CopyStore) -> str:
        if when is not Removing.ALWAYS:
            snapshot_work(store)
        unmerged = unmerged_work(store)
        copy = store.record
        is_applied = not unmerged and (not copy.has_unapplied or copy.latest == copy.discarded)
        is_spare = when is Removing.IF_APPLIED and is_applied
        if not (is_spare or when is Removing.ALWAYS):
            return _what_stays(record, copy)
        if any(map(services.store.is_live, sharers)):
            return "" if is_spare else _what_stays(record, copy)
        branches = removing.remove(store)
        has_work = store.record.has_unapplied or unmerged
        kept = f" Its unapplied work is kept: signoff --resume {record.id}" if has_work else ""
        return f"Its private copy was removed.{_about_branches(branches)}{kept}"

    return (await with_store(services, record, work) or None) if _has_copy(services, record) else None


async def close_unused(services: Services, record: SessionRecord, when: Removing) -> str | None:
    """For a session that had no prompt. If the user changed the copy by hand, the session is kept after all."""
    if await _other_sessions(services, record) or not _has_copy(services, record):
        return None
    if record.sandboxed:  # after a kill, the files of its private home are yet to be kept
        await asyncio.to_thread(scratch.sweep, services.data)
    if await with_store(services, record, _is_worth_keeping):
        services.store.save_session(replace(record, title=_UNPROMPTED))
        return await close_copy(services, record, when if when is Removing.ALWAYS else Removing.NEVER)
    return _about_branches(await with_store(services, record, removing.delete)).strip() or None


async def unapplied_work(services: Services, record: SessionRecord) -> str:
    """What deleting the session would lose, in words. Empty if nothing."""
    if await _other_sessions(services, record) or not _has_copy(services, record):
        return ""
    try:
        paths, unmerged = await with_store(services, record, lambda store: (_work_in(store), unmerged_work(store)))
    except SignoffError as error:
        return f"Its private copy could not be read, and may have work that was never applied. {one_line(str(error))}"
    named = [f"  {one_line(path)}" for path in paths[:_NAMED]]
    more = [f"  and {len(paths) - _NAMED:,} more"] if len(paths) > _NAMED else []
    lines = [f"Its private copy has unapplied work in {count(len(paths), 'file')}:", *named, *more] if paths else []
    if unmerged:
        lines.append(f"Its private copy has unmerged work in {listed(unmerged, _NAMED)}.")
    return "\n".join(lines)


async def delete_copy(services: Services, record: SessionRecord) -> str | None:
    """Unless a fork still needs it. Returns what the user should know."""
    if await _other_sessions(services, record) or not _has_copy(services, record):
        return None
    return _about_branches(await with_store(services, record, removing.delete)).strip() or None


async def sweep(services: Services, homes: Sequence[Path], agent: str) -> None:
    """Finishes removals that were cut short, and clears away copies that no session owns, unless they hold work."""
    for home in homes:
        if home.suffix == DELETED:
            await in_thread(partial(inside.remove, path=home))
        elif is_owned(home, await _all_records(services)):
            await in_thread(partial(_finish, services, home, removing.remove))
        elif not services.store.is_live(home.name):
            await _clear_away(services, home, agent)


async def _clear_away(services: Services, home: Path, agent: str) -> None:
    copy = read_record(home)
    if copy is None:
        await in_thread(partial(inside.remove, path=home))
    elif (copy.base or copy.is_adopted) and not copy.is_disposable:
        working, project = (
            services.data.absolute() / copy.root / copy.subfolder,
            Path(copy.project_root, copy.subfolder),
        )
        record = SessionRecord(home.name, str(working), agent, created=time.time(), updated=time.time())
        record = replace(record, origin=str(project), branch=copy.branch or None, sandboxed=copy.is_sandbox)
        await close_unused(services, record, Removing.NEVER)
    else:
        await in_thread(partial(_finish, services, home, removing.delete))


def _finish(services: Services, home: Path, step: Callable[[CopyStore], object], processes: ProcessGroup) -> None:
    if copy := read_record(home):
        roots = Path(copy.project_root), services.data.absolute() / copy.root
        store = CopyStore(processes, services.data, *roots, services.agent_environment)
        with store.held():
            # It may have been made again since it was found.
            if copy.is_disposable or store.is_removed or not store.base():
                step(store)


async def _all_records(services: Services) -> list[SessionRecord]:
    return [hit.record for hit in await services.store.sessions(limit=sys.maxsize)]


def _has_copy(services: Services, record: SessionRecord) -> bool:
    working = Path(record.directory)
    if not record.origin:
        return False
    return bool(record_of(services.data, working) or (home_of(services.data, working) and working.is_dir()))


async def _other_sessions(services: Services, record: SessionRecord) -> list[str]:
    """Those that work in the same copy: its forks, or its original."""
    hits = await services.store.sessions(directory=record.directory)
    return [hit.record.id for hit in hits if hit.record.id != record.id]


def _is_worth_keeping(store: CopyStore) -> bool:
    """An apply can be undone only from here, and the files kept from a private home are nowhere else."""
    has_kept = (store.home / EVENTS).exists() or StrayFiles(sandbox_of(store.home)).folder.exists()
    return bool(_work_in(store, beyond_setup=True) or unmerged_work(store) or has_kept)


def _work_in(store: CopyStore, *, beyond_setup: bool = False) -> list[str]:
    snapshot_work(store)
    copy = store.record
    changed = store.changed_paths() if copy.has_unapplied else []
    passed = set(copy.left_by_setup if beyond_setup else ())
    return [*changed, *(each.path for each in store.left_out() if each.path not in passed)]


def _what_stays(record: SessionRecord, copy: CopyRecord) -> str:
    place = f"Its worktree stays at {record.directory}, on the branch {copy.branch}."
    remedy = f" To take its work: signoff apply {record.id}" if copy.has_unapplied else ""
    if copy.unmerged:
        names = listed(copy.unmerged, _NAMED)
        remedy += f"\nIt has unmerged work in {names}. To have the agent merge that: signoff --resume {record.id}"
    # A sandbox's folder is not named, since git would run the agent's config for whoever went there.
    return (place if copy.branch else "Its private copy stays.") + remedy


def _about_branches(branches: Sequence[str]) -> str:
    return f" Its commits stay on the branch {' and on '.join(branches)}." if branches else ""
