"""Where applies keep their files in a copy's home. Apart from the rest, since a launch and every /undo look here."""

from pathlib import Path

from signoff.workspace.copies.record import home_of
from signoff.workspace.writing import pending

EVENTS = "applies"
NEXT_BASE = "next-base"


def has_events(data: Path, working: Path) -> bool:
    home = home_of(data, working)
    return home is not None and (home / EVENTS).exists()


def needs_recovery(data: Path, working: Path) -> bool:
    home = home_of(data, working)
    return home is not None and bool((home / NEXT_BASE).exists() or pending.records(data))
