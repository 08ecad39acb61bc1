"""Bringing a private copy's work into the project: what is offered, what the merge gave, and what was written.

Every path is relative to the top of the repository. A tree is named by its id in the copy's store.
"""

from collections.abc import Mapping

from signoff.core.diffs import FileDiff
from signoff.core.value import Value

Ticks = Mapping[str, frozenset[int]]
"""For each file that is taken, by its path, the indexes of the hunks that are taken.

A rename or a change of mode goes with the file, whichever hunks do. A file that cannot be divided is taken whole.
"""


class ApplyFile(Value):
    diff: FileDiff
    """From the base to the copy. A renamed file has its new path here."""
    flag: str = ""
    """Why it starts unticked: "a protected path"."""
    is_divisible: bool = False
    """It has several hunks, and each can be taken without the others."""
    renamed_from: str = ""
    is_work: bool = True
    """False for a cache, and for what `setup` or the check made."""

    @property
    def path(self) -> str:
        return self.diff.path

    @property
    def all_hunks(self) -> frozenset[int]:
        return frozenset(range(len(self.diff.hunks)))


class Skipped(Value):
    """Something in the copy that cannot be applied."""

    path: str
    why: str


class ApplyPlan(Value):
    """All that the copy changed, and that was not applied yet."""

    root: str
    """The top of the user's repository."""
    base: str
    copy: str
    files: tuple[ApplyFile, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    project: str = ""
    """The user's files, if the merge follows at once. After a review, it looks at them afresh."""

    @property
    def ticked(self) -> Ticks:
        """Every file that has no flag, whole."""
        return {file.path: file.all_hunks for file in self.files if not file.flag}


class Conflict(Value):
    path: str
    why: str
    """For the user: "you and the agent changed the same lines"."""
    hunks: tuple[int, ...] = ()
    """The indexes of the ticked hunks that it is about. Empty if it is about the whole file."""


class Merged(Value):
    """What is ticked, merged onto the user's files. Nothing is written yet."""

    base: str
    taken: str
    """The base with what is ticked, which is the base after the apply."""
    project: str
    """The user's files as they were merged."""
    tree: str = ""
    """The user's files as they would be. Empty if there are conflicts."""
    conflicts: tuple[Conflict, ...] = ()
    files: int = 0
    """How many of the plan's files are taken, whole or in part."""
    left: int = 0
    """How many of them stay unapplied, whole or in part, and are work."""


class AppliedChange(Value):
    letter: str
    """As git has them: A, M, D or R."""
    path: str
    renamed_from: str = ""

    @property
    def name(self) -> str:
        return f"{self.renamed_from} → {self.path}" if self.renamed_from else self.path


class Applied(Value):
    summary: str
    paths: tuple[str, ...] = ()
    """Each file that was written or removed. A rename gives both of its names."""
    left: int = 0
    """As in `Merged`."""
    changes: tuple[AppliedChange, ...] = ()
    """What became of the user's files. A rename is one change."""
    dependency_note: str = ""
    """Empty unless a manifest or a lock file was written."""
