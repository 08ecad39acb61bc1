"""Whether allow rules cover a line. They are read narrowly: each command needs one, also behind a runner."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence

from signoff.boundary.views import FileView
from signoff.core.value import Value, replace
from signoff.policy.commands import Output, ShellCommand, Word
from signoff.policy.options import read_options
from signoff.policy.programs import ArgumentRole, program_named
from signoff.policy.rules import WILDCARD, Rule, command_words, marked
from signoff.policy.wildcards import fits_sequence, fits_text

_FIND_WRITES = frozenset({"-delete", "-fls", "-fprint", "-fprint0", "-fprintf"})


class Run(Value):
    command: ShellCommand
    runner: "Run | None"
    is_plain: bool
    """The line that holds it does nothing but run its commands."""


class Expanded(Value):
    """One way in which a command may come out, in one of the folders in which it may run."""

    command: ShellCommand
    folder: str
    has_variables: bool
    """The line sets some for it."""
    view: FileView


Runs = Mapping[Run, Sequence[Expanded]]
InSet = Callable[[Run, Sequence[Expanded]], bool]


def rules_covering(line: str, runs: Runs, rules: Sequence[Rule], is_read_only: InSet) -> list[Rule] | None:
    if whole := [rule for rule in rules if not rule.is_set and _is_verbatim(rule, line)]:
        return whole[:1]
    used, exempt = [], needing_no_rule(runs)
    for run in runs:
        if rule := rule_for(run, runs, rules, is_read_only):
            used.append(rule)
        elif run not in exempt:
            return None
    return used


def rule_for(run: Run, runs: Runs, rules: Sequence[Rule], is_read_only: InSet) -> Rule | None:
    patterns = [rule for rule in rules if not rule.is_set]
    sets = (rule for rule in rules if rule.is_set and is_read_only(run, runs[run]))
    return _own_rule(run, runs, patterns) or _runners_rule(run, runs, patterns) or next(sets, None)


def needing_no_rule(runs: Runs) -> set[Run]:
    """Those that do nothing by themselves: `timeout`, a `cd` that stays where it is, and the `cat` of a message."""
    runners = {run.runner for run in runs}
    quoted = {
        (run.runner, part.position)
        for run in runs
        for word in run.command.words[1:]
        for part in word.parts
        if isinstance(part, Output) and part.quoted
    }
    return {
        run
        for run in runs
        if (run in runners and _only_runs(run))
        or (_stays(run, runs[run], "cd") and len(run.command.words) == 2)
        or ((run.runner, run.command.position) in quoted and _prints_its_text(run))
    }


def simplest_form(run: Run, runs: Runs) -> ShellCommand:
    """Without a `-C` that names the folder in which git would run anyway, and with a source if it had none."""
    command = run.command
    is_redundant = _stays(run, runs[run], "git", "-C")
    if command.source and not is_redundant:
        return command
    words = (command.words[0], *command.words[3:]) if is_redundant else command.words
    is_literal = all(word.literal for word in words) and not command.assignments
    source = shlex.join(word.text for word in words)
    return replace(command, words=words, source=source if is_literal else "")


def _stays(run: Run, expansions: Sequence[Expanded], *start: str) -> bool:
    """It begins with these words, and the next one is the folder that it is in."""
    words, at = run.command.words, len(start)
    if not (run.is_plain and expansions and words[at:]) or tuple(word.text for word in words[:at]) != start:
        return False

    def is_here(each: Expanded) -> bool:
        given = each.command.words[at:]
        if each.has_variables or not given or given[0].doubt or not re.match(r"/|\.(?:/|$)", given[0].text):
            return False
        target = os.path.join(each.folder, given[0].text)
        # `cd` drops `link/..` before it follows the link, and git does so after.
        return set(map(each.view.realpath, (target, os.path.normpath(target)))) == {each.view.realpath(each.folder)}

    is_one_word = words[at].literal or re.fullmatch(r"~/[\w./-]+", words[at].text)
    return bool(is_one_word) and all(map(is_here, expansions))


def _prints_its_text(run: Run) -> bool:
    command = run.command
    is_bare_cat = [word.text for word in command.words] == ["cat"] and not command.assignments
    return run.is_plain and is_bare_cat and isinstance(command.input, Word) and command.input.literal


def _own_rule(run: Run, runs: Runs, rules: Sequence[Rule]) -> Rule | None:
    if not (run.is_plain and rules):
        return None
    forms = {run.command, simplest_form(run, runs)}
    expansions = [run.command, *(each.command for each in runs[run])] if run.command.name == "find" else []
    writes = {word.text for command in expansions for word in command.words} & _FIND_WRITES
    return next((rule for rule in rules if any(_allows(rule, form, writes) for form in forms)), None)


def _runners_rule(run: Run, runs: Runs, rules: Sequence[Rule]) -> Rule | None:
    """A runner's rule covers what it runs only if it spells that out, as `run(uv run pytest *)` does."""
    runner = run.runner
    while runner:
        for rule in rules:
            names = [word for word in (command_words(rule.pattern) or ())[1:] if word != WILDCARD]
            is_named = run.is_plain and any(_names(word, run.command) for word in names)
            if (is_named or WILDCARD not in marked(rule.pattern)) and _own_rule(runner, runs, [rule]):
                return rule
        runner = runner.runner
    return None


def _names(word: str, command: ShellCommand) -> bool:
    """With the version that a package runner takes, or as the first word of a shell's line."""
    first = command.words[0].text
    return fits_text(word, first) or word.startswith((f"{first}@", f"{first}==", f"{first} "))


def _only_runs(run: Run) -> bool:
    command = run.command
    program = program_named(command.name)
    return (
        run.is_plain
        and program.transparent
        and command.words[0].text == command.name
        and not (command.assignments or read_options(command).of(ArgumentRole.WRITE))
    )


def _is_verbatim(rule: Rule, source: str) -> bool:
    return marked(rule.pattern) == source.strip(" \t\n")


def _allows(rule: Rule, command: ShellCommand, must_name: set[str]) -> bool:
    """A word that the shell computes could be anything, so only a `*` of its own covers it. So it is with input."""
    takes_program = command.input is not None and program_named(command.name).runs_input
    if (command.is_fed or takes_program) and WILDCARD not in marked(rule.pattern):
        return False
    if _is_verbatim(rule, command.source):
        return True
    pattern = command_words(rule.pattern)
    if not pattern or len(command.assignments) != next((n for n, word in enumerate(pattern) if "=" not in word), 0):
        return False
    words = command.assignments + command.words
    if not must_name.issubset(pattern):
        return False
    return fits_sequence(pattern, words, WILDCARD, lambda part, word: word.literal and fits_text(part, word.text))
