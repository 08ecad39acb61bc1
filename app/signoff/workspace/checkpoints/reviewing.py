"""The changes of a turn or a session that are still in the files, and reverting some of them."""

from collections.abc import Sequence

from signoff.core.diffs import Hunk, split_lines
from signoff.core.failure import SignoffError
from signoff.core.review import ChangedFile, Group, Review, Scope, TurnChanges, UndoResult
from signoff.core.text import head_and_tail, one_line
from signoff.core.tools import ChangeKind
from signoff.core.value import replace
from signoff.workspace.checkpoints.caution import with_cautions
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.ledger import Kind
from signoff.workspace.checkpoints.rewinding import ChosenSteps, Rewind, described, diff_of, joined, rewind, selections
from signoff.workspace.checkpoints.steps import Origin, Step
from signoff.workspace.checkpoints.undoing import READ_AGAIN, references, saved_change, turns_that_changed
from signoff.workspace.disk import Content
from signoff.workspace.encoding import TextFile, decode

_HUNK_FOR_AGENT = 4000


def turn_changes(journal: Journal, entry: int) -> TurnChanges:
    by_path: dict[str, list[Step]] = {}
    for step in journal.steps([entry]):
        if step.origin not in (Origin.OTHER, Origin.LATER):
            by_path.setdefault(step.path, []).append(step)
    files = added = removed = 0
    for runs in map(joined, by_path.values()):
        files += bool(runs)
        for run in runs:
            diff = diff_of(run.path, journal.store.load(run.before), journal.store.load(run.after))
            added, removed = added + diff.added, removed + diff.removed
    return TurnChanges(files, added, removed)


def review(journal: Journal, whole_session: bool) -> Review:
    turns = journal.entries(Kind.TURN)
    entries = [turn.id for turn in turns] if whole_session else [turn.id for turn in turns if not turn.is_undone][-1:]
    steps = _steps_in_force(journal, entries)
    # A second row would repeat each of the agent's files that the user went on to edit.
    shown = (one for one in selections(steps) if one.group is not Group.LATER or one.key == one.path)
    rewinds = (_rewound(journal, selection) for selection in shown)
    files = described(rewinds, lambda one: (one.result, one.current))
    cautioned = with_cautions(journal, entries, steps, map(_opposite, files))
    scope = Scope.SESSION if whole_session else Scope.TURN
    return Review(scope, tuple(map(_opposite, cautioned)), tuple(entries))


def _steps_in_force(journal: Journal, entries: Sequence[int]) -> list[Step]:
    """Without those that an undo took back, whose absence would pass for someone's later change to the same lines."""
    steps = []
    for entry in entries:
        undone = {step.path for step in journal.ledger.steps(journal.ledger.undos_of(entry))}
        steps += [step for step in journal.steps([entry]) if step.path not in undone]
    return steps


def _opposite(file: ChangedFile) -> ChangedFile:
    """Reverting a creation is a deletion, and the other way round."""
    kinds = {ChangeKind.CREATE: ChangeKind.DELETE, ChangeKind.DELETE: ChangeKind.CREATE}
    return replace(file, diff=replace(file.diff, kind=kinds.get(file.diff.kind, file.diff.kind)))


def _rewound(journal: Journal, selection: ChosenSteps) -> Rewind:
    """Where later changes cannot be told apart, the review shows them too."""
    one = rewind(journal, selection)
    if not one.is_conflict:
        return one
    label = "; ".join(filter(None, (selection.label, "with later changes to the same lines")))
    return Rewind(replace(selection, label=label), one.current, one.result)


def revert(journal: Journal, shown: Review, file_index: int, hunk_index: int | None) -> UndoResult:
    file = shown.files[file_index]
    path = file.diff.path
    what = f"Could not revert {path}"
    if file.problem:
        raise SignoffError(what, f"{file.problem[0].upper()}{file.problem[1:]}.")
    selection = next((one for one in selections(_steps_in_force(journal, shown.entries)) if one.key == file.key), None)
    one = _rewound(journal, selection) if selection else None
    if one is None or one.problem or one.seen != file.seen:
        raise SignoffError(what, "It changed after this diff was made.", "Look at the new diff, then try again.")
    summary, told = f"Reverted {path}", f"The user reverted the changes to {one_line(path)}."
    if hunk_index is not None and one.current and one.result and not (one.current.is_link or one.result.is_link):
        hunk = file.diff.hunks[hunk_index]
        one = replace(one, result=_without(hunk, one.current, one.result, what))
        summary = f"Reverted a hunk of {path}"
        told = f"The user reverted this change to {one_line(path)}:\n{_quoted(hunk.lines)}"
    step, change = saved_change(journal, one)
    journal.write("revert", [change], lambda: journal.ledger.add_steps(journal.add_entry(Kind.UNDO, ""), [step]))
    turns = references(turns_that_changed(journal, {path}))
    return UndoResult(f"{summary}. /redo takes this back.", f"{told}\n{READ_AGAIN}", turns=turns)


def _without(hunk: Hunk, current: Content, earlier: Content, what: str) -> Content:
    """Each line goes back in the encoding that it was read in, so a wrong guess at one changes no byte."""
    file, old = decode(current.data) or TextFile(), decode(earlier.data) or TextFile()
    if file.encoding != old.encoding and b"\0" in current.data + earlier.data:
        raise SignoffError(what, "The file's encoding has changed.", "Revert the whole file.")
    lines = split_lines(file.text)
    above, below = "".join(lines[: hunk.new_start]), "".join(lines[hunk.new_start + len(hunk.new_lines) :])
    restored = old.encode("".join(hunk.old_lines))[len(old.mark) :]
    return Content(file.encode(above) + restored + file.encode(below)[len(file.mark) :], current.mode)


def _quoted(lines: Sequence[str]) -> str:
    text = "\n".join(line.rstrip("\r\n") for line in lines)
    return head_and_tail(text, _HUNK_FOR_AGENT).encode(errors="replace").decode()
