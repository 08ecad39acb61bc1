"""The config file as text: reading it, and pointing at the line that a problem is on."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from signoff.core.failure import SignoffError
from signoff.core.value import Value

SIZE_LIMIT = 1_000_000
_MAY_END_VALUE = r"""(?:[\]}]|"{3}|'{3})\s*(?:#.*)?$"""
_QUOTE_IT = 'Write key = "value", with text in straight quotes, and true and false in lower case.'
_CLOSE_IT = "Close the quote, and keep the text on one line."
_ONLY_ONCE = "Keep one of the two: a key or a [table] can be given only once."
_SAVE_AS_UTF8 = "Save the file as UTF-8. Windows PowerShell writes UTF-16 unless it is given -Encoding utf8."
_FIXES = {
    "Invalid value": _QUOTE_IT,
    "Unclosed array": "Put a comma between the items of a list, and ] at its end.",
    "Unclosed inline table": "Put a comma between the entries, and } at the end of the same line.",
    "Unescaped": "Put text that has a backslash in 'single quotes', or double the backslash.",
    "Invalid hex": "Put text that has a backslash in 'single quotes', or double the backslash.",
    "Illegal character": _CLOSE_IT,
    "Found invalid character": _CLOSE_IT,
    "Unterminated string": _CLOSE_IT,
    "Cannot": _ONLY_ONCE,
    "Duplicate": _ONLY_ONCE,
    "Expected ']'": "Write a table's name as [name] or [agents.name], on a line of its own.",
    "Expected newline": "Give one key a line. For a quote inside text, put the whole text in 'single quotes'.",
    "Invalid statement": 'Write key = "value" or [table]. A comment starts with #.',
}


class ConfigFile(Value):
    path: Path
    text: str = ""

    @classmethod
    def read(cls, path: Path) -> "ConfigFile":
        what = f"Could not read the config file {path}"
        remedy = "Make it a file that you can read, or remove it to use the defaults."
        try:
            status = path.stat()
            if not (path.is_file() or path.is_dir() or path.samefile(os.devnull)):
                raise SignoffError(what, "It is a pipe, socket or device.", remedy)
            if status.st_size > SIZE_LIMIT:
                why = f"It has {status.st_size:,} bytes; the limit is {SIZE_LIMIT // 10**6} MB."
                raise SignoffError(what, why, "Shorten it.")
            return cls(path, path.read_text("utf-8-sig"))
        except OSError as error:
            if isinstance(error, FileNotFoundError) and not path.is_symlink():
                return cls(path)
            raise SignoffError(what, f"{error.strerror}.", remedy) from error
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            problem = f"The byte 0x{error.object[error.start]:02X} is not UTF-8."
            raise cls(path).error_at(line, problem, _SAVE_AS_UTF8) from error

    def parse(self) -> dict[str, Any]:
        if not self.text:
            return {}
        import tomllib

        try:
            return tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            problem, _, place = str(error).rpartition(" (at ")
            lines = self.text.rstrip("\n").split("\n")
            number = min(int(found[1]), len(lines)) if (found := re.match(r"line (\d+)", place)) else len(lines)
            fix = next((fix for start, fix in _FIXES.items() if problem.startswith(start)), _QUOTE_IT)
            if odd := re.search("[“”‘’\u00a0\u200b\u3000\ufeff]", lines[number - 1]):
                fix = f"Replace the character U+{ord(odd[0]):04X} by a straight quote or a plain space."
            elif "\0" in lines[number - 1]:
                fix = _SAVE_AS_UTF8
            raise self.error_at(number, f"This is not valid TOML: {problem}.", fix) from error
        except (RecursionError, ValueError) as error:
            problem = "It nests too deeply." if isinstance(error, RecursionError) else "A number has too many digits."
            raise self.error_at(None, problem, _QUOTE_IT) from error

    def error(self, key: str, problem: str, fix: str, value: str | None = None) -> SignoffError:
        """`key` is dotted. `value` picks the line of one item in a list."""
        return self.error_at(self._line_of(key, value), f"{key}: {problem}", fix)

    def error_at(self, line: int | None, problem: str, fix: str) -> SignoffError:
        return SignoffError(f"Error in the config file {self.path}" + (f", line {line}" if line else ""), problem, fix)

    def _line_of(self, key: str, value: str | None) -> int | None:
        for first, lines, table in self._statements():
            if key in _dotted_keys(table):
                spellings = [] if value is None else _spellings(value)
                holding = (n for n, line in enumerate(lines, first) if any(text in line for text in spellings))
                return next(holding, first)
        return None

    def _statements(self) -> Iterator[tuple[int, list[str], dict[str, Any]]]:
        """Each statement's first line, its lines, and what it sets. tomllib keeps no positions, so it gets pieces."""
        import tomllib

        header = ""
        lines: list[str] = []
        for number, line in enumerate(self.text.split("\n"), 1):
            if not lines and line.lstrip().startswith("["):
                header, line = line, ""
            lines.append(line)
            if len(lines) > 1 and not re.search(_MAY_END_VALUE, line):
                continue  # A long list would otherwise be parsed again for each of its items.
            try:
                table = tomllib.loads("\n".join([header, *lines]))
            except tomllib.TOMLDecodeError:
                continue  # It goes on in the next line.
            yield number - len(lines) + 1, lines, table
            lines = []


def _dotted_keys(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in table.items():
        yield prefix + name
        if isinstance(value, dict):
            yield from _dotted_keys(value, f"{prefix}{name}.")


def _spellings(value: str) -> list[str]:
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return [f"'{value}'", f'"{escaped}"']
