"""What `signoff doctor` finds in the data folder."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from signoff.core.failure import Failure
from signoff.core.text import count, one_line
from signoff.session.copy_marks import work_mark
from signoff.session.missing_folder import missing_folder, remedy_for_missing
from signoff.store.records import SessionRecord
from signoff.workspace.copies.space import space_taken
from signoff.workspace.disk import size_text

_FOLDERS_NAMED = 5


def unwritable(data: Path) -> Failure | None:
    try:
        with tempfile.TemporaryFile(dir=data, buffering=0) as file:
            file.write(b"?")
            os.fsync(file.fileno())
    except OSError as error:
        return Failure(
            f"{data} cannot be written", f"{error.strerror}.", "Check its owner, and that its disk has room."
        )
    return None


def about_copies(data: Path, records: Sequence[SessionRecord]) -> str:
    space = space_taken(data)
    if not (space.copies or space.removed):
        return "no private copy takes any space"
    waiting = len({record.directory for record in records if work_mark(data, record)})
    text = f"{size_text(space.size)} in {space.copies:,} present and {space.removed:,} removed"
    text += f"; {waiting:,} with unapplied work"
    return f"{text}\n/discard removes a copy. Deleting its session, in Ctrl+S, frees the rest."


def missing_folders(records: Sequence[SessionRecord]) -> Iterator[str]:
    """`records` come newest first."""
    stranded: dict[str, list[SessionRecord]] = {}
    for record in records:
        if folder := missing_folder(record):
            stranded.setdefault(folder, []).append(record)
    for folder, (newest, *older) in list(stranded.items())[:_FOLDERS_NAMED]:
        text = f"{one_line(folder)} is gone, so {count(1 + len(older), 'session')} can only be read"
        yield f"{text}\n{remedy_for_missing(newest, folder)}".strip()
    if len(stranded) > _FOLDERS_NAMED:
        yield f"and {len(stranded) - _FOLDERS_NAMED:,} more; signoff sessions lists every session's folder"
