"""What a session says when its folder is gone."""

import os

from signoff.core.failure import Failure
from signoff.store.records import SessionRecord


def remedy_for_missing(record: SessionRecord, folder: str) -> str:
    if folder == record.project:
        return f"If it was renamed or moved: signoff --resume {record.id} NEW_FOLDER"
    return f"What was committed in that worktree is on the branch {record.branch}."


def refusal_if_missing(record: SessionRecord, what: str) -> Failure | None:
    """A running agent would follow a renamed folder, and change files where no checkpoint sees them."""
    if os.path.isdir(record.directory):
        return None
    ways = "If a turn deleted it, /undo restores it. Otherwise put it back, or quit."
    remedy = f"{ways}\n{remedy_for_missing(record, record.directory)}"
    return Failure(what, f"{record.directory} no longer exists.", remedy)
