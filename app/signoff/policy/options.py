"""Gives each argument of a command its role, by what the table says of the program."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from signoff.policy.commands import Doubt, ShellCommand, Word
from signoff.policy.programs import ArgumentRole, Program, has_option, known_program, program_named

_TAKES_THE_REST = (ArgumentRole.COMMAND, ArgumentRole.MODULE, ArgumentRole.WORDS)
_MOST_READINGS = 4


@dataclass(slots=True)
class Arguments:
    name: str
    """With its subcommands."""
    program: Program
    options: list[str] = field(default_factory=list)
    values: list[tuple[ArgumentRole, Word]] = field(default_factory=list)
    """In the order of the line."""
    rest: list[tuple[ArgumentRole, tuple[Word, ...]]] = field(default_factory=list)
    """The command that it runs. After an option that we do not know, each word at which that may start."""
    after_subcommands: tuple[Word, ...] = ()
    has_file_operand: bool = False
    is_unclear: bool = False
    """It has an option that we do not know, before the command that it runs."""

    def of(self, *roles: ArgumentRole) -> list[Word]:
        return [word for role, word in self.values if role in roles]

    def has(self, wanted: bool | str) -> bool:
        return has_option(self.options, wanted)


def read_options(command: ShellCommand) -> Arguments:
    found = Arguments(command.name, program_named(command.name), after_subcommands=command.words[1:])
    words = deque(command.words[1:])
    if found.program.style == "letters" and words and words[0].text.isalpha():
        words[0] = words[0].holding(f"-{words[0].text}")
    items = _items(found, words)
    program = found.program = found.program.given(found.options)
    roles = program.operands.split()[found.has(program.instead) :]
    if any(program.options.get(option) is ArgumentRole.TARGET for option, _ in items):
        roles = [role for role in roles if role != ArgumentRole.TARGET]
    operand_roles = iter(_spread(roles, sum(not option for option, _ in items)))
    for option, word in items:
        role = _role_of(option, program) if option else next(operand_roles)
        found.values.append((role, word))
        if option and role is ArgumentRole.NAME:  # an option's value may be a folder with a plain name
            found.values.append((ArgumentRole.SOURCE, word))
        found.has_file_operand |= not option and role == program.default
    return found


def _role_of(option: str, program: Program) -> ArgumentRole:
    return program.options.get(
        option, ArgumentRole.LOOK if ArgumentRole.ELSEWHERE in program.operands else ArgumentRole.NAME
    )


def _spread(roles: Sequence[str], count: int) -> list[ArgumentRole]:
    """The one with a star takes as many operands as the others leave."""
    star = next((n for n, role in enumerate(roles) if role.endswith("*")), None)
    if star is not None:
        roles = [*roles[:star], *[roles[star][:-1]] * max(0, count - len(roles) + 1), *roles[star + 1 :]]
    return [ArgumentRole(roles[n]) if n < len(roles) else ArgumentRole.ANY for n in range(count)]


def _items(found: Arguments, words: deque[Word]) -> list[tuple[str, Word]]:
    """Each value with its option, and each operand with none. It follows subcommands into their own entries."""
    items: list[tuple[str, Word]] = []
    operands, takes_options, may_be_value = 0, True, False
    while words:
        word, program = words.popleft(), found.program
        follows_unknown, may_be_value = may_be_value, False
        if takes_options and word.text == "--":
            takes_options = False
        elif takes_options and _is_option(word, program):
            values = list(_option(found, word, words))
            may_be_value = not values and program.flags is None and not has_option(found.options[-1:], program.switches)
            for option, value in values:
                if (role := program.options.get(option)) in _TAKES_THE_REST:
                    found.rest.append((role, (value, *words)))
                    return items
                items.append((option, value))
        elif not operands and program.subcommands and (subcommand := known_program(f"{found.name} {word.text}")):
            found.values += [(_role_of(option, program), value) for option, value in items]
            found.name, found.after_subcommands = f"{found.name} {word.text}", tuple(words)
            found.program, found.options, items = subcommand, [], []
        elif not operands and follows_unknown and program.subcommands and _has_subcommand(found.name, words):
            items.append((word.text, word))
        elif (role := _rest_role(found, operands)) is not None:
            found.rest.append((role, (word, *words)))
            if follows_unknown and words:
                items.append((found.options[-1], word))
            if not follows_unknown or len(found.rest) == _MOST_READINGS:
                found.is_unclear |= follows_unknown
                return items
        else:
            operands += 1
            takes_options &= program.style not in ("script", "shell")
            items.append(("", word))
    return items


def _has_subcommand(name: str, words: deque[Word]) -> bool:
    following = next((word for word in words if not word.text.startswith("-")), None)
    return following is not None and known_program(f"{name} {following.text}") is not None


def _rest_role(found: Arguments, operands: int) -> ArgumentRole | None:
    roles = found.program.given(found.options).operands.split()
    return ArgumentRole(roles[operands]) if operands < len(roles) and roles[operands] in _TAKES_THE_REST else None


def _is_option(word: Word, program: Program) -> bool:
    if program.style == "pairs":
        return bool(re.match(r"\w+=", word.text))
    starts = word.text.startswith("-") or (program.style == "shell" and bool(re.fullmatch(r"\+\w+", word.text)))
    return starts and (len(word.text) > 1 or "-" in (program.flags or "").split()) and program.style != "plain"


def _option(found: Arguments, word: Word, words: deque[Word]) -> Iterator[tuple[str, Word]]:
    program, text = found.program, word.text

    def with_value(option: str, attached: str | None) -> Iterator[tuple[str, Word]]:
        if attached is not None:
            yield option, word.holding(attached)
        elif words and (option not in program.optional.split() or not words[0].text):  # as in macOS's sed -i ''
            yield option, words.popleft()

    if word.doubt is Doubt.UNKNOWN_WORDS:
        yield "", word
    name, equals, attached = text.partition("=")
    if text.startswith("--") or program.style == "pairs" or (len(name) > 2 and name in program.options):
        name = _long_name(program, name)
        _note(found, name)
        if equals or name in program.options:
            yield from with_value(name, attached if equals else None)
        return
    if len(text) > 2 and f"-{text[1]}" not in program.options and not text[1:].isalnum():
        yield text, word.holding(text[2:])  # it may be the value of an option that we do not know
    valued: list[str] = []
    for index, letter in enumerate(text[1:64] or "-", 2):
        _note(found, option := f"-{letter}" if text != "-" else text)
        if option in program.options and program.style == "letters":
            valued.append(option)
        elif option in program.options:
            yield from with_value(option, text[index:] or None)
            return
    for option in valued:
        yield from with_value(option, None)


def _long_name(program: Program, name: str) -> str:
    """GNU programs take any start of a long option. Those that we know to take no value come first."""
    if (
        name in program.options
        or len(name) < 3
        or any(name in names.split() for names in (program.flags or "", *program.when))
    ):
        return name
    longer = [option for option in program.options if option.startswith(name)]
    takes_files = [
        option
        for option in longer
        if program.options[option]
        in (ArgumentRole.READ, ArgumentRole.WRITE, ArgumentRole.TARGET, ArgumentRole.UNKNOWN, ArgumentRole.FOLDER)
    ]
    return next(iter(takes_files), name)


def _note(found: Arguments, option: str) -> None:
    found.options.append(option)
    flags = found.program.flags
    found.is_unclear |= (
        flags is not None
        and option not in found.program.options
        and not has_option([option], f"{flags} --help --version")
    )
