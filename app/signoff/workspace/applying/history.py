"""The record of a copy's applies, their undos and its hand-overs: a small file for each, which never changes."""

import json
from enum import StrEnum
from pathlib import Path

import msgspec

from signoff.core.failure import SignoffError
from signoff.core.review import Moment
from signoff.core.value import Value, field, replace
from signoff.workspace.applying.own_files import EVENTS
from signoff.workspace.checkpoints.steps import FileVersion


class Kind(StrEnum):
    APPLY = "apply"
    UNDO = "undo of an apply"
    REDO = "redo of an apply"
    HAND_OVER = "update of a private copy"


class Written(Value):
    path: str
    before: FileVersion | None
    """With all of its permission bits. None: there was no file."""
    after: FileVersion | None
    is_masked: bool = False
    """`after` got the permissions of any new file."""


class Event(Value):
    kind: Kind
    base_before: str
    base_after: str
    moment: Moment = field(default_factory=Moment)
    files: tuple[Written, ...] = ()
    folders: dict[str, int] = field(default_factory=dict)
    """The permissions of the folders that these files were in, since a folder goes with its last file."""
    unresolved: dict[str, str] = field(default_factory=dict)
    """After a hand-over, the blob of each file in conflict."""


class History(Value):
    folder: Path
    events: tuple[Event, ...]

    @classmethod
    def read(cls, home: Path) -> "History":
        folder = home / EVENTS
        return cls(folder, tuple(map(_event_in, sorted(folder.glob("[0-9]*.json")))))

    @property
    def next_file(self) -> Path:
        return self.file_of(len(self.events) + 1)

    def file_of(self, number: int) -> Path:
        return self.folder / f"{number:06}.json"

    @property
    def unresolved(self) -> set[tuple[str, str]]:
        return {item for event in self.events for item in event.unresolved.items()}

    @property
    def has_hand_over(self) -> bool:
        return any(event.kind is Kind.HAND_OVER for event in self.events)

    def to_take_back(self, *, is_redo: bool) -> Event | None:
        """The apply that an undo takes back, or the undo that a redo does."""
        done: list[Event] = []
        undone: list[tuple[Event, Event]] = []
        for event in self.events:
            if event.kind is Kind.UNDO:
                undone.append((done.pop(), event))
            elif event.kind is Kind.REDO:
                done.append(replace(undone.pop()[0], moment=event.moment))
            else:  # A hand-over gives the copy a base that has no apply in it to take out.
                done, undone = [*done, event] if event.kind is Kind.APPLY else [], []
        if is_redo:
            return undone[-1][1] if undone else None
        return done[-1] if done else None


def encoded(event: Event) -> bytes:
    # Only the standard library's JSON takes a file name that is not UTF-8.
    return json.dumps(msgspec.to_builtins(event)).encode()


def _event_in(path: Path) -> Event:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), Event)
    except (ValueError, msgspec.ValidationError) as error:
        remedy = f"Delete {path.parent}. The earlier applies then stay, and cannot be undone."
        raise SignoffError("The record of an apply is damaged", f"{path}: {error}", remedy) from error
