"""Undo and redo."""

from collections.abc import Iterable, Sequence

from signoff.core.failure import SignoffError
from signoff.core.review import Group, UndoPlan, UndoResult
from signoff.core.text import count, one_line
from signoff.workspace.checkpoints.caution import with_cautions
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.ledger import Entry, Kind
from signoff.workspace.checkpoints.rewinding import Rewind, described, rewind, selections
from signoff.workspace.checkpoints.steps import Origin, Step
from signoff.workspace.disk import Content
from signoff.workspace.writing.transaction import Change

_NAMES_FOR_AGENT = 100
_PROMPT_FOR_AGENT = 200
_CONFLICTS_SHOWN = 10
READ_AGAIN = "Read a file again before you edit it."


def _latest(journal: Journal, is_redo: bool) -> Entry | None:
    entries = journal.entries(Kind.UNDO if is_redo else Kind.TURN)
    return next((entry for entry in reversed(entries) if not entry.is_undone), None)


def plan(journal: Journal, is_redo: bool) -> UndoPlan:
    if (entry := _latest(journal, is_redo)) is None:
        if is_redo:
            raise SignoffError("Nothing to redo", "Nothing was undone or reverted in this session.")
        raise SignoffError("Nothing to undo", "No turn of this session that changed a file is left.")
    steps = journal.steps([entry.id])
    rewinds = (rewind(journal, selection) for selection in selections(steps))
    files = described(rewinds, lambda one: (one.current, one.result))
    return UndoPlan(entry.id, entry.prompt, tuple(with_cautions(journal, [entry.id], steps, files)), is_redo)


def apply(journal: Journal, previewed: UndoPlan, ticked: frozenset[str]) -> UndoResult:
    entry = _latest(journal, previewed.is_redo)
    again = f"Run /{'redo' if previewed.is_redo else 'undo'} again for a new preview."
    if entry is None or entry.id != previewed.entry:
        raise SignoffError("Nothing was changed", "The preview is out of date.", again)
    # Of a file's two rows, the later includes the earlier.
    chosen = {file.diff.path: file for file in previewed.files if file.key in ticked and not file.problem}
    by_key = {selection.key: selection for selection in selections(journal.steps([entry.id]))}
    steps, changes = [], []
    for path, file in chosen.items():
        one = rewind(journal, by_key[file.key]) if file.key in by_key else None
        if one is None or one.problem or one.seen != file.seen:
            raise SignoffError("Nothing was changed", f"{path} changed after the preview.", again)
        step, change = saved_change(journal, one)
        steps.append(step)
        changes.append(change)

    def record() -> None:
        if not previewed.is_redo:
            journal.ledger.add_steps(journal.add_entry(Kind.UNDO, entry.prompt, entry.id), steps)
        journal.ledger.mark_undone(entry.id)

    journal.write("redo" if previewed.is_redo else "undo", changes, record)
    problems = {
        file.diff.path: file.problem or file.label
        for file in previewed.files
        if file.diff.path not in chosen
        and (file.group is Group.HELD or (file.problem and (file.ours or file.key in ticked)))
    }
    return _result(previewed, steps, problems)


def saved_change(journal: Journal, one: Rewind) -> tuple[Step, Change]:
    """The step that a redo takes back, and the change to the file."""
    name, before, after = one.selection.path, journal.store.save(one.current), journal.store.save(one.result)

    def content() -> Content:
        loaded = journal.store.load(after)
        assert loaded
        return loaded

    keeps_links = not one.selection.is_relinked
    change = Change(journal.directory / name, one.seen, content if after else None, keeps_links=keeps_links)
    return Step(name, before, after, origin=Origin.EDIT), change


def _result(done: UndoPlan, written: Sequence[Step], problems: dict[str, str]) -> UndoResult:
    verb = "Redone" if done.is_redo else "Undone"
    summary = f"{verb}: {count(len(written), 'file')} changed" if written else "No file was changed"
    if problems:
        summary += f"; {count(len(problems), 'file')} left untouched"
    if not done.is_redo:
        summary += (
            ". /redo takes this back" if written else ". The next /undo goes to the turn before; /redo comes back"
        )
    conflicts = tuple(f"{path}: {why}" for path, why in problems.items())
    if len(conflicts) > _CONFLICTS_SHOWN:
        conflicts = (*conflicts[: _CONFLICTS_SHOWN - 1], f"and {len(conflicts) - _CONFLICTS_SHOWN + 1:,} more")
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
