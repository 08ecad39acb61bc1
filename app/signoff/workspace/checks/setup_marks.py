"""How far `setup` has got in a copy and in its aside. Blocking."""

from signoff.workspace.checks.notes import read_notes, write_notes
from signoff.workspace.checks.origins import note_setup
from signoff.workspace.checks.trees import Change, changes_in_store
from signoff.workspace.copies.record import setup_marks_of
from signoff.workspace.copies.store import CopyStore

_DONE, _BEFORE, _ASIDE = "done", "before", "aside"


def is_done(store: CopyStore) -> bool:
    return bool(_marks(store).get(_DONE))


def begin(store: CopyStore) -> None:
    """After a kill the first tree stays, so that what the run before it changed is still known as setup's."""
    with store.held():
        before = _marks(store).get(_BEFORE) or store.snapshot_copy()
        store.keep("before-setup", before)
        _mark(store, {_DONE: "", _BEFORE: before})


def end(store: CopyStore, *, passed: bool) -> list[Change]:
    """Returns what it changed in files that are not ignored."""
    with store.held():
        after = store.snapshot_copy()
        before = _marks(store).get(_BEFORE) or after
        changes = changes_in_store(store.git, before, after)
        note_setup(store, before, changes)
        store.note_setup(before)
        _mark(store, {_DONE: "passed" * passed, _BEFORE: ""})
    return changes


def go_on_without(store: CopyStore) -> None:
    _mark(store, {_DONE: "skipped", _BEFORE: ""})


def is_done_aside(store: CopyStore, line: str) -> bool:
    return _marks(store).get(_ASIDE) == line


def mark_aside(store: CopyStore, line: str) -> None:
    """`line` is the setup that has run there, or empty."""
    _mark(store, {_ASIDE: line})


def _marks(store: CopyStore) -> dict[str, str]:
    return read_notes(setup_marks_of(store.home))


def _mark(store: CopyStore, marks: dict[str, str]) -> None:
    write_notes(setup_marks_of(store.home), _marks(store) | marks)
