"""One table of the config file: reads each value as its type, and words what is wrong with it."""

from collections.abc import Mapping, Sequence
from typing import Any

from signoff.core.failure import SignoffError
from signoff.core.value import Value
from signoff.store.config_file import ConfigFile


class Table(Value):
    file: ConfigFile
    prefix: str
    values: dict[str, Any]
    homes: Mapping[str, Sequence[str]]
    """The keys that belong in each place of the file, for a key that is in the wrong one."""

    def error(self, name: str, problem: str, fix: str) -> SignoffError:
        return self.file.error(self.prefix + name, problem, fix)

    def only(self, section: type[Value]) -> "Table":
        known = key_names(section)
        for name in self.values:
            if name not in known:
                home = next((home for home, names in self.homes.items() if name in names), None)
                raise self.error(name, "unknown key.", f"Move it: it belongs {home}." if home else suggest(name, known))
        return self

    def get(self, name: str, kind: type, expected: str) -> Any:
        value = self.values.get(name)
        if value is not None and type(value) is not kind:
            found = {str: "text", bool: "true or false", int: "a number", float: "a fraction", list: "a list"}
            problem = f"the value is {found.get(type(value), 'a table' if isinstance(value, dict) else 'a date')}."
            raise self.error(name, problem, f"Give {expected}.")
        return value

    def table(self, name: str) -> "Table":
        values = self.get(name, dict, f"a table: [{self.prefix}{name}] on a line of its own, then its keys")
        return Table(self.file, f"{self.prefix}{name}.", values or {}, self.homes)

    def text(self, name: str) -> str | None:
        value: str | None = self.get(name, str, f'text in quotes: {name} = "…"')
        if value is not None and not value.strip():
            raise self.error(name, "the value is empty.", "Give a value, or remove the line.")
        return value

    def texts(self, name: str) -> tuple[str, ...]:
        values = self.get(name, list, f'a list: {name} = ["…", "…"]') or []
        for number, value in enumerate(values, 1):
            if not isinstance(value, str):
                raise self.error(name, f"item {number} is not text.", "Put each item in quotes.")
        return tuple(values)


def suggest(name: str, known: Sequence[str]) -> str:
    """The likely fix for a name that is none of `known`."""
    from difflib import get_close_matches

    close = get_close_matches(name.lower(), known, 1)
    return f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."


def key_names(section: type[Value]) -> list[str]:
    return [name for name in section.__struct_fields__ if name != "file"]
