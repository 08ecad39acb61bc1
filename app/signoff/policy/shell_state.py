"""The values that a line's words may take: by its variables, the output of its commands and the folders it enters.

Order is followed only where it is sure. Elsewhere every value that a variable gets anywhere in the line counts.
"""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod

from signoff.boundary.views import FileView
from signoff.core.value import replace
from signoff.policy.commands import (
    UNKNOWN_WORD,
    UNKNOWN_WORDS,
    Assignment,
    Doubt,
    Output,
    Redirect,
    Script,
    ShellCommand,
    Variable,
    Word,
)
from signoff.policy.expansion import HOME, Values, expand, expand_whole, inputs_of
from signoff.policy.folders import Folders, TooManyFiles
from signoff.policy.options import read_options
from signoff.policy.outputs import ANY_FILE, LISTS, Lines, Printing, lines_of, printed_by
from signoff.policy.programs import ArgumentRole, program_named

_MOST_FOLDERS = 32
_MOST_COMBINATIONS = 5000
_MOST_STEPS = 300_000
"""Each command is held against the moves, loops and assignments of the whole line."""
_DEEPEST = 24
_NUMBERS = frozenset({"?", "$", "!", "#", "RANDOM", "SECONDS", "UID", "EUID", "PPID", "BASHPID", "LINENO"})
_SHELLS_OWN = re.compile(r"[-_@*\d]+|OLDPWD|REPLY|MAPFILE|OPTARG|BASH\w*|DIRSTACK")
_REMOVING = frozenset({"rm", "rmdir", "mv", "chmod", "-delete", "clean", "checkout", "switch", "stash"})
_SAMPLED_FROM = 50
_CHANGE_EXPANSION = frozenset({"IFS", "GLOBIGNORE", "CDPATH", "PWD"})


@dataclass(slots=True)
class ShellState:
    script: Script
    start: str
    folders: Folders
    environment: Mapping[str, str]
    inherited: Mapping[str, Sequence[Word]]
    """The variables of the line that runs this one, and its arguments."""
    consulted: set[str]
    """The files whose present contents were taken for the output of a command."""
    _commands: dict[int, ShellCommand] = field(init=False)
    _moves: list[ShellCommand] = field(init=False)
    _first_removal: int = field(init=False)
    _readers: list[ShellCommand] = field(init=False)
    _known: dict[object, list[Word]] = field(default_factory=dict)
    _entered: dict[tuple[int, str], list[str]] = field(default_factory=dict)
    _depth: int = 0
    _steps: int = 0

    def __post_init__(self) -> None:
        commands = self.script.commands
        self._commands = {command.position: command for command in commands}
        self._moves = [bare for command in commands if (bare := _unwrapped(command)).name in ("cd", "pushd", "popd")]
        removals = [one.position for one in commands if any(word.text in _REMOVING for word in one.words)]
        self._first_removal = 0 if removals and self.script.loops else min(removals, default=sys.maxsize)
        self._readers = [bare for command in commands if _sets_variables(bare := _unwrapped(command))]

    def folders_at(self, position: int) -> list[str]:
        """A loop counts with one earlier round, or none."""
        self._spend(len(self.script.loops))
        folders, done = [self.start], 0
        for loop in self.script.loops:
            if done <= loop.start <= position:
                folders = self._moved(folders, range(done, loop.start), position)
                folders = list(dict.fromkeys(folders + self._moved(folders, loop, loop.stop - 1)))
                done = loop.start if position in loop else loop.stop
        return self._moved(folders, range(done, position), position)

    def _moved(self, folders: list[str], span: range, position: int) -> list[str]:
        """Where the changes of folder within `span` may have led, as seen from `position`."""
        self._spend(len(self._moves))
        visited = [self.start, *folders]
        for command in self._moves:
            move, has_ended = command.move, position >= command.position + len(command.source.encode())
            if not (move and has_ended and command.position in span and position in move.shell):
                continue
            goes_back = command.name == "popd" or _goes_back(command.words)
            targets = visited if goes_back else [to for start in folders for to in self._entered_by(command, start)]
            has_run = position in move.unless_it_failed
            is_sure = position in move.if_it_worked or (has_run and self._can_enter(command, targets))
            folders = list(dict.fromkeys(targets if is_sure else folders + targets))
            visited = list(dict.fromkeys(visited + folders))
            if len(folders) > _MOST_FOLDERS:
                raise TooManyFiles("it changes folder too often to follow")
        return folders

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise TooManyFiles("it is too long to follow")

    def _can_enter(self, command: ShellCommand, targets: list[str]) -> bool:
        """It is surely there, and nothing before it in the line may have taken it away."""
        view = self.folders.view
        is_usable = all(view.isdir(target) and view.is_executable(target) for target in targets)
        is_plain = len(command.words) == 2 and command.name == "cd" and not _goes_back(command.words)
        goes_up = is_plain and not command.words[1].text.strip("./")
        return is_usable and is_plain and (goes_up or command.position <= self._first_removal)

    def _entered_by(self, move: ShellCommand, start: str) -> list[str]:
        if (key := (move.position, start)) not in self._entered:
            self._entered[key] = [start]  # in a loop, its own argument may ask again
            lists = self.expansions(move.words[1:], start)
            home, view = self.environment["HOME"], self.folders.view
            self._entered[key] = [to for words in lists for to in entered_by(words, start, home, view)]
        return self._entered[key]

    def expansions(self, words: Sequence[Word], folder: str) -> Iterator[tuple[Word, ...]]:
        """Each list of arguments that the words may become."""
        if not all(word.literal for word in words):
            self._check_settings()
        for values in self._combinations(words, folder):
            yield tuple(each for word in words for each in expand(word, values, folder, self.folders))

    def whole_values(self, word: Word, folder: str) -> list[Word]:
        return [expand_whole(word, values) for values in self._combinations([word], folder, splits=False)]

    def input_of(self, command: ShellCommand, folder: str) -> Lines:
        return self._sampled(self._all_input(command, folder), folder)

    def _sampled(self, lines: Lines, folder: str) -> Lines:
        return self.folders.sample(lines, folder) if lines and len(lines) > _SAMPLED_FROM else lines

    def _all_input(self, command: ShellCommand, folder: str) -> Lines:
        given = command.input
        if isinstance(given, Output):
            return self._output(given.position)
        if given is None:
            return None
        if isinstance(given, Word):
            texts = self.whole_values(given, folder)
            return (
                None
                if any(text.doubt for text in texts)
                else [line for text in texts for line in text.text.splitlines()]
            )
        assert isinstance(given, Redirect)
        names = [name for names in self.expansions([given.target], folder) for name in names]
        return _joined([None if name.doubt else self.read(os.path.join(folder, name.text)) for name in names])

    def read(self, path: str) -> Lines:
        self.consulted.add(self.folders.view.realpath(path))
        return lines_of(path, self.folders.view)

    def exported(self) -> dict[str, Sequence[Word]]:
        """What a shell that this line starts may inherit."""
        names = {assignment.name for assignment in self.script.assignments}
        return {**self.inherited, **{name: self._variable(Variable(name, -1, True), self.start) for name in names}}

    def _check_settings(self) -> None:
        self._spend(len(self.script.assignments))
        if changed := next((one.name for one in self.script.assignments if one.name in _CHANGE_EXPANSION), None):
            raise TooManyFiles(f"it sets {changed}")

    def _combinations(self, words: Sequence[Word], folder: str, *, splits: bool = True) -> Iterator[Values]:
        """A variable has one value throughout a command."""
        parts = [part for word in words for part in inputs_of(word)]
        choices = {_key(part): self._values_of(part, folder, splits) for part in parts}
        if prod(map(len, choices.values())) > _MOST_COMBINATIONS:
            raise TooManyFiles("its variables have too many values")
        for combination in product(*choices.values()):
            chosen = dict(zip(choices, combination, strict=True))
            yield {part: chosen[_key(part)] for part in parts}

    def _values_of(self, part: Variable | Output, folder: str, splits: bool) -> list[Word]:
        if (key := (part, folder, splits)) not in self._known:
            self._known[key] = [UNKNOWN_WORD]  # for a value that depends on itself
            self._depth += 1
            try:
                if self._depth < _DEEPEST:
                    found = (
                        self._variable(part, folder)
                        if isinstance(part, Variable)
                        else self._printed(part, folder, splits)
                    )
                    self._known[key] = list(dict.fromkeys(found))
            finally:
                self._depth -= 1
        return self._known[key]

    def _printed(self, output: Output, folder: str, splits: bool) -> list[Word]:
        """Each line is one value. Where it is split it stands twice: as the last operand, and as one before it."""
        if (lines := self._sampled(self._output(output.position), folder)) is None:
            return [UNKNOWN_WORD]
        doubled = splits and not output.quoted and len(lines) > 1
        printer = self._commands[output.position or 0]
        may_be_empty = not lines or read_options(printer).program.prints in LISTS
        return [Word(f"{line} {line}" if doubled else line, literal=False) for line in lines + [""] * may_be_empty]

    def _output(self, position: int | None) -> Lines:
        if position is None or (command := self._commands.get(position)) is None or self._depth >= _DEEPEST:
            return None
        self._depth += 1
        try:
            return _joined([lines for folder in self.folders_at(position) for lines in self._outputs(command, folder)])
        finally:
            self._depth -= 1

    def _outputs(self, command: ShellCommand, folder: str) -> Iterator[Lines]:
        for words in self.expansions(command.words, folder):
            if not words:
                yield None
                continue
            call = replace(command, words=words)
            yield printed_by(
                Printing(
                    call, read_options(call), folder, self.folders, lambda: self._all_input(command, folder), self.read
                )
            )

    def _variable(self, variable: Variable, folder: str) -> list[Word]:
        self._spend(len(self.script.assignments) + len(self._readers))
        name = variable.name
        if name in _NUMBERS or name == "PWD":
            return [Word(folder if name == "PWD" else "0", literal=False)]
        assignments = [one for one in self.script.assignments if one.name in (name, "*")]
        values = [value for one in assignments for value in self._assigned(one)]
        readers = [one for one in self._readers if any(name in word.text or not word.literal for word in one.words[1:])]
        values += [value for reader in readers for value in self._read_by(reader)]
        if name in self.inherited:
            return [*values, *self.inherited[name]]
        if any(variable.position in one.holds_in for one in assignments) or (readers and name not in self.environment):
            return values or [UNKNOWN_WORD if readers else Word(ANY_FILE, literal=False)]  # a loop over nothing
        if name in self.environment:
            return [*values, Word(self.environment[name], literal=False)]
        if _SHELLS_OWN.fullmatch(name) or variable == HOME:
            return [UNKNOWN_WORDS if name == "@" else UNKNOWN_WORD]
        return [*values, Word("", literal=False, doubt=Doubt.UNSET)]

    def _assigned(self, assignment: Assignment) -> Iterator[Word]:
        if assignment.values is None:
            yield UNKNOWN_WORD
        for folder in self.folders_at(assignment.position):
            for word in assignment.values or ():
                if assignment.is_loop:
                    expanded = [each for words in self.expansions([word], folder) for each in words]
                    yield from (replace(each, doubt=min(each.doubt, Doubt.UNKNOWN)) for each in expanded)
                else:
                    yield from self.whole_values(word, folder)

    def _read_by(self, reader: ShellCommand) -> list[Word]:
        arguments = read_options(reader)
        splits_plainly = all(word.text == "IFS=" for word in reader.assignments)
        lines = _joined([self.input_of(reader, folder) for folder in self.folders_at(reader.position)])
        if (
            lines is None
            or not splits_plainly
            or arguments.program.prints != "lines"
            or any("\\" in line for line in lines)
        ):
            return [UNKNOWN_WORD]
        return [Word(text, literal=False) for line in lines for text in (line, *line.split())]


def entered_by(arguments: Sequence[Word], start: str, home: str, view: FileView) -> list[str]:
    """Where a `cd` leads, unless it goes back. Raises `TooManyFiles` if we cannot tell."""
    if any(word.doubt for word in arguments):
        raise TooManyFiles("it enters a computed folder")
    if _goes_back(arguments):
        return []
    target = os.path.join(start, next((word.text for word in arguments if not word.text.startswith("-")), home))
    # Without -P, `..` goes back over a link.
    return [os.path.normpath(target), *[view.realpath(target)] * (".." in target)]


def _goes_back(words: Sequence[Word]) -> bool:
    return any(re.fullmatch(r"-|[-+]\d+", word.text) for word in words)


def _key(part: Variable | Output) -> object:
    return part.name if isinstance(part, Variable) else part


def _joined(parts: Sequence[Lines]) -> Lines:
    return None if None in parts else [line for part in parts for line in part or ()]


def _unwrapped(command: ShellCommand) -> ShellCommand:
    """These run a command of the shell's own in the same shell."""
    words = command.words
    while len(words) > 1 and words[0].text in ("builtin", "command", "time", "-p", "--"):
        words = words[1:]
    return command if words is command.words else replace(command, words=words)


def _sets_variables(command: ShellCommand) -> bool:
    if command.name == "printf":
        return any(word.text.startswith("-v") or not word.literal for word in command.words[1:2])
    return ArgumentRole.VARIABLE in program_named(command.name).operands
