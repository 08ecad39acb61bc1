"""Keeps the checkpoints of all projects under their caps."""

import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from signoff.core.failure import FailureKind, SignoffError
from signoff.processes.process_group import ProcessGroup
from signoff.workspace import disk
from signoff.workspace.checkpoints.ledger import Ledger, is_alive
from signoff.workspace.checkpoints.objects import ObjectStore
from signoff.workspace.writing import archive

TURNS_KEPT = 100
SIZE_CAP = 2000 * disk.MEGABYTE
_INTERVAL_SECONDS = 3600
_UNTIDY = "untidy"


def is_due(home: Path) -> bool:
    status = disk.status_of(home / "pruned")
    return status is None or abs(time.time() - status.st_mtime) > _INTERVAL_SECONDS


def prune(home: Path, processes: ProcessGroup) -> None:
    """A store that is busy is left for the next time."""
    with closing(Ledger(home)) as ledger:
        (home / "pruned").touch()
        oldest = time.time() - archive.DAYS_KEPT * 86400
        archive.expire(home.parent)
        _mark_untidy(home, ledger.expire(oldest, TURNS_KEPT))
        stores = sorted(_stores(home, processes), key=ObjectStore.last_used)

        def tidy(store: ObjectStore) -> None:
            if not _in_use(home, store) and store.last_used() < oldest and not ledger.has_undos(store.name):
                _remove(store, ledger)
            elif (store.folder / _UNTIDY).exists():
                _collect(store, ledger)

        def give_up(store: ObjectStore) -> None:
            if _in_use(home, store):
                if ledger.remove_older_half(store.name):
                    _collect(store, ledger)
            elif ledger.has_undos(store.name):
                ledger.remove_turns(store.name)
                remove_files_of("seed", store)
                _collect(store, ledger)
            else:
                _remove(store, ledger)

        for store in stores:
            _unless_busy(store, tidy)
        sizes = {store: store.size() for store in stores}
        # First what costs nobody an undo; then whole projects, the least recently used first.
        for shrink in (lambda store: _collect(store, ledger), give_up):
            for store in stores:
                if sum(sizes.values()) > SIZE_CAP:
                    _unless_busy(store, shrink)
                    sizes[store] = store.size()


def forget_session(home: Path, session: str, processes: ProcessGroup) -> None:
    archive.forget(home.parent, session)
    if not home.exists():
        return
    with closing(Ledger(home)) as ledger:
        names = ledger.remove_session(session)
        _mark_untidy(home, names)
        for name in names:
            _unless_busy(ObjectStore(home, name, processes), lambda store: _collect(store, ledger))


def _stores(home: Path, processes: ProcessGroup) -> list[ObjectStore]:
    return [ObjectStore(home, folder.name, processes) for folder in home.glob("stores/*") if folder.is_dir()]


def _mark_untidy(home: Path, names: Iterable[str]) -> None:
    for name in names:
        if (folder := home / "stores" / name).is_dir():
            (folder / _UNTIDY).touch()


def _unless_busy(store: ObjectStore, work: Callable[[ObjectStore], None]) -> None:
    try:
        with store.held(seconds=0):
            if store.folder.exists():
                work(store)
    except SignoffError as error:
        if error.failure.kind is not FailureKind.TIMEOUT:
            raise


def _in_use(home: Path, store: ObjectStore) -> bool:
    """Also clears away what killed sessions left."""
    owners = {path.stem for path in store.folder.glob("*.ignore")}
    dead = {owner for owner in owners if not is_alive(home, owner)}
    for owner in dead:
        remove_files_of(owner, store)
    return owners != dead


def remove_files_of(owner: str, store: ObjectStore) -> None:
    for path in store.folder.glob(f"{owner}.*"):
        path.unlink(missing_ok=True)


def _collect(store: ObjectStore, ledger: Ledger) -> None:
    store.keep_only(ledger.blobs(store.name))
    (store.folder / _UNTIDY).unlink(missing_ok=True)


def _remove(store: ObjectStore, ledger: Ledger) -> None:
    ledger.remove_store(store.name)
    (store.folder / "seed.index").unlink(missing_ok=True)  # first, since it names blobs
    shutil.rmtree(store.folder)
