"""Finds the rows of an undo that may not be ticked from the start, or at all."""

from collections.abc import Iterable, Sequence, Set
from pathlib import Path

from signoff.core.review import ChangedFile, Group
from signoff.core.tools import ChangeKind
from signoff.core.value import replace
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.last_copies import LastCopies
from signoff.workspace.checkpoints.steps import Step
from signoff.workspace.writing.swaps import obstacle


def with_cautions(
    journal: Journal,
    entries: Sequence[int],
    steps: Sequence[Step],
    files: Iterable[ChangedFile],
    in_conflict: Set[str] = frozenset(),
) -> list[ChangedFile]:
    """Each diff must lead from the file as it is. `in_conflict` may name files that have no row."""
    rows = _with_obstacles(journal.directory, list(files))
    last_copies = LastCopies(journal.directory, steps, journal.unsaved(entries))
    left = _left_alone(rows) | in_conflict
    # A file that is held does not get its old content back, so whatever took that content is held next.
    while holders := last_copies.find(left):
        for index, row in enumerate(rows):
            if row.group.is_ticked and _takes_content(row) and (lost := holders.get(row.diff.path)):
                rows[index] = _held(row, f"may be all that is left of {lost}")
        rows = _with_obstacles(journal.directory, rows)
        earlier, left = left, _left_alone(rows) | in_conflict
        if left == earlier:
            break
    return sorted(rows, key=lambda row: row.group)


def _left_alone(rows: Iterable[ChangedFile]) -> set[str]:
    return {row.diff.path for row in rows if row.ours and (row.problem or row.group is Group.HELD)}


def _with_obstacles(root: Path, rows: list[ChangedFile]) -> list[ChangedFile]:
    removable = {root / row.diff.path for row in rows if _removes(row)}
    removed = {root / row.diff.path for row in rows if _removes(row) and row.group.is_ticked}

    def checked(row: ChangedFile) -> ChangedFile:
        if row.problem or row.diff.kind is not ChangeKind.CREATE:
            return row
        if why := obstacle(root / row.diff.path, removable):
            return replace(row, problem=why)
        return _held(row, why) if row.group.is_ticked and (why := obstacle(root / row.diff.path, removed)) else row

    return [checked(row) for row in rows]


def _takes_content(row: ChangedFile) -> bool:
    return not row.problem and row.diff.kind is not ChangeKind.CREATE


def _removes(row: ChangedFile) -> bool:
    return not row.problem and row.diff.kind is ChangeKind.DELETE


def _held(row: ChangedFile, why: str) -> ChangedFile:
    return replace(row, group=Group.HELD, label="; ".join(filter(None, (row.label, why))))
