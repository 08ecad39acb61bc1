"""Undo and redo."""

from collections.abc import Callable, Iterable, Sequence, Set

from signoff.core.failure import SignoffError
from signoff.core.review import Group, TurnRef, UndoPlan, UndoResult
from signoff.core.text import count, listed, one_line
from signoff.core.value import replace
from signoff.workspace.checkpoints.caution import with_cautions
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.ledger import Entry, Kind
from signoff.workspace.checkpoints.rewinding import ChosenSteps, Rewind, described, rewind, selections
from signoff.workspace.checkpoints.steps import Origin, Step
from signoff.workspace.disk import Content
from signoff.workspace.writing.transaction import Change

_NAMES_FOR_AGENT = 100
_PROMPT_FOR_AGENT = 200
_CONFLICTS_SHOWN = 10
READ_AGAIN = "Read a file again before you edit it."


def latest(journal: Journal, is_redo: bool) -> Entry | None:
    entries = journal.entries(Kind.UNDO if is_redo else Kind.TURN)
    return next((entry for entry in reversed(entries) if not entry.is_undone), None)


def plan(journal: Journal, is_redo: bool) -> UndoPlan:
    if (entry := latest(journal, is_redo)) is None:
        if is_redo:
            raise SignoffError("Nothing to redo", "No undo or revert of this session is left to take back.")
        raise SignoffError("Nothing to undo", "No turn of this session that changed a file is left.")
    return replace(preview(journal, [entry.id], entry.prompt), is_redo=is_redo, is_of_rewind=bool(entry.rewind_id))


def preview(journal: Journal, entries: Sequence[int], prompt: str) -> UndoPlan:
    steps = journal.steps(entries)
    # A file in conflict has no row if it ends as it began, though what it held in between may have moved to another.
    in_conflict: set[str] = set()

    def rewound(selection: ChosenSteps) -> Rewind:
        one = rewind(journal, selection)
        if one.is_conflict and selection.group <= Group.HELD:
            in_conflict.add(selection.path)
        return one

    files = described(map(rewound, selections(steps)), lambda one: (one.current, one.result))
    return UndoPlan(max(entries, default=0), prompt, tuple(with_cautions(journal, entries, steps, files, in_conflict)))


def apply(journal: Journal, previewed: UndoPlan, ticked: frozenset[str]) -> UndoResult:
    entry = latest(journal, previewed.is_redo)
    verb = "redo" if previewed.is_redo else "undo"
    again = f"Run /{verb} again for a new preview."
    if entry is None or entry.id != previewed.entry:
        raise SignoffError("Nothing was changed", "The preview is out of date.", again)
    turns = [entry]
    if previewed.is_redo and not entry.prompt:
        turns = turns_that_changed(journal, {file.diff.path for file in previewed.files})
    elif previewed.is_redo:
        undone = journal.ledger.undone_by(entry.id)
        turns = [turn for turn in journal.entries(Kind.TURN) if turn.id in undone] or turns  # they may have expired

    def record(steps: Sequence[Step]) -> None:
        if not previewed.is_redo:
            journal.ledger.add_steps(journal.add_entry(Kind.UNDO, entry.prompt, entry.id), steps)
        journal.ledger.mark_undone(entry.id)

    return result(previewed, ticked, write(journal, verb, previewed, [entry.id], ticked, record, again), turns)


def write(
    journal: Journal,
    title: str,
    previewed: UndoPlan,
    entries: Sequence[int],
    ticked: frozenset[str],
    record: Callable[[Sequence[Step]], None],
    again: str,
) -> list[Step]:
    """Changes the ticked files as the preview of these entries showed, and returns the steps that a redo takes back."""
    # Of a file's two rows, the later includes the earlier.
    chosen = {file.diff.path: file for file in previewed.files if file.key in ticked and not file.problem}
    by_key = {selection.key: selection for selection in selections(journal.steps(entries))}
    steps, changes = [], []
    for path, file in chosen.items():
        one = rewind(journal, by_key[file.key]) if file.key in by_key else None
        if one is None or one.problem or one.seen != file.seen:
            raise SignoffError("Nothing was changed", f"{path} changed after the preview.", again)
        step, change = saved_change(journal, one)
        steps.append(step)
        changes.append(change)
    journal.write(title, changes, lambda: record(steps))
    return steps


def turns_that_changed(journal: Journal, paths: Set[str]) -> list[Entry]:
    turns = journal.entries(Kind.TURN)
    return [turn for turn in turns if any(step.path in paths for step in journal.ledger.steps([turn.id]))]


def references(turns: Iterable[Entry]) -> tuple[TurnRef, ...]:
    return tuple(TurnRef(turn.turn_id or "", turn.prompt) for turn in turns)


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


def result(
    done: UndoPlan, ticked: frozenset[str], written: Sequence[Step], turns: Sequence[Entry], *, is_rewind: bool = False
) -> UndoResult:
    paths = {step.path for step in written}
    problems = {
        file.diff.path: file.problem or file.label
        for file in done.files
        if file.diff.path not in paths
        and (file.group is Group.HELD or (file.problem and (file.ours or file.key in ticked)))
    }
    outcome = f"{count(len(written), 'file')} changed" if written else "No file was changed"
    if problems:
        outcome += f"; {count(len(problems), 'file')} left untouched"
    summary = f"{'Redone' if done.is_redo else 'Undone'}: {outcome}" if written else outcome
    if done.is_of_rewind:
        summary += ". The conversation has gone on since that rewind, and stays as it is"
    elif not done.is_redo:
        skipped = not (written or is_rewind)
        summary += (
            ". The next /undo goes to the turn before; /redo comes back" if skipped else ". /redo takes this back"
        )
    conflicts = tuple(f"{path}: {why}" for path, why in problems.items())
    if len(conflicts) > _CONFLICTS_SHOWN:
        conflicts = (*conflicts[: _CONFLICTS_SHOWN - 1], f"and {len(conflicts) - _CONFLICTS_SHOWN + 1:,} more")
    if not written:
        return UndoResult(summary + ".", conflicts=conflicts, outcome=outcome)
    # Of several turns, the news names one that changed a file: the prompt of a rewind may since have been abandoned.
    prompt = turns[0].prompt if turns and done.prompt else ""
    turn = f'your turn for the prompt "{one_line(prompt)[:_PROMPT_FOR_AGENT]}"'
    turn += " and every later turn" * (len(turns) > 1)
    if done.is_redo:
        told = f"The user restored the changes {f'of {turn} ' if prompt else ''}that they had taken back."
    else:
        told = f"The user undid {turn}."
    told += f" Files changed by this: {_names(map(_outcome, written))}."
    if kept := {file.diff.path for file in done.files if file.ours} - paths:
        told += f" Left as they were: {_names(sorted(kept))}."
    editor = "" if done.is_redo else done.prompt
    return UndoResult(summary + ".", f"{told} {READ_AGAIN}", editor, conflicts, outcome, references(turns))


def _outcome(step: Step) -> str:
    return step.path + (" (deleted)" if step.after is None else " (exists again)" if step.before is None else "")


def _names(names: Iterable[str]) -> str:
    return listed(list(names), _NAMES_FOR_AGENT)
