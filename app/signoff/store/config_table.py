"""One table of the config file: reads each value as its type, and words what is wrong with it."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from signoff.core.failure import SignoffError
from signoff.core.text import has_hidden, reveal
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

    def switch(self, name: str) -> bool:
        """False if the key is missing."""
        return bool(self.get(name, bool, "true or false, without quotes"))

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

    def command(self, example: str) -> tuple[str, ...]:
        """The key `command`, as a line or a list of words. Empty if there is none."""
        if (value := self.values.get("command")) is None:
            return ()
        if isinstance(value, str) and has_hidden(value):
            raise self.error("command", f"it holds an invisible character: {reveal(value)}", "Use plain spaces.")
        try:
            words = tuple(shlex.split(value)) if isinstance(value, str) else self.texts("command")
        except ValueError as error:
            raise self.error(
                "command", f"{str(error).lower()}.", "Close the quote, or give a list of words."
            ) from error
        if not words or not words[0] or "\0" in "".join(words):
            raise self.error("command", "it names no program.", f'Give one, as in command = "{example}".')
        return words

    def variables(self) -> dict[str, str]:
        """The whole table, as environment variables."""
        variables = {name: self.get(name, str, f'text in quotes: {name} = "…"') for name in self.values}
        for name, value in variables.items():
            if not name or "=" in name or "\0" in name + value:
                raise self.error(name, "this cannot be an environment variable.", "Use a name without =, and no NUL.")
        return variables


def suggest(name: str, known: Sequence[str]) -> str:
    """The likely fix for a name that is none of `known`."""
    from difflib import get_close_matches

    close = get_close_matches(name.lower(), known, 1)
    return f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."


def key_names(section: type[Value]) -> list[str]:
    return [name for name in section.__struct_fields__ if name != "file"]
