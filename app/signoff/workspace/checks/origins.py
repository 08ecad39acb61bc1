"""Which of a copy's changes came from `setup` or from a check, so that none passes for the agent's work. Blocking."""

from collections.abc import Collection, Sequence
from enum import StrEnum

from signoff.core.value import replace
from signoff.workspace.checks.artefacts import is_well_known
from signoff.workspace.checks.notes import read_notes, write_notes
from signoff.workspace.checks.trees import Change, changes_in_store
from signoff.workspace.copies.record import write_record
from signoff.workspace.copies.store import CopyStore

_FILE = "origins.json"


class Origin(StrEnum):
    """Each is worded as the flag of a file in the apply."""

    SETUP = "changed by setup"
    CHECK = "written by the check"
    DURING_CHECK = "appeared while the check ran"
    AFTER_AGENT = "written in a turn, and again by each check"
    CACHE = "a tool's cache or report"

    @property
    def may_be_work(self) -> bool:
        return self in (Origin.DURING_CHECK, Origin.AFTER_AGENT)


def note_setup(store: CopyStore, before: str, changes: Sequence[Change]) -> None:
    """A file that had unapplied work before `setup` came to it is still the agent's."""
    agents = _agents_files(store, before)
    _note(store, {change: Origin.SETUP for change in changes if change.path not in agents})


def note_check(store: CopyStore, before: str, changes: Sequence[Change], own: Collection[str]) -> None:
    agents = _agents_files(store, before)
    by_check = {
        change: Origin.AFTER_AGENT if change.path in agents else Origin.CHECK
        for change in changes
        if change.path in own
    }
    _note(store, {change: Origin.DURING_CHECK for change in changes if not change.was} | by_check)


def origins(store: CopyStore, base: str, tree: str) -> dict[str, Origin]:
    """The changed files that are still as a command left them. One that was edited since is the agent's."""
    notes, found = read_notes(store.home / _FILE), {}
    for change in changes_in_store(store.git, base, tree):
        name, _, blob = notes.get(change.path, "").partition(" ")
        if name in Origin.__members__ and blob == change.now:
            found[change.path] = Origin[name]
        elif not change.was and is_well_known(change.path):
            found[change.path] = Origin.CACHE
    return found


def snapshot_work(store: CopyStore) -> None:
    with store.held():
        store.snapshot_copy()
        pass_over_artefacts(store)


def pass_over_artefacts(store: CopyStore) -> None:
    """If the last snapshot's only changes are artefacts or setup's, the copy has no unapplied work."""
    with store.held():
        record = store.record
        if record.has_unapplied:
            found = origins(store, record.base, record.latest)
            if all(path in found and not found[path].may_be_work for path in store.changed_paths()):
                write_record(store.home, replace(record, after_setup=record.latest))


def _agents_files(store: CopyStore, tree: str) -> set[str]:
    marked = {path for path, origin in origins(store, store.base(), tree).items() if origin is not Origin.AFTER_AGENT}
    return {change.path for change in changes_in_store(store.git, store.base(), tree)} - marked


def _note(store: CopyStore, found: dict[Change, Origin]) -> None:
    if found:
        notes = {change.path: f"{origin.name} {change.now}" for change, origin in found.items()}
        write_notes(store.home / _FILE, read_notes(store.home / _FILE) | notes)
