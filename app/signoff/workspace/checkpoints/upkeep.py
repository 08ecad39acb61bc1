"""What is done to the checkpoints outside a turn: checking and healing them, and following a moved project."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from signoff.core.failure import Failure, SignoffError
from signoff.core.text import count
from signoff.processes.locks import try_lock
from signoff.processes.process_group import ProcessGroup
from signoff.processes.sqlite_errors import is_damage
from signoff.workspace.checkpoints.integrity import damaged_files
from signoff.workspace.checkpoints.ledger import Ledger
from signoff.workspace.checkpoints.objects import ObjectStore, store_name
from signoff.workspace.writing import archive, transaction

_TIMEOUT = 3


def problems(home: Path, projects: Iterable[Path], processes: ProcessGroup) -> Iterator[Failure]:
    """`projects` give the stores their names. The next turn in a damaged one checks all of it."""
    yield from transaction.unfinished(home.parent)
    if not home.exists():
        return
    if damage := _ledger_damage(home):
        yield damaged_ledger(damage)
        return
    names = {store_name(project): project for project in projects}
    with closing(Ledger(home)) as ledger:
        for name in sorted(ledger.stores() | {folder.name for folder in home.glob("stores/*/")}):
            store, project = ObjectStore(home, name, processes), names.get(name, "a project")
            try:
                with store.held(_TIMEOUT):
                    yield from _store_problems(store, ledger, f"The checkpoints of {project}")
            except SignoffError as error:
                yield Failure(f"The checkpoints of {project} were not checked", error.failure.why, error.failure.remedy)


def _store_problems(store: ObjectStore, ledger: Ledger, subject: str) -> Iterator[Failure]:
    if damaged := damaged_files(store.folder):
        store.distrust()
        why = f"{count(len(damaged), 'saved file')} in {store.folder} cannot be read, as after a power cut."
        remedy = "The next session there saves the project afresh. Earlier turns may be beyond undoing."
        yield Failure(f"{subject} are damaged", why, remedy)
    elif missing := store.missing(ledger.blobs(store.name)):
        why = f"{store.folder} lacks {count(len(missing), 'saved file')}, so some earlier turns cannot be undone."
        remedy = f"New turns can. This ends when those sessions are deleted, or after {archive.DAYS_KEPT} days."
        yield Failure(f"{subject} are incomplete", why, remedy)


def damaged_ledger(why: str) -> Failure:
    remedy = "The next turn moves it aside and starts a new one. Earlier turns cannot be undone."
    return Failure("The checkpoints' ledger is damaged", why, remedy)


def set_damaged_ledger_aside(home: Path) -> Path | None:
    """Where it is now. None if it is sound, or another session is seeing to it."""
    if not (home / "ledger.db").is_file() or (lock := try_lock(home / "ledger.lock")) is None:
        return None
    try:
        if not _ledger_damage(home):
            return None
        for suffix in ("-wal", "-shm", "-journal", ""):  # the ledger last, so that a new one meets no old journal
            path, aside = home / f"ledger.db{suffix}", home / f"damaged-ledger.db{suffix}"
            aside.unlink(missing_ok=True)
            if path.exists():
                os.rename(path, aside)
        return aside
    finally:
        lock.release()


def _ledger_damage(home: Path) -> str:
    try:
        with closing(Ledger(home)) as ledger:
            return "" if (verdict := ledger.check()) == "ok" else verdict
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            return str(error)
        raise


def follow_project(home: Path, session: str, old: Path, new: Path, processes: ProcessGroup) -> None:
    """Safe to repeat. The old store stays for the project's other sessions, until it is pruned."""
    transaction.follow_project(home.parent, old, new)
    source, target = (ObjectStore(home, store_name(each), processes) for each in (old, new))
    if source.folder.exists():
        with source.held(), target.held(), closing(Ledger(home)) as ledger:
            target.take_objects_of(source)
            ledger.move_session(session, source.name, target.name)
            ledger.move_activities(old, new)
