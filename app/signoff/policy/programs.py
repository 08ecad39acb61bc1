"""What we know of particular programs. The knowledge itself is data, in `programs.toml`."""

import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any

from signoff.core.value import Value, field, replace


class ArgumentRole(StrEnum):
    """What a program does with an argument."""

    TEXT = "text"
    """No file: a number, a message, a format."""
    LIST = "list"
    """It lists it or tests for it, and shows nothing of a file's contents."""
    LOOK = "look"
    """It runs it, or may open it. That may be outside the project."""
    SOURCE = "source"
    """It may read it, as a compiler or a test runner does."""
    NAME = "name"
    """Like `ANY`, but a plain word is a subcommand or a target, and a folder's contents do not count."""
    ANY = "any"
    """We do not know. It may be a file, which may be read or changed."""
    READ = "read"
    WRITE = "write"
    MOVE = "move"
    """It is read and changed."""
    TARGET = "target"
    """The other files are copied or moved there."""
    FOLDER = "folder"
    """The program works there."""
    BASE = "base"
    """Some of the other files may be named from there."""
    MOUNT = "mount"
    """A container's, of which only the source is a path of ours."""
    PATCH = "patch"
    URL = "url"
    COMMAND = "command"
    """This word and all that follow are a command."""
    MODULE = "module"
    """The same, but a part of the program, so it needs no allow rule of its own."""
    ELSEWHERE = "elsewhere"
    """Any word from here on may start a command, in a container, on another host or from a package."""
    LINE = "line"
    """A shell runs it."""
    WORDS = "words"
    """A shell runs this word and all that follow, joined."""
    CODE = "code"
    SED = "sed"
    AWK = "awk"
    SETTING = "setting"
    """One of git's, which may name a program."""
    PATTERN = "pattern"
    """It is searched for in the files that are read."""
    ONLY = "only"
    """A glob for the names of the files to read in folders."""
    SKIP = "skip"
    SKIP_FILES = "skip_files"
    SKIP_FOLDERS = "skip_folders"
    MARK = "mark"
    """Stands for each line of the input, in the command."""
    VARIABLE = "variable"
    """It sets that variable, from its input."""
    UNKNOWN = "unknown"
    """It makes the program touch or run what we cannot see."""


class Program(Value):
    """`programs.toml` explains each field."""

    operands: str = "any*"
    options: Mapping[str, ArgumentRole] = field(default_factory=dict)
    flags: str | None = None
    switches: str = ""
    optional: str = ""
    instead: str = ""
    default: str = ""
    style: str = ""
    recursive: bool | str = False
    follows: bool | str = False
    hidden: bool | str = True
    ignores: bool = False
    negates: bool = False
    prints: str = ""
    same: tuple[str, ...] = ()
    implies: Mapping[str, str] = field(default_factory=dict)
    when: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    subcommands: int = 0
    transparent: bool = False
    runs_input: bool = False
    routine: bool = False
    takes_targets: bool = False
    runs_tools: bool = False
    exact_only: bool = False

    def given(self, options: Collection[str]) -> "Program":
        """As it behaves with these options."""
        program = self
        for names, entry in self.when.items():
            if has_option(options, names):
                program = _changed(program, entry)
        return program

    @property
    def runs_commands(self) -> bool:
        return any(
            role in self.operands
            for role in (ArgumentRole.COMMAND, ArgumentRole.MODULE, ArgumentRole.LINE, ArgumentRole.WORDS)
        )


def has_option(given: Iterable[str], wanted: bool | str) -> bool:
    """GNU programs take any start of a long option."""
    if isinstance(wanted, bool):
        return wanted
    names = wanted.split()
    return any(one in names or (one[:2] == "--" and any(name.startswith(one) for name in names)) for one in given)


def known_program(name: str) -> Program | None:
    """`name` may go on with subcommands."""
    programs, (first, space, rest) = _programs(), name.partition(" ")
    first = _table()["other_names"].get(first, first)
    return programs.get(first + space + rest) or programs.get(first.rstrip("0123456789.") + space + rest)


def other_spellings(name: str, operands: list[str]) -> list[list[str]]:
    """The operands, and the same with the usual name of their subcommand."""
    usual = _table()["other_subcommands"].get(" ".join([name, *operands[:1]]))
    return [operands, [usual, *operands[1:]]] if usual else [operands]


def program_named(name: str) -> Program:
    return known_program(name) or _programs()["*"]


def harm_of(line: str) -> str | None:
    """How a command, without the options before its subcommand, is plainly destructive."""
    harms: dict[str, str] = _table()["harms"]
    return next((harm for pattern, harm in harms.items() if re.fullmatch(pattern, line[:2000], re.DOTALL)), None)


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("programs.toml").read_text(encoding="utf-8"))


@cache
def _programs() -> dict[str, Program]:
    programs: dict[str, Program] = {}
    for entry in _table()["programs"]:
        settings = {key: value for key, value in entry.items() if key != "names"}
        new = _changed(programs.get("*", Program()), settings)
        for name in map(str.strip, entry["names"].split(",")):
            programs[name] = _changed(programs[name], settings) if name in programs else new
    return programs


def _changed(program: Program, entry: Mapping[str, Any]) -> Program:
    settings = set(Program.__struct_fields__)
    options = {
        option: ArgumentRole(key) for key, names in entry.items() if key not in settings for option in names.split()
    }
    changes = {key: value for key, value in entry.items() if key in settings}
    changes["when"] = {**program.when, **changes.get("when", {})}
    return replace(program, options={**program.options, **options}, **changes)
