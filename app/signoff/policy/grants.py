"""The rules that "always" can save for a request: the exact ones first, then wider ones."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.modes import Mode
from signoff.core.network import Attempt
from signoff.core.requests import PermissionRequest
from signoff.core.tools import UNKNOWN_SERVER, Action
from signoff.core.value import Value
from signoff.policy.commands import ShellCommand
from signoff.policy.connections import match_rules, rule_for_host
from signoff.policy.impact import Impact
from signoff.policy.judge import Policy, destruction
from signoff.policy.options import Arguments, read_options
from signoff.policy.places import is_under
from signoff.policy.programs import known_program, program_named
from signoff.policy.rules import READ_ONLY, Effect, Rule, exactly, parse_rule, rule_text
from signoff.policy.runs import Run, Runs, needing_no_rule, rule_for, simplest_form

_MOST_RULES = 12
_LONGEST_RULE = 1000
_MOST_WORDS = 100
_SHIPS = re.compile(r"deploy|install|publish|release|upload|push|ship|migrate|destroy", re.IGNORECASE)


class GrantOption(Value):
    rules: tuple[str, ...]
    meaning: str


class HostGrants:
    """What may be saved for a connection out of the sandbox."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self.suggestion = (rule_for_host(attempt),)
        self.options = (GrantOption(self.suggestion, f"any connection to {attempt.destination}"),)

    def problem(self, texts: Sequence[str]) -> str:
        """Why these rules cannot be saved for it. Empty if they can."""
        if len(texts) != 1 or len(texts[0]) > _LONGEST_RULE:
            return "Give one rule that is short enough to read."
        try:
            rule = parse_rule(texts[0], Effect.ALLOW, "typed")
        except SignoffError as error:
            return f"Not a valid rule. {error.failure.why} {error.failure.remedy}"
        return "" if match_rules(self._attempt, [rule]).allowing else "Does not cover this request."


class Grants:
    """What may be saved for one request. Making it looks at the disk; after that `problem` is quick."""

    def __init__(self, policy: Policy, request: PermissionRequest, rules: Sequence[Rule] = ()) -> None:
        """`rules` are those in force."""
        self._policy = policy
        self._rules = rules
        self._impact, self._matches = policy.survey(request, rules)
        self._readers = {run for run, ways in self._impact.runs.items() if self._impact.read_only.covers(run, ways)}
        found: dict[tuple[str, ...], GrantOption] = {}
        for alternatives in self._candidates():
            if offer := next((offer for offer in alternatives if not self.problem(offer.rules)), None):
                found.setdefault(offer.rules, offer)
        self.options = tuple(found.values())
        """Only what would let this request through next time, and is short enough to read. The narrowest first."""
        self.suggestion = self._suggestion()
        """The rules that its card offers in one key, if any."""

    def problem(self, texts: Sequence[str]) -> str:
        """Why these rules cannot be saved for the request. Empty if they can."""
        if not texts:
            return "There is no rule."
        if len(texts) > _MOST_RULES or max(map(len, texts)) > _LONGEST_RULE:
            return "That is too long to read as a rule."
        try:
            typed = [parse_rule(text, Effect.ALLOW, "typed") for text in texts]
        except SignoffError as error:
            return f"Not a valid rule. {error.failure.why} {error.failure.remedy}"
        verdict = self._policy.decide(self._impact, self._matches, Mode.ASK, [*typed, *self._rules])
        if verdict.effect is not Effect.ALLOW:
            return "Does not cover this request."
        unused = next((rule for rule in typed if rule not in verdict.rules), None)
        return f"This request has no use for {unused}." if unused else ""

    def _candidates(self) -> Iterator[list[GrantOption]]:
        """From narrow to wide. Of each list, the first that works is offered."""
        request = self._impact.request
        if request.action is not Action.RUN or not request.footprint.command:
            yield from _other_candidates(self._impact)
            return
        commands = self._commands()
        exact = [exactly(command.source or run.command.source) for run, command in commands.items()]
        yield [
            _offer(Action.RUN, exact, "exactly this command", "exactly these commands"),
            _offer(Action.RUN, [exactly(request.footprint.command.strip(" \t\n"))], "exactly this command line"),
        ]
        wider = list(map(_widened, commands.values()))
        yield [_offer(Action.RUN, wider, "this command with any arguments", "these commands, with any arguments for *")]
        if self._readers & commands.keys():
            meaning = "commands that only read inside the project, such as ls, cat, grep and git status"
            rules = self._with_the_set(commands)
            yield [GrantOption(rules, f"the rest of this line, and {meaning}" if rules[1:] else meaning)]

    def _suggestion(self) -> tuple[str, ...]:
        """Only for reading and for routine commands. Any other rule deserves the dialog."""
        commands = self._commands()
        others = [command for run, command in commands.items() if run not in self._readers]
        if not all(_is_routine(command) and not _ships(command) for command in others):
            return ()
        rules = self._with_the_set(commands)
        will_recur = all(_widened(command).endswith(" *") or _names_targets(command) for command in others)
        return rules if will_recur and any(option.rules == rules for option in self.options) else ()

    def _with_the_set(self, commands: Mapping[Run, ShellCommand]) -> tuple[str, ...]:
        others = [rule_text(Action.RUN, _widened(each)) for run, each in commands.items() if run not in self._readers]
        return (*dict.fromkeys(others), *[READ_ONLY] * bool(self._readers & commands.keys()))

    def _commands(self) -> dict[Run, ShellCommand]:
        """The line's own commands that no rule covers yet."""
        runs = self._impact.runs
        allowing = [rule for rule in self._rules if rule.effect is Effect.ALLOW and rule.action is Action.RUN]
        exempt = needing_no_rule(runs)
        outermost: dict[Run, None] = {}
        for run in runs:
            if run not in exempt and not rule_for(run, runs, allowing, self._impact.read_only.covers):
                outermost[_outermost(run, runs, exempt)] = None
        return {run: simplest_form(run, runs) for run in outermost}


def _outermost(run: Run, runs: Runs, exempt: set[Run]) -> Run:
    """The command that a rule names for it: the first of its runners that needs one, if its words can be spelled."""
    chain = [run]
    while chain[0].runner:
        chain.insert(0, chain[0].runner)
    found = next(each for each in chain if each not in exempt)
    return found if simplest_form(found, runs).source else chain[0]


def _offer(action: Action, patterns: Sequence[str], one: str, several: str = "") -> GrantOption:
    rules = tuple(rule_text(action, pattern) for pattern in dict.fromkeys(patterns))
    return GrantOption(rules, several if len(rules) > 1 else one)


def _other_candidates(impact: Impact) -> Iterator[list[GrantOption]]:
    request, action = impact.request, impact.request.action
    if action in (Action.READ, Action.SEARCH):
        templates = [access.place.label for access in impact.accesses if access.place.protected]
        yield [_offer(Action.READ, list(map(exactly, templates)), "reading this template", "reading these templates")]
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
        if (tool := request.footprint.mcp) and tool.server != UNKNOWN_SERVER:
            yield [_offer(action, [f"{exactly(tool.server)}: *"], f"every tool of the MCP server {tool.server}")]


def _widened(command: ShellCommand) -> str:
    length = 0 if command.assignments else _fixed_words(command)
    prefix = command.words[:length]
    if not prefix or not all(word.literal for word in prefix):
        return exactly(command.source)
    return f"{exactly(shlex.join(word.text for word in prefix))} *"


def _fixed_words(command: ShellCommand) -> int:
    """After how many words any arguments may be offered, as in `git status` and `uv run pytest`. 0 if after none."""
    if inner := _tool_behind(command):
        length = _fixed_words(inner) if _is_routine(inner) else 0
        return length and len(command.words) - len(inner.words) + length
    name, words = command.name, [word.text for word in command.words]
    program, length, due = program_named(name), 1, 0
    while not (program.exact_only or program.takes_targets or program.runs_commands or destruction(command)):
        due = max(due, program.subcommands)
        if not due:
            return length
        if not (words[length:] and re.fullmatch(r"\w[\w:.-]*", words[length])):
            break
        name, length, due = f"{name} {words[length]}", length + 1, due - 1
        program = known_program(name) or program_named("*")
    return 0


def _tool_behind(command: ShellCommand) -> ShellCommand | None:
    arguments = read_options(command)
    is_clear = arguments.program.runs_tools and len(arguments.rest) == 1 and len(command.words) <= _MOST_WORDS
    return ShellCommand(arguments.rest[0][1]) if is_clear else None


def _tool_of(command: ShellCommand) -> Arguments:
    while inner := _tool_behind(command):
        command = inner
    return read_options(command)


def _is_routine(command: ShellCommand) -> bool:
    return _tool_of(command).program.routine


def _names_targets(command: ShellCommand) -> bool:
    is_plain = not command.assignments and all(word.literal for word in command.words)
    return is_plain and _tool_of(command).program.takes_targets


def _ships(command: ShellCommand) -> bool:
    """By its name, a target or a script has effects beyond the project, as `make deploy` and `npm run release` do."""
    tool = _tool_of(command)
    names_jobs = tool.program.takes_targets or tool.program.subcommands
    return bool(names_jobs) and any(_SHIPS.search(word.text) for word in tool.after_subcommands)


def _path_pattern(path: Path) -> str:
    return ("./" if path.parts[:1] == ("~",) else "") + exactly(str(path))
