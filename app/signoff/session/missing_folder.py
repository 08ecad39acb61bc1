"""What a session says when its folder is gone."""

import os

from signoff.core.failure import SignoffError
from signoff.store.records import SessionRecord


def remedy_for_missing(record: SessionRecord, folder: str) -> str:
    if folder == record.project:
        return f"If it was renamed or moved: signoff --resume {record.id} NEW_FOLDER"
    again = "Resuming the session makes the copy again, if a snapshot of it was taken."
    return f"{again} What was committed there is on the branch {record.branch}." if record.branch else again


def missing_folder(record: SessionRecord) -> str | None:
    return next((folder for folder in (record.project, record.directory) if not os.path.isdir(folder)), None)


def require_folder(record: SessionRecord, what: str) -> None:
    """A running agent would follow a renamed folder, and change files where no checkpoint sees them."""
    if not os.path.isdir(record.directory):
        ways = "If a turn deleted it, /undo restores it. Otherwise put it back, or quit."
        remedy = f"{ways}\n{remedy_for_missing(record, record.directory)}"
        raise SignoffError(what, f"{record.directory} no longer exists.", remedy)
