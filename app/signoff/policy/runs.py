"""Whether allow rules cover a line. They are read narrowly: each command needs one, also behind a runner."""

from collections.abc import Iterable, Sequence

from signoff.core.value import Value
from signoff.policy.commands import ShellCommand
from signoff.policy.programs import ArgumentRole, program_named
from signoff.policy.rules import WILDCARD, Rule, command_words, marked
from signoff.policy.wildcards import fits_sequence, fits_text

_FIND_WRITES = frozenset({"-delete", "-fls", "-fprint", "-fprint0", "-fprintf"})


class Run(Value):
    command: ShellCommand
    runner: "Run | None"
    is_plain: bool
    """The line that holds it does nothing but run its commands."""


def rules_covering(line: str, runs: Iterable[Run], rules: Sequence[Rule]) -> list[Rule] | None:
    if whole := [rule for rule in rules if _is_verbatim(rule, line)]:
        return whole[:1]
    runs, used = list(runs), []
    runners = {run.runner for run in runs}
    for run in runs:
        if rule := _own_rule(run, rules) or _runners_rule(run, rules):
            used.append(rule)
        elif not (run in runners and _only_runs(run)):
            return None
    return used


def _own_rule(run: Run, rules: Sequence[Rule]) -> Rule | None:
    return next((rule for rule in rules if run.is_plain and _allows(rule, run.command)), None)


def _runners_rule(run: Run, rules: Sequence[Rule]) -> Rule | None:
    """A runner's rule covers what it runs only if it spells that out, as `run(uv run pytest *)` does."""
    runner = run.runner
    while runner:
        for rule in rules:
            names = [word for word in (command_words(rule.pattern) or ())[1:] if word != WILDCARD]
            is_named = run.is_plain and any(_names(word, run.command) for word in names)
            if (is_named or WILDCARD not in marked(rule.pattern)) and _own_rule(runner, [rule]):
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
    writes = any(
        program.options.get(word.text.partition("=")[0]) is ArgumentRole.WRITE or word.text[:2] == "-o"
        for word in command.words[1:3]
    )
    return (
        run.is_plain
        and program.transparent
        and command.words[0].text == command.name
        and not (command.assignments or writes)
    )


def _is_verbatim(rule: Rule, source: str) -> bool:
    return marked(rule.pattern) == source.strip(" \t\n")


def _allows(rule: Rule, command: ShellCommand) -> bool:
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
    if command.name == "find" and any(word.text in _FIND_WRITES and word.text not in pattern for word in words):
        return False
    return fits_sequence(pattern, words, WILDCARD, lambda part, word: word.literal and fits_text(part, word.text))
