"""The rules that "always" can save for a request: the exact ones first, then wider ones."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action
from signoff.core.value import Value
from signoff.policy.commands import ShellCommand
from signoff.policy.impact import Impact
from signoff.policy.judge import Policy, destruction
from signoff.policy.places import is_under
from signoff.policy.programs import known_program, program_named
from signoff.policy.rules import Effect, Rule, exactly, parse_rule, rule_text

_MOST_RULES = 12
_LONGEST_RULE = 1000


class GrantOption(Value):
    rules: tuple[str, ...]
    meaning: str


def offers(policy: Policy, request: PermissionRequest, rules: Sequence[Rule] = ()) -> tuple[GrantOption, ...]:
    """Only what would let this request through next time, given the `rules` in force, and is short enough to read."""
    restricting = [rule for rule in rules if rule.effect is not Effect.ALLOW]

    def works(offer: GrantOption) -> bool:
        if not 0 < len(offer.rules) <= _MOST_RULES or max(map(len, offer.rules)) > _LONGEST_RULE:
            return False
        try:
            granted = [parse_rule(text, Effect.ALLOW, "offer") for text in offer.rules]
        except SignoffError:
            return False  # No rule can spell this request.
        return policy.judge(request, Mode.ASK, restricting + granted).effect is Effect.ALLOW

    found: dict[tuple[str, ...], GrantOption] = {}
    for alternatives in _candidates(policy.survey(request, ())[0]):
        if offer := next(filter(works, alternatives), None):
            found.setdefault(offer.rules, offer)
    return tuple(found.values())


def _offer(action: Action, patterns: Sequence[str], one: str, several: str = "") -> GrantOption:
    rules = tuple(rule_text(action, pattern) for pattern in dict.fromkeys(patterns))
    return GrantOption(rules, several if len(rules) > 1 else one)


def _candidates(impact: Impact) -> Iterator[list[GrantOption]]:
    """From narrow to wide. Of each list, the first that works is offered."""
    request, action = impact.request, impact.request.action
    if action is Action.RUN and request.footprint.command:
        commands = [run.command for run in impact.runs if run.runner is None]
        yield [
            _offer(action, [exactly(c.source) for c in commands], "exactly this command", "exactly these commands"),
            _offer(action, [exactly(request.footprint.command.strip(" \t\n"))], "exactly this command line"),
        ]
        wider = [_widened(command) for command in commands]
        yield [_offer(action, wider, "this command with any arguments", "these commands, with any arguments for *")]
    elif action is Action.EDIT:
        paths = [
            Path(place.real).relative_to(impact.project)
            for place in impact.changed
            if is_under(place.real, impact.project)
        ]
        yield [_offer(action, [_path_pattern(path) for path in paths], "edits of this file", "edits of these files")]
        if all(path.parent.name for path in paths):
            folders = [f"{_path_pattern(path.parent)}/**" for path in paths]
            yield [_offer(action, folders, "edits anywhere in this folder", "edits anywhere in these folders")]
        yield [_offer(action, ["**"], "edits anywhere in the project, except of protected files")]
    elif action is Action.FETCH and len(impact.urls) == 1:
        url = impact.urls[0]._replace(fragment="", path=impact.urls[0].path or "/")
        yield [_offer(action, [exactly(url.geturl())], "exactly this URL")]
        yield [_offer(action, [f"{url.scheme}://{exactly(url.netloc)}/*"], f"any page of {url.netloc}")]
    elif action is Action.TASK:
        yield [_offer(action, [exactly(request.title)], "subagents with this title")]
        yield [_offer(action, ["*"], "any subagent")]
    elif action is Action.OTHER:
        yield [_offer(action, [exactly(request.title)], "this tool, with any arguments")]


def _widened(command: ShellCommand) -> str:
    prefix = None if command.assignments else _widest_prefix(command)
    return f"{exactly(shlex.join(prefix))} *" if prefix else exactly(command.source)


def _widest_prefix(command: ShellCommand) -> tuple[str, ...] | None:
    """The words after which any arguments may be offered: `make`, `git status`, `npm run lint`."""
    name, words = command.name, [word.text for word in command.words]
    program, length, due = program_named(name), 1, 0
    while not (program.exact_only or program.runs_commands or destruction(command)):
        due = max(due, program.subcommands)
        if not due:
            return tuple(words[:length])
        if not (words[length:] and re.fullmatch(r"\w[\w:.-]*", words[length])):
            break
        name, length, due = f"{name} {words[length]}", length + 1, due - 1
        program = known_program(name) or program_named("*")
    return None


def _path_pattern(path: Path) -> str:
    return ("./" if path.parts[:1] == ("~",) else "") + exactly(str(path))
