"""Reads a command's arguments by `read_only.toml`. Unlike `options.py` it never guesses: what is not listed fails."""

import re
import tomllib
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from signoff.core.value import Value
from signoff.policy.snippets import only_prints_sed

_LISTS = ("flags", "values", "attached", "instead", "listing", "summary", "patch")


class SafeProgram(Value):
    """`read_only.toml` explains each field."""

    flags: frozenset[str] = frozenset()
    values: frozenset[str] = frozenset()
    attached: frozenset[str] = frozenset()
    instead: frozenset[str] = frozenset()
    listing: frozenset[str] = frozenset()
    summary: frozenset[str] = frozenset()
    patch: frozenset[str] = frozenset()
    numbers: bool = False
    first: str = ""
    most: int | None = None
    style: str = ""
    forbids: str = ""
    any_glob: bool = False
    shows: bool = False


@dataclass(slots=True)
class SafeCall:
    program: SafeProgram
    options: list[tuple[str, str]] = field(default_factory=list)
    """Each with its value, which may be empty."""
    paths: list[str] = field(default_factory=list)
    """The operands that may name files."""
    after_dashes: int = 0
    """How many operands follow `--`."""

    def has(self, names: frozenset[str]) -> bool:
        return any(option in names for option, _ in self.options)

    def values_of(self, *names: str) -> list[str]:
        return [value for option, value in self.options if option in names]


@cache
def safe_programs() -> dict[str, SafeProgram]:
    table = tomllib.loads(Path(__file__).with_name("read_only.toml").read_text(encoding="utf-8"))
    merged: dict[str, dict[str, Any]] = {}
    for entry in table["programs"]:
        for name in entry.pop("names").split(","):
            settings = merged.setdefault(name.strip(), {})
            for key, value in entry.items():
                settings[key] = frozenset([*settings.get(key, ()), *value.split()]) if key in _LISTS else value
    return {name: SafeProgram(**settings) for name, settings in merged.items()}


def git_subcommand(words: Sequence[str]) -> tuple[list[str], list[str]] | None:
    """The folders that `-C` names, and the command without git's own options. None if one of those is not listed."""
    own, rest = SafeCall(safe_programs()["git"]), deque(words[1:])
    while rest and rest[0].startswith("-"):
        if not _take_option(own, rest):
            return None
    for length in (1, 2):
        if (name := " ".join(["git", *list(rest)[:length]])) != "git" and name in safe_programs():
            return own.values_of("-C"), [name, *list(rest)[length:]]
    return None


def safe_call(words: Sequence[str]) -> SafeCall | None:
    """The first word holds any subcommands. None unless the program and each of its options are in the set."""
    program = safe_programs().get(words[0])
    if program is None or (program.forbids and any(re.search(program.forbids, word) for word in words[1:])):
        return None
    call, rest = SafeCall(program), deque(words[1:] if program.style != "text" else ())
    operands: list[str] = []
    while rest:
        if rest[0] == "--" and program.style != "words":
            operands += list(rest)[1:]
            call.after_dashes = len(rest) - 1
            break
        if rest[0] not in program.flags and (rest[0] == "-" or not rest[0].startswith("-")):
            operands.append(rest.popleft())
        elif not _take_option(call, rest):
            return None
        elif operands and (program.most is not None or program.first == "sed"):
            return None  # to the tools of macOS, an option after an operand is one more operand
    scripts = call.values_of(*program.instead)
    if program.first and not scripts:
        scripts, operands = operands[:1], operands[1:]
    if program.first == "sed" and not all(map(only_prints_sed, scripts)):
        return None
    is_too_many = program.most is not None and len(operands) > program.most and not call.has(program.listing)
    # Some of git's commands drop a `--` and hand the rest to another, which reads options again.
    if is_too_many or any(operand.startswith("-") and operand != "-" for operand in operands):
        return None
    call.paths = operands
    return call


def _take_option(call: SafeCall, rest: deque[str]) -> bool:
    """Takes one word of options from `rest`, and the next word if that is a value. False if any is not listed."""
    program, word = call.program, rest.popleft()
    if program.numbers and re.fullmatch("-[0-9]+", word):
        call.options.append((word, ""))
        return True
    if program.style == "words":
        return _take(call, word, None, rest)
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        return _take(call, name, value if equals else None, rest)
    for index, letter in enumerate(word[1:], 2):
        if f"-{letter}" not in program.flags:
            return _take(call, f"-{letter}", word[index:] or None, rest)
        call.options.append((f"-{letter}", ""))
    return word != "-"


def _take(call: SafeCall, option: str, value: str | None, rest: deque[str]) -> bool:
    program = call.program
    if option in program.values and value is None:
        # git reads its arguments in several passes, and one of them may take this value for an option.
        if not rest or re.match("-[^0-9]", rest[0]):
            return False
        value = rest.popleft()
    call.options.append((option, value or ""))
    return option in program.values or option in program.attached or (option in program.flags and value is None)
