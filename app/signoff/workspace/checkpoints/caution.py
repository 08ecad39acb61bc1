"""Finds the rows of an undo that may not be ticked from the start, or at all."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from signoff.core.review import ChangedFile, Group
from signoff.core.tools import ChangeKind
from signoff.workspace import disk
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.steps import Step
from signoff.workspace.writing.swaps import obstacle


def with_cautions(
    journal: Journal, entry: int, steps: Sequence[Step], files: Iterable[ChangedFile]
) -> list[ChangedFile]:
    rows = list(files)
    if any(row.group is Group.COMMAND for row in rows) and (lost := sorted(set(_lost(journal, entry, steps, rows)))):
        more = f" and {len(lost) - 1:,} more" if len(lost) > 1 else ""
        why = f"may be all that is left of {lost[0]}{more}"
        rows = [_held(row, why) if row.group is Group.COMMAND and _takes_content(row) else row for row in rows]
    removable = {journal.directory / row.diff.path for row in rows if _removes(row)}
    removed = {journal.directory / row.diff.path for row in rows if _removes(row) and row.group.is_ticked}
    for index, row in enumerate(rows):
        if row.diff.kind is ChangeKind.CREATE and not row.problem:
            path = journal.directory / row.diff.path
            if why := obstacle(path, removable):
                rows[index] = replace(row, problem=why)
            elif row.group.is_ticked and (why := obstacle(path, removed)):
                rows[index] = _held(row, why)
    return sorted(rows, key=lambda row: row.group)


def _lost(journal: Journal, entry: int, steps: Sequence[Step], rows: Sequence[ChangedFile]) -> Iterator[str]:
    """The files that are gone, and that this undo cannot bring back."""
    root, unsaved = journal.directory, journal.unsaved(entry)
    first = {step.path: step for step in reversed(steps)}
    saved = {path for path, step in first.items() if step.before}
    yield from (name for name in unsaved.lost(root) if name not in saved or name in unsaved.skipped)
    yield from (step.path for step in steps if step.unsaved and not disk.status_of(root / step.path))
    # What a file in conflict held may have been moved to another.
    deleted = {step.path for step in steps if step.before and not step.after}
    arrived = {step.after.blob for step in steps if step.after and step.after != first[step.path].before}
    for row in rows:
        before = first[row.diff.path].before
        if row.problem and before and (row.diff.path in deleted or before.blob in arrived):
            yield row.diff.path


def _takes_content(row: ChangedFile) -> bool:
    return not row.problem and row.diff.kind is not ChangeKind.CREATE


def _removes(row: ChangedFile) -> bool:
    return not row.problem and row.diff.kind is ChangeKind.DELETE


def _held(row: ChangedFile, why: str) -> ChangedFile:
    return replace(row, group=Group.HELD, label="; ".join(filter(None, (why, row.label))))
