"""Follows a command line to every command that it runs, through shells and the programs that run others."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise

from signoff.core.tools import Action
from signoff.core.value import Value, field, replace
from signoff.policy import feeding
from signoff.policy.bash import parse
from signoff.policy.commands import ShellCommand, Word
from signoff.policy.effects import Call, add_files, urls_of
from signoff.policy.files import Files
from signoff.policy.folders import TooManyFiles
from signoff.policy.options import Arguments, read_options
from signoff.policy.places import is_under
from signoff.policy.programs import ArgumentRole, known_program
from signoff.policy.runs import Expanded, Run
from signoff.policy.shared_git import shared_change
from signoff.policy.shell_state import ShellState, entered_by

_RESERVED = frozenset("! { } [[ ]] if then elif else fi for while until do done case esac select function".split())  # noqa: SIM905
_EVALUATORS = ("eval", "alias", "coproc")
_VERSION = re.compile(r"(?<=\w)(?:@|==|>=|~=|\[)[^/]*$")
_DEEPEST = 8
_MOST_CALLS = 20_000
_MOST_STARTS = 200


class _Context(Value):
    run: Run | None = None
    """The command that an allow rule must cover, and that has led here."""
    depth: int = 0
    variables: Mapping[str, Sequence[Word]] = field(default_factory=dict)
    """What it sets for the commands that it starts."""


class Tracer:
    def __init__(self, files: Files, environment: Mapping[str, str]) -> None:
        self._files, self._environment = files, environment
        self.runs: dict[Run, list[Expanded]] = {}
        """The commands that allow rules must cover, each with the ways in which it may come out."""
        self.commands: dict[ShellCommand, None] = {}
        """Each way in which a command may come out, for deny and ask rules."""
        self.urls: list[str] = []
        self.shared: list[str] = []
        self._consulted: set[str] = set()
        self._calls = 0

    def trace(self, line: str, folder: str) -> None:
        self._line(Word(line), folder, _Context())
        with self._bounded():
            if len(self.runs) > 1 or ">" in line:
                self._files.follow_copied_links()
            written = [one.place.real for one in self._files.accesses if one.action is Action.EDIT and one.is_sure]
            if any(is_under(path, other) for path in self._consulted for other in written):
                raise TooManyFiles("it takes names from a file that it also changes")

    @contextmanager
    def _bounded(self) -> Iterator[None]:
        """The rest of the line is still followed, since a deny rule may match there."""
        try:
            yield
        except TooManyFiles as error:
            self._files.cannot_tell(error)

    def _doubt(self, why: str) -> None:
        self._files.unknowns.append(f"Cannot be parsed: {why}")

    def _line(self, line: Word, folder: str, context: _Context) -> None:
        script = parse(line.text)
        for doubt in script.doubts:
            self._doubt(doubt)
        shell = ShellState(script, folder, self._files.folders, self._environment, context.variables, self._consulted)
        is_plain = script.plain and line.literal and all(map(_is_plain, script.commands))
        if not script.commands:
            self.runs[Run(ShellCommand((Word(""),)), context.run, is_plain=False)] = []
        for command in script.commands:
            self.runs.setdefault(run := Run(command, context.run, is_plain), [])
            self.commands[command] = None
            with self._bounded():
                if self._has_plain_name(command):
                    self._expand(command, shell, _Context(run, context.depth))
        for redirect in script.redirects:
            with self._bounded():
                for start in shell.folders_at(redirect.position):
                    for word in {word for words in shell.expansions([redirect.target], start) for word in words}:
                        name = word.holding("./-") if word.text == "-" else word
                        self._files.use(ArgumentRole.WRITE if redirect.writes else ArgumentRole.READ, name, [start])

    def _has_plain_name(self, command: ShellCommand) -> bool:
        first = command.words[0]
        if not first.literal and not re.fullmatch(r"~/[\w./-]+|\[", first.text):
            self._doubt(f"the name of a command is computed: {first.text[:200]}")
        elif first.text in _RESERVED or "=" in first.text:
            self._doubt(f"{first.text[:200]} stands where a command's name belongs")
        else:
            return True
        return False

    def _expand(self, command: ShellCommand, shell: ShellState, context: _Context) -> None:
        for folder in shell.folders_at(command.position):
            given = tuple(value for word in command.assignments for value in shell.whole_values(word, folder))
            for arguments in shell.expansions(command.words[1:], folder):
                expanded = replace(command, words=(command.words[0], *arguments), assignments=given)
                self._call(expanded, folder, shell, context)

    def _call(self, command: ShellCommand, folder: str, shell: ShellState, context: _Context) -> None:
        self._calls += 1
        if self._calls > _MOST_CALLS:
            raise TooManyFiles(f"it may run more than {_MOST_CALLS:,} commands")
        self.commands[command] = None
        variables, view = dict(context.variables), shell.folders.view
        for assignment in command.assignments:
            name, _, value = assignment.text.partition("=")
            variables[name] = [*variables.get(name, ()), assignment.holding(value)]
            # A search path, or the home of a toolchain, is full of folders outside the project.
            is_lookup = assignment.doubt or name.endswith(("PATH", "HOME", "ROOT"))
            self._files.use(ArgumentRole.LOOK if is_lookup else ArgumentRole.NAME, assignment.holding(value), [folder])
        if context.run:
            self.runs[context.run].append(Expanded(command, folder, bool(variables or shell.inherited), view))
        context, arguments = replace(context, variables=variables), read_options(command)
        if command.name in ("cd", "pushd"):
            for entered in entered_by(command.words[1:], folder, self._environment["HOME"], view):
                self._files.touch(Action.RUN, entered)
        elif arguments.program.style == "find":
            for words, start in feeding.find_commands(call := Call(command, arguments, folder, shell), self._files):
                self._run_command(replace(call, folder=start), words, context)
        elif arguments.is_unclear or _has_computed_options(command, arguments):
            self._doubt(f"{arguments.name} has an option that signoff does not know, or a computed one")
        else:
            call = Call(command, arguments, self._working_folder(arguments, folder), shell)
            self.urls += urls_of(arguments)
            if shared := shared_change(call, self._files.folders.places):
                self.shared.append(shared)
            self._run_others(call, context)
            with self._bounded():
                add_files(call, self._files)

    def _working_folder(self, arguments: Arguments, folder: str) -> str:
        for word in arguments.of(ArgumentRole.FOLDER):
            if word.doubt:
                raise TooManyFiles(f"{arguments.name} works in a computed folder")
            self._files.touch(Action.RUN, folder := os.path.join(folder, word.text))
        return folder

    def _run_others(self, call: Call, context: _Context) -> None:
        arguments, style = call.arguments, call.arguments.program.style
        if doubt := _unseen_script(arguments):
            self._doubt(doubt)
        if style == "shell":
            context = replace(context, variables={**context.variables, **_positional(arguments)})
        for word in arguments.of(ArgumentRole.LINE):
            if not (word.literal and word.text in ("", "-")):  # with these, trap runs nothing
                self._run_text(call, word, context)
        self._run_elsewhere(arguments)
        for role, words in arguments.rest or [(ArgumentRole.WORDS, ())] * (style == "parallel"):
            if style == "parallel":
                for line in feeding.parallel_lines(call, words):
                    self._run_text(call, line, context)
            elif style == "xargs":
                for filled in feeding.xargs_commands(call, words):
                    self._run_command(replace(call, command=replace(call.command, input=None)), filled, context)
            elif role is ArgumentRole.WORDS:
                self._run_text(call, feeding.joined(words), context)
            else:
                self._run_command(call, words, context, needs_rule=role is ArgumentRole.COMMAND)

    def _run_text(self, call: Call, text: Word, context: _Context) -> None:
        if text.doubt:
            self._doubt("a shell is given computed text to run")
        if self._may_go_deeper(context):
            variables = {**call.shell.exported(), **context.variables}
            self._line(text, call.folder, _Context(context.run, context.depth + 1, variables))

    def _run_command(self, call: Call, words: Sequence[Word], context: _Context, *, needs_rule: bool = True) -> None:
        start = next((n for n, word in enumerate(words) if not re.match(r"\w+=(?!=)", word.text)), None)
        if start is None or not self._may_go_deeper(context):
            return
        name = words[start].holding(_VERSION.sub("", words[start].text))  # a package runner takes a version
        inner = replace(call.command, words=(name, *words[start + 1 :]), assignments=tuple(words[:start]), source="")
        if not self._has_plain_name(inner):
            return
        run = context.run
        if needs_rule:
            self.runs.setdefault(run := Run(inner, run, _is_plain(inner) and (run is None or run.is_plain)), [])
        self._call(inner, call.folder, call.shell, replace(context, run=run, depth=context.depth + 1))

    def _may_go_deeper(self, context: _Context) -> bool:
        if context.depth >= _DEEPEST:
            self._doubt("its commands are nested too deeply")
        return context.depth < _DEEPEST

    def _run_elsewhere(self, arguments: Arguments) -> None:
        """Words that may start a command, on another machine or as a script. Only deny and ask rules apply to it."""
        words, starts = arguments.after_subcommands, set(map(id, arguments.of(ArgumentRole.ELSEWHERE)))
        if arguments.program.style in ("shell", "script"):
            starts.update(map(id, arguments.of(ArgumentRole.LOOK)[:1]))
        elif not known_program(arguments.name):
            starts.update(id(word) for before, word in pairwise(words) if before.text == "--")
        for index in [n for n, word in enumerate(words[:_MOST_STARTS]) if id(word) in starts]:
            self.commands[ShellCommand(words[index:])] = None
            if " " in words[index].text:
                self.commands.update(dict.fromkeys(parse(words[index].text).commands))


def _unseen_script(arguments: Arguments) -> str | None:
    """Why we cannot read what a shell is told to run."""
    name, script = arguments.name, next(iter(arguments.of(ArgumentRole.LOOK)), None)
    is_piped = script is not None and script.text.startswith("/dev/")
    if name in _EVALUATORS:
        return f"{name} runs text as a command"
    if name in ("source", ".") and is_piped:
        return f"{name} runs what another command prints"
    if arguments.program.style != "shell" or arguments.has("-c --version --help"):
        return None
    if script is None or is_piped or arguments.has("-s"):
        return f"{name} runs whatever its input says"
    return f"what {name} runs is computed" if script.doubt else None


def _positional(arguments: Arguments) -> dict[str, list[Word]]:
    """`$0`, `$1` and so on, after `sh -c LINE`. A `shift` may bring any of the later ones to any place."""
    roles = [role for role, _ in arguments.values]
    given = (
        [word for _, word in arguments.values[roles.index(ArgumentRole.LINE) + 1 :]]
        if ArgumentRole.LINE in roles
        else []
    )
    return {str(n): given[n:] if n else given[:1] for n in range(len(given[:10]))} | dict.fromkeys(
        "@*" * bool(given[1:]), given[1:]
    )


def _is_plain(command: ShellCommand) -> bool:
    """Its own words evaluate no text: -v names a variable, and a name's subscript is evaluated."""
    arguments = command.words[1:]
    if command.name in ("cd", "pushd"):
        is_known = all(word.literal or re.fullmatch(r"~/[\w./-]+", word.text) for word in arguments)
        return len(arguments) == 1 and is_known and not arguments[0].text.startswith("-")
    options = {"printf": arguments[:1], "test": arguments}.get(command.name, ())
    return all(word.literal and not word.text.startswith("-v") for word in options)


def _has_computed_options(command: ShellCommand, arguments: Arguments) -> bool:
    if not arguments.rest:
        return False
    before = command.words[1 : len(command.words) - len(arguments.rest[-1][1])]
    return any(word.doubt for word in before)
