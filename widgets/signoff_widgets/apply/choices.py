"""What is ticked of a private copy's changes. It outlives the screen, so that going back loses no tick."""

from collections.abc import Iterable

from signoff.core.applying import ApplyFile, ApplyPlan, Conflict
from signoff.core.diffs import FileDiff
from signoff.core.review import ChangedFile, Group
from signoff.core.text import file_name
from signoff.core.tools import ChangeKind
from signoff.core.value import replace

FLAGGED, SKIPPED = Group.HELD, Group.OTHER


class Choices:
    def __init__(self, plan: ApplyPlan) -> None:
        """It counts every line: make it in a thread."""
        self.plan = plan
        self.files = {file.path: file for file in plan.files}
        self._unflagged = plan.ticked
        self.ticks = dict(self._unflagged)
        self._whole = {file.path: (file.diff.added, file.diff.removed) for file in plan.files}
        rows = [_row(file) for file in plan.files]
        # No path holds a NUL, so these keys are no file's.
        rows += [
            ChangedFile(f"\0{each.path}", FileDiff(each.path, ChangeKind.EDIT), SKIPPED, problem=each.why)
            for each in plan.skipped
        ]
        self.rows = sorted(rows, key=lambda row: row.group)
        self.flagged = {file.path for file in plan.files if file.flag}
        self._partly: dict[str, tuple[int, int]] = {}
        """With the lines that its ticked hunks add and remove."""

    @property
    def totals(self) -> tuple[int, int]:
        """The lines that all that is ticked adds and removes."""
        counts = [self.counts(path) for path in self.ticks]
        return sum(added for added, _ in counts), sum(removed for _, removed in counts)

    def counts(self, path: str) -> tuple[int, int]:
        """Of the ticked hunks, or of the whole file if it has none."""
        return self._partly.get(path, self._whole[path])

    def is_partly(self, path: str) -> bool:
        return path in self._partly

    def toggle_file(self, file: ApplyFile) -> None:
        if file.path in self.ticks and file.path not in self._partly:
            del self.ticks[file.path]
        else:
            self.ticks[file.path] = file.all_hunks
        self._partly.pop(file.path, None)

    def toggle_hunk(self, file: ApplyFile, hunk: int) -> None:
        self._tick(file, self.ticks.get(file.path, frozenset()) ^ {hunk})

    def untick(self, conflicts: Iterable[Conflict]) -> None:
        """Only the hunks in conflict, where those are known."""
        for conflict in conflicts:
            if (hunks := self.ticks.get(conflict.path)) is not None:
                self._tick(self.files[conflict.path], hunks - set(conflict.hunks or hunks))

    def _tick(self, file: ApplyFile, hunks: frozenset[int]) -> None:
        self.ticks.pop(file.path, None)
        self._partly.pop(file.path, None)
        if hunks:
            self.ticks[file.path] = hunks
        if 0 < len(hunks) < len(file.diff.hunks):
            ticked = replace(file.diff, hunks=tuple(file.diff.hunks[index] for index in hunks))
            self._partly[file.path] = ticked.added, ticked.removed

    def toggle_all(self) -> None:
        """A flagged file is only ever ticked by itself."""
        self.ticks = {} if self.ticks else dict(self._unflagged)
        self._partly.clear()


def _row(file: ApplyFile) -> ChangedFile:
    label = "; ".join(filter(None, (file.renamed_from and f"from {file_name(file.renamed_from)}", file.flag)))
    return ChangedFile(file.path, file.diff, FLAGGED if file.flag else Group.EDIT, label)
