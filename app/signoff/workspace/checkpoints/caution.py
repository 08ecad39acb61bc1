"""Finds the rows of an undo that may not be ticked from the start, or at all."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from signoff.core.review import ChangedFile, Group
from signoff.core.tools import ChangeKind
from signoff.workspace import disk
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.steps import Step
from signoff.workspace.writing.swaps import obstacle


def with_cautions(
    journal: Journal, entries: Sequence[int], steps: Sequence[Step], files: Iterable[ChangedFile]
) -> list[ChangedFile]:
    """Each diff must lead from the file as it is."""
    rows = _with_obstacles(journal.directory, list(files))
    stranded = _stranded(steps, rows)
    gone = set(_gone(journal, entries, steps))
    if lost := [*sorted(gone), *sorted(stranded - gone)]:
        more = f" and {len(lost) - 1:,} more" if len(lost) > 1 else ""
        why = f"may be all that is left of {lost[0]}{more}"
        # An edit's text comes from the agent, unless the edit is a rename.
        blobs = {step.before.blob for step in steps if step.before and step.path in stranded}
        renamed = {step.path for step in steps if step.after and step.after.blob in blobs}
        for index, row in enumerate(rows):
            is_renamed = row.group is Group.EDIT and row.diff.path in renamed
            if _takes_content(row) and (row.group is Group.COMMAND or is_renamed or (row.group is Group.HELD and gone)):
                rows[index] = _held(row, why)
        rows = _with_obstacles(journal.directory, rows)
    return sorted(rows, key=lambda row: row.group)


def _gone(journal: Journal, entries: Sequence[int], steps: Sequence[Step]) -> Iterator[str]:
    """The files that were never saved, and are no longer there."""
    root, unsaved = journal.directory, journal.unsaved(entries)
    saved = {path for path, step in {step.path: step for step in reversed(steps)}.items() if step.before}
    yield from (name for name in unsaved.lost(root) if name not in saved or name in unsaved.skipped)
    yield from (step.path for step in steps if step.unsaved and not disk.status_of(root / step.path))


def _stranded(steps: Sequence[Step], rows: Sequence[ChangedFile]) -> set[str]:
    """The files that this undo leaves as they are, although what they held may have gone into others."""
    left = {row.diff.path for row in rows if row.ours and (row.problem or row.group is Group.HELD)}
    arrivals = {step.path for step in steps if step.has_arrived and step.origin.is_ours}
    holders: dict[str, set[str]] = {}
    for step in steps:
        if step.after:
            holders.setdefault(step.after.blob, set()).add(step.path)
    return {
        step.path
        for step in steps
        if step.before and step.origin.is_ours
        if step.path in arrivals
        or (step.path in left and (not step.after or holders.get(step.before.blob, set()) - {step.path}))
    }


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
    return replace(row, group=Group.HELD, label="; ".join(filter(None, (why, row.label))))
