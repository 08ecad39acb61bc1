"""Notices that an open file was deleted or replaced. What is written to it after that is lost without an error."""

import os
from pathlib import Path

Identity = tuple[int, int]


def identity_of(file: Path | int) -> Identity | None:
    """Of a path or a descriptor. No other file gets it while this one is open. None if there is no such file."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_dev, status.st_ino
