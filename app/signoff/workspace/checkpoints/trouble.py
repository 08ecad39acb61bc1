"""Where the checkpoints are kept, and how trouble with that place is put into words."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from signoff.core.failure import Failure, SignoffError
from signoff.processes.sqlite_errors import is_damage, is_faulty_statement
from signoff.workspace.checkpoints import upkeep


def home_in(data: Path) -> Path:
    return data.absolute() / "checkpoints"


@contextmanager
def explained(home: Path) -> Iterator[None]:
    """Trouble with the disk or with what is on it becomes a `SignoffError`."""
    try:
        yield
    except (OSError, sqlite3.Error, json.JSONDecodeError) as error:
        if is_faulty_statement(error):
            raise
        if is_damage(error):
            raise SignoffError.of(upkeep.damaged_ledger(str(error))) from error
        remedy = f"Check that the disk has room and that {home} can be written. If it is damaged, delete it."
        raise SignoffError("The checkpoints could not be read or written", str(error), remedy) from error


def cause(failure: Failure) -> str:
    return " ".join(f"{part.rstrip().rstrip('.')}." for part in (failure.what, failure.why) if part)
