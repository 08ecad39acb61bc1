"""How much of a session's work is still in each file. It is asked after every tool, so it redoes only what changed."""

from signoff.core.review import FileTotal, SessionTotals
from signoff.workspace import disk
from signoff.workspace.checkpoints.journal import Journal
from signoff.workspace.checkpoints.ledger import Kind
from signoff.workspace.checkpoints.rewinding import ChosenSteps, diff_of, rewind, selections
from signoff.workspace.checkpoints.steps import Step

MOST_COUNTED = 200
"""A command can write thousands of files, and the next allow waits for this count."""


class Totals:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._earlier_turns: dict[int, list[Step]] = {}
        self._counted: dict[str, tuple[object, FileTotal | None]] = {}

    def count(self) -> SessionTotals:
        turns = self.journal.entries(Kind.TURN)
        known = self._earlier_turns
        steps = {turn.id: known[turn.id] if turn.id in known else self._own_steps(turn.id) for turn in turns}
        self._earlier_turns = {turn.id: steps[turn.id] for turn in turns[:-1]}
        in_force = {step.path for turn in turns if not turn.is_undone for step in steps[turn.id]}
        chosen = selections([step for own in steps.values() for step in own])
        chosen.sort(key=lambda one: one.path not in in_force)
        self._counted = {one.path: self._total(one) for one in chosen[:MOST_COUNTED]}
        files = tuple(total for _, total in self._counted.values() if total)
        return SessionTotals(files, sum(one.path in in_force for one in chosen[MOST_COUNTED:]))

    def _own_steps(self, entry: int) -> list[Step]:
        return [step for step in self.journal.steps([entry]) if step.origin.is_ours]

    def _total(self, selection: ChosenSteps) -> tuple[object, FileTotal | None]:
        """With all that it depends on."""
        state = selection.steps, disk.stamp_of(disk.status_of(self.journal.directory / selection.path))
        if (known := self._counted.get(selection.path)) and known[0] == state:
            return known
        one = rewind(self.journal, selection)
        if one.current == one.result:
            return state, FileTotal(selection.path) if one.problem and not one.is_conflict else None
        diff = diff_of(selection.path, one.result, one.current)
        return state, FileTotal(selection.path, diff.kind, diff.added, diff.removed)
