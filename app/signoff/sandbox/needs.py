"""What an agent needs in the sandbox, as data. Each path starts with `~/`, and is where the agent looks by default."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from signoff.core.value import Value, field

_XDG = {"~/.config": "$XDG_CONFIG_HOME", "~/.local/share": "$XDG_DATA_HOME", "~/.local/state": "$XDG_STATE_HOME"}
_XDG |= {"~/.cache": "$XDG_CACHE_HOME"}


class LoginTables(Value):
    """Logins in a SQLite database that holds conversations too. The sandbox gets one with only these rows."""

    path: str
    rows: Mapping[str, str]
    """For each table, the condition that picks them."""
    copied_once: tuple[str, ...] = ()
    """Tables that say how the database is laid out."""


class Needs(Value):
    settings: tuple[str, ...] = ()
    """Paths or patterns. A file is copied in at each start, and a folder is shown read-only."""
    by_project: Mapping[str, str] = field(default_factory=dict)
    """JSON files among `settings`, each with its key that has an entry for every project. Only ours goes in."""
    logins: tuple[str, ...] = ()
    """JSON files. A token that the agent refreshes in one goes back to the real file."""
    login_tables: LoginTables | None = None
    state: tuple[str, ...] = ()
    """Folders that last as long as the session, so that it can be resumed. They start empty."""
    places: Mapping[str, str] = field(default_factory=dict)
    """Variables that tell it to use one of those."""
    own: tuple[str, ...] = ()
    """Patterns for the files that it writes by itself. Unless they are settings, their loss is not reported."""
    moved: Mapping[str, str] = field(default_factory=dict)
    """Where a path is outside, if the variable is set. Inside, the variable is not."""
    variables: tuple[str, ...] = ()
    """Patterns for those that it gets, secret or not."""
    named_variables: str = ""
    """An expression whose group finds, in its settings, the variables that hold its providers' keys."""
    file_variables: tuple[str, ...] = ()
    """Variables that name a file or folder for it to read."""
    shown: tuple[str, ...] = ()
    """Further paths that it reads, each absolute."""

    def outside(self, path: str, environment: Mapping[str, str], home: Path) -> Path:
        for default, place in (*self.moved.items(), *_XDG.items()):
            variable, _, below = place.removeprefix("$").partition("/")
            base = environment.get(variable, "")
            if Path(path).is_relative_to(default) and base.startswith(("/", "~/")):
                return home / base.removeprefix("~/") / below / Path(path).relative_to(default)
        return home / path.removeprefix("~/")

    def is_bookkeeping(self, path: str) -> bool:
        def matches(patterns: tuple[str, ...]) -> bool:
            return any(fnmatchcase(f"{path}/", f"{pattern}/*") for pattern in patterns)

        return matches((*self.logins, *self.by_project)) or (matches(self.own) and not matches(self.settings))

    @property
    def moving_variables(self) -> set[str]:
        return {place.removeprefix("$").partition("/")[0] for place in self.moved.values()}
