"""What a session's sandbox can see and write, as plain values."""

from signoff.core.value import Value

MOST_LISTED = 500


class SandboxStatus(Value):
    """Empty until the first process has started. Paths are as they are inside, and are whole unless they have `~`."""

    read_only: tuple[str, ...] = ()
    """The system's folders, toolchains, the agent's settings, and those in `read`."""
    writable: tuple[str, ...] = ()
    """The real folders in `write`."""
    kept: tuple[str, ...] = ()
    """Private folders that outlast a start: caches, which go with the copy, and the agent's conversations."""
    dependencies: tuple[str, ...] = ()
    """The project's ignored folders that were copied, from the top of the repository."""
    logins: tuple[str, ...] = ()
    """The real files whose logins the agent has, and to which a refreshed token goes back."""
    hides_logins: bool = False
    """The agent's commands see an empty folder in place of the one with its logins."""
    withheld: tuple[str, ...] = ()
    """The names of the user's variables that the agent does not get."""
    vanishing: tuple[str, ...] = ()
    """Files written to a private home, which ends with its process. At most `MOST_LISTED`. The sandbox named them."""
    commands_are_apart: bool = True
    """False where sandboxes cannot nest, so that OpenCode's commands can reach its password and its database."""
