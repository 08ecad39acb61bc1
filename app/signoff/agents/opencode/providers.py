"""What OpenCode's own records outside the sandbox say of providers. A missing or damaged one says nothing."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from signoff.agents.hosts import Provider
from signoff.agents.opencode.database import connect, data_folder, database_path
from signoff.core.value import Value


class _Listed(Value):
    env: tuple[str, ...] = ()
    api: str | None = None


def logged_in_providers(environment: Mapping[str, str]) -> set[str]:
    """Only their ids. A login comes back from the sandbox when it is refreshed, so no URL in it is trusted."""
    found: set[str] = set()
    with suppress(OSError, msgspec.DecodeError):
        text = (data_folder(environment) / "auth.json").read_bytes()
        found.update(msgspec.json.decode(text, type=dict[str, msgspec.Raw]))
    with suppress(sqlite3.Error), closing(connect(database_path(environment))) as database:
        found.update(str(name) for (name,) in database.execute("SELECT integration_id FROM credential"))
    return found


def listed_providers(environment: Mapping[str, str], home: Path) -> list[Provider]:
    """The hundreds in the list that OpenCode 1 last fetched."""
    cache = Path(environment.get("XDG_CACHE_HOME") or home / ".cache", "opencode", "models.json")
    try:
        listed = msgspec.json.decode(cache.read_bytes(), type=dict[str, _Listed])
    except (OSError, msgspec.DecodeError):
        return []
    return [Provider((entry.api,), name, entry.env) for name, entry in listed.items() if entry.api]
