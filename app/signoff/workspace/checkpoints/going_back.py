"""Undoes every turn from one on, as one transaction."""

from collections.abc import Iterator, Sequence

from signoff.core.failure import SignoffError
from signoff.core.review import FileRewind, LatestUndo, Moment, TurnRef, UndoResult
from signoff.workspace.checkpoints import undoing
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.ledger import Entry, Kind
from signoff.workspace.checkpoints.steps import Origin, Step

_AGAIN = "Run /rewind again for a new preview."


def plan(journal: Journal, turns: Sequence[TurnRef], first: int) -> FileRewind:
    """`turns` are all of the session's, in order, and `first` is the index of the earliest to undo."""
    entries = journal.entries(Kind.TURN)
    placed = {entry.id: place for entry, place in _placed(journal, entries, turns) if place >= first}
    later = [entry.id for entry in entries if placed and entry.id >= min(placed) and not entry.is_undone]
    recorded = {turns[place].id or place for place in placed.values()}
    unsaved = sum(
        turn.files > 0 and (turn.id or place) not in recorded for place, turn in enumerate(turns) if place >= first
    )
    return FileRewind(undoing.preview(journal, later, turns[first].prompt), tuple(later), unsaved, _last_undo(journal))


def _placed(journal: Journal, entries: Sequence[Entry], turns: Sequence[TurnRef]) -> Iterator[tuple[Entry, int]]:
    """Each entry with the index of its turn. Those from before turns had ids are matched in order, by their prompts."""
    by_id = {turn.id: place for place, turn in reversed(list(enumerate(turns))) if turn.id}
    limit = len(turns)
    for entry in reversed(entries):
        if entry.turn_id:
            if entry.turn_id in by_id:
                yield entry, by_id[entry.turn_id]
        elif alike := [place for place in range(limit) if not turns[place].id and turns[place].prompt == entry.prompt]:
            was_counted = any(step.origin not in (Origin.OTHER, Origin.LATER) for step in journal.steps([entry.id]))
            limit = max((place for place in alike if bool(turns[place].files) == was_counted), default=alike[-1])
            yield entry, limit


def apply(journal: Journal, previewed: FileRewind, ticked: frozenset[str], rewind_id: str | None) -> UndoResult:
    """`rewind_id` names the rewind of the conversation that goes with it."""
    entries = journal.entries(Kind.TURN)
    later = [entry for entry in entries if entry.id >= previewed.entries[0] and not entry.is_undone]
    if tuple(entry.id for entry in later) != previewed.entries:
        raise SignoffError("Nothing was changed", "The preview is out of date.", _AGAIN)

    def record(steps: Sequence[Step]) -> None:
        undo = journal.add_entry(Kind.UNDO, previewed.plan.prompt)
        journal.ledger.add_steps(undo, steps)
        journal.ledger.mark_rewound(undo, previewed.entries, rewind_id)

    steps = undoing.write(journal, "rewind", previewed.plan, previewed.entries, ticked, record, _AGAIN)
    return undoing.result(previewed.plan, ticked, steps, later, is_rewind=True)


def latest_undo(journal: Journal) -> LatestUndo | None:
    """The one that a redo would take back."""
    entry = undoing.latest(journal, is_redo=True)
    return LatestUndo(entry.id, entry.rewind_id or "") if entry else None


def moment(journal: Journal) -> Moment:
    turns, undos = (
        [entry for entry in journal.entries(kind) if not entry.is_undone] for kind in (Kind.TURN, Kind.UNDO)
    )
    return Moment(tuple(turn.turn_id or str(turn.id) for turn in turns), tuple(undo.id for undo in undos))


def is_in_force(journal: Journal, rewind_id: str) -> bool:
    return any(entry.rewind_id == rewind_id and not entry.is_undone for entry in journal.entries(Kind.UNDO))


def _last_undo(journal: Journal) -> int:
    return max((entry.id for entry in journal.entries(Kind.UNDO)), default=0)
