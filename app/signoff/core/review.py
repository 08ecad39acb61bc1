"""What review and undo show."""

from enum import IntEnum, StrEnum

from signoff.core.diffs import FileDiff
from signoff.core.tools import ChangeKind
from signoff.core.value import Value


class TurnChanges(Value):
    files: int = 0
    added: int = 0
    removed: int = 0


class FileTotal(Value):
    path: str
    kind: ChangeKind = ChangeKind.EDIT
    added: int = 0
    removed: int = 0


class SessionTotals(Value):
    """What is still in the files of all that a session changed."""

    files: tuple[FileTotal, ...] = ()
    uncounted: int = 0
    """How many more files there are, whose lines were not counted."""

    @property
    def count(self) -> int:
        return len(self.files) + self.uncounted


class Group(IntEnum):
    """In the order in which they are listed."""

    EDIT = 0
    COMMAND = 1
    """Changed while a command of this session ran, which a save of the user's at that time also is."""
    HELD = 2
    """This session's work, but taking it back may remove the only copy of something."""
    OTHER = 3
    LATER = 4
    """Changed between turns, as by a background job."""
    FINDING = 5
    """No file: the row of a reviewer's finding that is on no line of the diff."""

    @property
    def is_ticked(self) -> bool:
        return self <= Group.COMMAND


class ChangedFile(Value):
    key: str
    """Its path. A file that others changed too is listed again under another key, with their changes included."""
    diff: FileDiff
    group: Group = Group.EDIT
    label: str = ""
    """Who or what changed it, unless that was an allowed edit."""
    problem: str = ""
    """Why it cannot be changed back: a conflict, or a file that was not saved."""
    seen: str = ""
    """Names what the file held when `diff` was made."""

    @property
    def ours(self) -> bool:
        return self.group <= Group.HELD


class TurnRef(Value):
    """A turn, as both the transcript and the ledger know it."""

    id: str
    """Empty for a turn from before turns had ids."""
    prompt: str
    files: int = 0
    """How many it changed, by its summary."""


class UndoPlan(Value):
    """Each diff leads from the file as it is to the file as it would be."""

    entry: int
    prompt: str
    """Of the turn. Empty when a revert is redone."""
    files: tuple[ChangedFile, ...]
    is_redo: bool = False
    is_of_rewind: bool = False
    """It redoes the files of a rewind that took the conversation back too."""
    is_of_apply: bool = False
    """Its files are the project's, which a private copy's apply changed. `prompt` then names that apply."""

    @property
    def ticked(self) -> frozenset[str]:
        return frozenset(file.key for file in self.files if file.group.is_ticked and not file.problem)


class Scope(StrEnum):
    TURN = "last turn"
    SESSION = "whole session"
    UNCOMMITTED = "uncommitted"
    BRANCH = "against branch"

    @property
    def is_from_git(self) -> bool:
        """Such a review holds everyone's changes, of which the checkpoints know nothing, so it reverts none."""
        return self in (Scope.UNCOMMITTED, Scope.BRANCH)


class FileRewind(Value):
    """The undo of every turn from one on."""

    plan: UndoPlan
    entries: tuple[int, ...] = ()
    """Those of the ledger that it undoes."""
    unsaved: int = 0
    """How many of the turns changed files, and have no entry."""
    last_undo: int = 0


class LatestUndo(Value):
    entry: int
    rewind_id: str
    """Empty unless the conversation went back with it."""


class Moment(Value):
    """How far a session had got. It tells whether a turn, an undo or a rewind came after an apply or its undo."""

    turns: tuple[str, ...] = ()
    """Those that changed files and are not undone."""
    undos: tuple[int, ...] = ()
    """The ledger's undos that are not redone."""
    rewinds: tuple[str, ...] = ()
    """Those of the conversation that are in force."""

    def has_turn_since(self, earlier: "Moment") -> bool:
        return not {*self.turns} <= {*earlier.turns}

    def has_undo_since(self, earlier: "Moment") -> bool:
        return not {*self.undos, *self.rewinds} <= {*earlier.undos, *earlier.rewinds}


class RewindScope(StrEnum):
    """What a rewind takes back."""

    BOTH = "files and conversation"
    CONVERSATION = "conversation only"
    FILES = "files only"


class RewindPlan(Value):
    """Also for taking a rewind back, in which case the files' plan is a redo."""

    index: int
    """In the transcript: of the prompt, or else of the rewind's notice."""
    length: int
    """The transcript's, when this was made."""
    files: FileRewind
    effect: str
    """What happens to the agent's memory."""
    warning: str = ""
    """Why some changes cannot be restored."""


class Review(Value):
    """Each diff leads to the file as it is, so its new line numbers are those on disk."""

    scope: Scope
    files: tuple[ChangedFile, ...] = ()
    entries: tuple[int, ...] = ()
    ref: str = ""
    """What `Scope.BRANCH` compares with."""


class UndoResult(Value):
    summary: str
    for_agent: str = ""
    """For the next prompt's preamble. Empty if no file changed."""
    prompt: str = ""
    """What goes back into the editor."""
    conflicts: tuple[str, ...] = ()
    """For each file that was left untouched, its path and why."""
    outcome: str = ""
    """The part of `summary` that counts the files."""
    turns: tuple[TurnRef, ...] = ()
    """Those that `for_agent` tells of."""
