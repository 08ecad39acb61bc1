"""Where the records of unfinished transactions are. Apart from the rest, since every start looks here."""

from pathlib import Path

FOLDER = "transactions"
OPEN = ".open"
COMMITTED = ".committed"


def folder(data: Path) -> Path:
    return data / FOLDER


def records(data: Path) -> list[Path]:
    """The latest first."""
    return sorted((path for path in folder(data).glob("*") if path.suffix in (OPEN, COMMITTED)), reverse=True)
