"""Holds back the migration of stored data while an older signoff runs detached, which could then save nothing."""

from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.detach.registry import running_sessions


def require_none_older(data: Path, kind: str, new_format: int) -> None:
    """`kind` is "store" or "checkpoints". Attaching and stopping need neither, so the remedy always works."""
    older = {each.folder: each.id for each in running_sessions(data) if each.formats.get(kind, 0) < new_format}
    if older:
        ways = (f"  signoff --resume {each}   or   signoff stop {each}" for each in older.values())
        raise SignoffError(
            "An older signoff is still running",
            f"This one needs to upgrade the {kind}, to which that one could then not save. Nothing was changed.",
            "Attach to it and quit, or stop it:\n" + "\n".join(ways),
        )
