"""A small file of ours that maps paths to words."""

import json
from collections.abc import Mapping
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.workspace import disk


def read_notes(path: Path) -> dict[str, str]:
    try:
        notes = json.loads(path.read_bytes())
        if not (isinstance(notes, dict) and all(isinstance(value, str) for value in notes.values())):
            raise ValueError("it is not what signoff wrote")
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise SignoffError(f"{path} cannot be read", f"{disk.cause_of(error)}.", "Delete it.") from error
    return notes


def write_notes(path: Path, notes: Mapping[str, str]) -> None:
    try:
        disk.write(path, json.dumps(notes).encode(), 0o600)
    except OSError as error:
        remedy = "Check that the disk has room."
        raise SignoffError(f"{path} cannot be written", f"{disk.cause_of(error)}.", remedy) from error
