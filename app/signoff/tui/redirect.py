"""Sends a tab's next prompt somewhere other than to its own session, as for a race."""

from collections.abc import Awaitable, Callable

from signoff.core.mentions import Sources
from signoff.core.value import Value


class Redirect(Value, eq=False):
    label: str
    """Stands above the prompt for as long as this is in force."""
    placeholder: str
    send: Callable[[str, Sources], Awaitable[None]]
    """Runs as a flow. The prompt stays in the editor until this takes it."""
    warning: str = ""
