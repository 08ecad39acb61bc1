"""A request as the user sees it."""

from signoff.core.diffs import FileDiff
from signoff.core.path_map import PathMap
from signoff.core.requests import Request
from signoff.core.value import Value


class Card(Value):
    request: Request
    diffs: tuple[FileDiff, ...] = ()
    warnings: tuple[str, ...] = ()
    directory: str = ""
    """Where a command runs."""
    divisible: bool = False
    """The diffs apply exactly to the files on disk, so a part of them can be allowed."""
    always_asks: bool = False
    """No rule can cover it."""
    suggestion: tuple[str, ...] = ()
    """The rules that one key saves for the project."""
    sandbox: PathMap = PathMap()
    """The request's paths are shown as the project's."""


class WaitingCard(Value):
    card: Card
    allowing: bool = False
    """An allow is on its way through the checkpoint and the record."""
    note: str = ""
    """Why the last answer did not go through."""
