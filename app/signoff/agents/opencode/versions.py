"""Remembers which version an OpenCode binary is, because asking it takes a whole start. Blocking."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from signoff.agents.launch import Launch

_SMALLEST_BINARY = 10 * 1024 * 1024


def memo_of(command: Sequence[str], launch: Launch) -> Path | None:
    """None for a script or a shim, which may run another version tomorrow, and for a program in the project."""
    project, program = launch.directory, Path(os.path.realpath(command[0]))
    try:
        status = program.stat()
    except OSError:
        return None  # starting it says why
    is_itself = len(command) == 1 and program.name.startswith("opencode") and status.st_size >= _SMALLEST_BINARY
    holders = (folder for folder in program.parents if project.is_relative_to(folder))
    if not is_itself or any(folder == project or (folder / ".git").exists() for folder in holders):
        return None
    side = "sandbox" if launch.starter.is_confined else "here"  # what a sandbox said is not trusted outside it
    return launch.data / "opencode" / f"version-{side}-{status.st_dev}-{status.st_ino}-{status.st_ctime_ns}"


def recall(memo: Path | None) -> str:
    """A memo that is lost only costs that start."""
    try:
        return memo.read_text(errors="replace") if memo else ""
    except OSError:
        return ""


def remember(memo: Path | None, version: str) -> None:
    if memo:
        with contextlib.suppress(OSError):
            memo.parent.mkdir(parents=True, exist_ok=True)
            draft = memo.with_suffix(f".{os.urandom(4).hex()}")
            draft.write_text(version)
            draft.replace(memo)
