"""Undo, redo and the reverts of a review. What a write replaces is in the ledger before the write is made."""

import errno
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.review import UndoPlan, UndoResult
from signoff.core.text import count, one_line
from signoff.workspace import disk
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.ledger import Entry, Kind
from signoff.workspace.checkpoints.rewinding import Rewind, current_content, described, rewind, selections
from signoff.workspace.checkpoints.steps import Origin, Step

_NAMES_FOR_AGENT = 100
_PROMPT_FOR_AGENT = 200
READ_AGAIN = "Read a file again before you edit it."


def _latest(journal: Journal, is_redo: bool) -> Entry | None:
    entries = journal.entries(Kind.UNDO if is_redo else Kind.TURN)
    return next((entry for entry in reversed(entries) if not entry.is_undone), None)


def plan(journal: Journal, is_redo: bool) -> UndoPlan:
    if (entry := _latest(journal, is_redo)) is None:
        if is_redo:
            raise SignoffError("Nothing to redo", "Nothing was undone or reverted in this session.")
        raise SignoffError("Nothing to undo", "No turn of this session that changed a file is left.")
    rewinds = (rewind(journal, selection) for selection in selections(journal.steps([entry.id])))
    return UndoPlan(entry.id, entry.prompt, described(rewinds, lambda one: (one.current, one.result)), is_redo)


def apply(journal: Journal, previewed: UndoPlan, ticked: frozenset[str]) -> UndoResult:
    entry = _latest(journal, previewed.is_redo)
    again = f"Run /{'redo' if previewed.is_redo else 'undo'} again for a new preview."
    if entry is None or entry.id != previewed.entry:
        raise SignoffError("Nothing was changed", "The preview is out of date.", again)
    # Of a file's two rows, the later includes the earlier.
    chosen = {file.diff.path: file for file in previewed.files if file.key in ticked and not file.problem}
    by_key = {selection.key: selection for selection in selections(journal.steps([entry.id]))}
    steps = []
    for path, file in chosen.items():
        one = rewind(journal, by_key[file.key]) if file.key in by_key else None
        if one is None or one.problem or one.seen != file.seen:
            raise SignoffError("Nothing was changed", f"{path} changed after the preview.", again)
        steps.append(saved_step(journal, one))
    with journal.ledger.transaction():
        if not previewed.is_redo:
            journal.ledger.add_steps(journal.add_entry(Kind.UNDO, entry.prompt, entry.id), steps)
        journal.ledger.mark_undone(entry.id)
    problems = {
        file.diff.path: file.problem
        for file in previewed.files
        if file.problem and file.diff.path not in chosen and (file.ours or file.key in ticked)
    }
    problems |= write_all(journal, steps)
    return _result(previewed, [step for step in steps if step.path not in problems], problems)


def saved_step(journal: Journal, one: Rewind) -> Step:
    before, after = journal.store.save(one.current), journal.store.save(one.result)
    return Step(one.selection.path, before, after, origin=Origin.EDIT)


def write_all(journal: Journal, steps: Sequence[Step]) -> dict[str, str]:
    """Returns the files that could not be written, and why. Deletions go first: they may make room."""
    failures = {}
    activity = journal.announce([step.path for step in steps])
    for step in sorted(steps, key=lambda step: step.after is not None):
        try:
            _write(journal, step)
        except (OSError, disk.Unreadable) as error:
            failures[step.path] = f"could not be written: {disk.cause_of(error)}"
    journal.ledger.close_activity(activity)
    return failures


def _write(journal: Journal, step: Step) -> None:
    path, content = journal.directory / step.path, journal.store.load(step.after)
    if disk.followed(path.parent) != path.parent:
        raise OSError(errno.ELOOP, "a folder on its path is now a link")
    if current_content(journal.directory, step.path) != journal.store.load(step.before):
        raise OSError(errno.EBUSY, "it changed just now")
    if content is None:
        path.unlink()
        disk.remove_empty_folders(path.parent, journal.directory)
    else:
        _clear_empty_folder(path)
        disk.write(path, content.data, content.mode)


def _clear_empty_folder(path: Path) -> None:
    if not path.is_symlink():
        for folder, _, _ in os.walk(path, topdown=False):
            with suppress(OSError):  # it holds files, which the write will report
                os.rmdir(folder)


def _result(done: UndoPlan, written: Sequence[Step], problems: dict[str, str]) -> UndoResult:
    verb = "Redone" if done.is_redo else "Undone"
    summary = f"{verb}: {count(len(written), 'file')} changed" if written else "No file was changed"
    if problems:
        summary += f"; {count(len(problems), 'file')} left untouched"
    if not done.is_redo:
        summary += ". /redo takes this back" if written else ". The next /undo goes to the turn before"
    conflicts = tuple(f"{path}: {why}" for path, why in problems.items())
    if not written:
        return UndoResult(summary + ".", conflicts=conflicts)
    turn = f'your turn for the prompt "{one_line(done.prompt)[:_PROMPT_FOR_AGENT]}"'
    if done.is_redo:
        told = f"The user restored the changes {f'of {turn} ' if done.prompt else ''}that they had taken back."
    else:
        told = f"The user undid {turn}."
    told += f" Files changed by this: {_names(map(_outcome, written))}."
    if kept := {file.diff.path for file in done.files if file.ours} - {step.path for step in written}:
        told += f" Left as they were: {_names(sorted(kept))}."
    return UndoResult(summary + ".", f"{told} {READ_AGAIN}", "" if done.is_redo else done.prompt, conflicts)


def _outcome(step: Step) -> str:
    return step.path + (" (deleted)" if step.after is None else " (exists again)" if step.before is None else "")


def _names(names: Iterable[str]) -> str:
    listed = [one_line(name) for name in names]
    more = f" and {len(listed) - _NAMES_FOR_AGENT:,} more" if len(listed) > _NAMES_FOR_AGENT else ""
    return ", ".join(listed[:_NAMES_FOR_AGENT]) + more
