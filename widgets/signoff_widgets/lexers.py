"""Finds and makes Pygments' lexers. Pygments is imported on first use, and is never asked to guess."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from textual.widget import Widget

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_NICKNAMES = {"yml": "yaml", "jsonc": "json", "h": "c", "mjs": "javascript", "cjs": "javascript", "golang": "go"}
# Endings that several lexers claim, or that none does.
_ENDINGS = {
    "h": "c", "m": "objective-c", "pl": "perl", "r": "r", "sql": "sql", "html": "html", "xml": "xml", "v": "verilog",
    "ts": "typescript", "js": "javascript", "s": "gas", "inc": "php", "txt": "", "svg": "xml", "jsonc": "json",
}  # fmt: skip


class _Deferred(threading.local):
    names: set[str] | None = None


_deferred = _Deferred()
_made: dict[str, "Lexer"] = {}
"""By Pygments' own names, of which there are about a thousand."""
_making = threading.Lock()
"""Pygments builds a lexer's tables in its class, and two threads would mix them up."""


def lexer_for(language: str) -> "Lexer | None":
    """None for an unknown language, and for one that `LateLexers` defers."""
    name = _NICKNAMES.get(language.lower(), language.lower())
    # For a name that it does not know, Pygments would search every installed package for plug-ins.
    name = name if name in _aliases() else language_of(f".{name}")
    if name and name not in _made:
        if _deferred.names is None:
            _make(name)
        else:
            _deferred.names.add(name)
    return _made.get(name)


def language_of(path: str) -> str:
    """The language of a file, from its name alone; empty if unknown."""
    name = path.rpartition("/")[2]
    by_name = _file_names()
    ending = name.rpartition(".")[2].lower() if "." in name else ""
    return by_name.get(name) or _ENDINGS.get(ending, by_name.get(f"*.{ending}", ""))


class LateLexers:
    """Making a lexer takes up to 0.2 s. A widget that is drawn while the user types leaves that to a thread."""

    def __init__(self, owner: Widget, on_made: Callable[[], None]) -> None:
        """`on_made` must draw everything anew."""
        self._owner, self._on_made = owner, on_made
        self._wanted: set[str] = set()
        self._is_working = False

    @contextmanager
    def deferring(self) -> Iterator[None]:
        """Inside it, code is left plain if its lexer is not made yet."""
        outer, _deferred.names = _deferred.names, self._wanted
        try:
            yield
        finally:
            _deferred.names = outer
        if self._wanted and self._owner.is_attached and not self._is_working:
            self._is_working = True
            self._owner.run_worker(self._catch_up(), description="make a lexer")

    async def _catch_up(self) -> None:
        while self._wanted:
            await asyncio.to_thread(_make, self._wanted.pop())
        self._is_working = False
        self._on_made()


def _make(name: str) -> None:
    from pygments.lexers import get_lexer_by_name

    with _making:
        _made[name] = get_lexer_by_name(name)


@cache
def _aliases() -> frozenset[str]:
    from pygments.lexers import get_all_lexers

    return frozenset(alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases)


@cache
def _file_names() -> dict[str, str]:
    from pygments.lexers import get_all_lexers

    found: dict[str, str] = {}
    for _, aliases, patterns, _ in get_all_lexers(plugins=False):
        # Template languages ("html+django") claim the endings of the languages that they wrap.
        if aliases and "+" not in aliases[0].rstrip("+"):
            for pattern in patterns:
                found.setdefault(pattern, aliases[0])
    return found
