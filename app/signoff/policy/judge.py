"""A request in; allow, ask or deny, and the reason, out.

The first of these that applies decides: deny rules; `plan`'s ban on edits; a protected path, a path outside the
project or anything unknown; ask rules, and deny rules that may match; allow rules; the mode.

In a sandbox the third step holds only for the real folders that it may write to, and for an unknown that could hide
something from a rule. A request is judged there as the agent sees it, with the copy at the project's path.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from signoff.boundary.views import FileView
from signoff.core.modes import Mode
from signoff.core.path_map import PathMap
from signoff.core.requests import PermissionRequest
from signoff.core.tools import UNKNOWN_SERVER, Action
from signoff.core.value import Value, replace
from signoff.policy import command_patterns, matching
from signoff.policy.commands import ShellCommand
from signoff.policy.files import Access
from signoff.policy.folders import Folders
from signoff.policy.impact import Impact, survey
from signoff.policy.options import read_options
from signoff.policy.path_patterns import PathPattern
from signoff.policy.places import Places, Protected, is_under
from signoff.policy.programs import harm_of
from signoff.policy.rules import READ_ONLY, WILDCARD, Effect, Rule, command_words, marked, parse_rule
from signoff.policy.runs import rules_covering

_PLAN_REASON = "The user is in plan mode, where files cannot be changed. Describe the change instead of making it."
_LOOPBACK = ("localhost", "127.0.0.1", "0.0.0.0", "::1")
_MOST_NAMED = 5


class Verdict(Value):
    effect: Effect
    by: str
    """"mode edits", "rule run(make *)"."""
    reason: str = ""
    """For the model, with a deny."""
    warnings: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    """Those that decided."""
    is_restricted: bool = False
    """A rule or a check holds it back, whatever the mode."""
    risks: tuple[str, ...] = ()
    """The warnings that name a harm, without those that only say what could not be told."""


class Match(Value):
    rule: Rule
    is_sure: bool
    file: str = ""


class Surroundings(Value):
    """How the folder that the agent works in stands to the user's project."""

    view: FileView = FileView()
    worktree: PathMap = PathMap()
    """Rules that name the project's files also bind those of this copy."""
    writable: tuple[str, ...] | None = None
    """In a sandbox, the real folders that it may change. None where nothing confines the request."""


class Policy:
    """Keeps no state, so any thread may use it. It looks at the disk, to follow links and to expand globs."""

    def __init__(
        self,
        directory: Path,
        protected: Callable[[], Protected],
        environment: Mapping[str, str],
        surroundings: Surroundings,
    ) -> None:
        """`directory` and `environment` are as the agent has them."""
        self._surroundings = surroundings
        self._places: Callable[[], Places] = lambda: Places(
            directory, protected(), surroundings.view, surroundings.worktree
        )
        self._home = environment.get("HOME") or str(Path.home())
        self._environment = {**environment, "HOME": self._home}

    def fix_places(self) -> None:
        """For many requests at one moment and in one thread: what is protected is looked for only once."""
        self._places = cache(self._places)

    def survey(self, request: PermissionRequest, rules: Sequence[Rule]) -> tuple[Impact, list[Match]]:
        """With the deny and ask rules that match."""
        view, worktree = self._surroundings.view, self._surroundings.worktree
        if view.sandbox:
            request = replace(request, footprint=view.sandbox.footprint_to_project(request.footprint))
        places = self._places()
        restricting = [rule for rule in rules if rule.effect is not Effect.ALLOW]
        patterns = {
            rule: PathPattern(rule.pattern, places, self._home)
            for rule in restricting
            if rule.action in (Action.EDIT, Action.READ)
        }
        impact = survey(request, Folders(places, list(patterns.values())), self._environment)
        if worktree.copy and any(rule.action is Action.RUN for rule in restricting):
            impact.commands += _with_project_paths(impact.commands, worktree)
        return impact, [match for rule in restricting if (match := _match(rule, impact, patterns.get(rule)))]

    def judge(self, request: PermissionRequest, mode: Mode, rules: Sequence[Rule]) -> Verdict:
        impact, matches = self.survey(request, rules)
        verdict = self.decide(impact, matches, mode, rules)
        return replace(verdict, risks=tuple(text for text in verdict.warnings if text not in impact.unknowns))

    def only_reads(self, request: PermissionRequest, rules: Sequence[Rule] = ()) -> bool:
        """Whether it only reads inside the project, by a tool or by `@read-only`, and none of `rules` holds it back."""
        given = [*(rule for rule in rules if rule.effect is not Effect.ALLOW), parse_rule(READ_ONLY, Effect.ALLOW, "")]
        return self.judge(request, Mode.ASK, given).effect is Effect.ALLOW

    def decide(self, impact: Impact, matches: list[Match], mode: Mode, rules: Sequence[Rule]) -> Verdict:
        """`rules` may have other allow rules than the survey was given."""
        request, allow_rules = impact.request, [rule for rule in rules if rule.effect is Effect.ALLOW]
        templates = self._named_templates(allow_rules, impact)
        accesses, unknowns = [access for access in impact.accesses if access not in templates], impact.unknowns
        if (writable := self._surroundings.writable) is not None:
            accesses = [one for one in accesses if _reaches_any(one, writable)]
            if mode is Mode.AUTO and not writable and not _may_elude(rules, impact):
                unknowns = []
        hazards = _hazards(accesses, impact.shared, unknowns)
        warnings = _unique(
            *hazards,
            *map(_warning, matches),
            *(f"Destructive: {harm}" for command in impact.commands[:1000] if (harm := destruction(command))),
        )

        def by_rules(effect: Effect, deciding: Iterable[Rule], reason: str = "") -> Verdict:
            found = tuple(dict.fromkeys(deciding))
            by = f"rule{'s' if len(found) > 1 else ''} {', '.join(map(str, found))}"
            return Verdict(effect, by, reason, warnings, found, effect is not Effect.ALLOW)

        if denying := next((match for match in matches if match.is_sure and match.rule.effect is Effect.DENY), None):
            which = f", because it touches {denying.file}" if denying.file else ""
            reason = f"The user's rule {denying.rule} forbids this{which}. Do not try to get round the rule."
            return by_rules(Effect.DENY, [denying.rule], reason)
        if mode is Mode.PLAN and (request.action is Action.EDIT or request.footprint.changes):
            return Verdict(Effect.DENY, "mode plan", _PLAN_REASON, warnings)
        if hazards:
            return Verdict(Effect.ASK, "a check that holds in every mode", warnings=warnings, is_restricted=True)
        if matches:
            return by_rules(Effect.ASK, (match.rule for match in matches))
        if (allowing := self._allowing(allow_rules, impact)) or (templates and _mode_allows(mode, request)):
            return by_rules(Effect.ALLOW, [*allowing, *templates.values()])
        return Verdict(Effect.ALLOW if _mode_allows(mode, request) else Effect.ASK, f"mode {mode}", warnings=warnings)

    def _named_templates(self, rules: list[Rule], impact: Impact) -> dict[Access, Rule]:
        """The accesses to files such as `.env.example` that a rule without a wildcard names, each with that rule."""
        exact = [rule for rule in rules if WILDCARD not in marked(rule.pattern) and not rule.is_set]

        def names(rule: Rule, access: Access) -> bool:
            if rule.action is Action.RUN:
                words = command_words(rule.pattern) or ()
                is_named = any(os.path.basename(word) == os.path.basename(access.place.real) for word in words)
                return is_named and bool(self._allowing([rule], impact))
            is_for_it = rule.action in (Action.EDIT, access.action) and not rule.pattern.endswith("/")
            return is_for_it and matching.allows_place(rule, access.place, impact.folders.places, self._home)

        places = impact.folders.places
        accesses = [one for one in impact.accesses if one.place.protected and places.is_template(one.place)]
        return {access: rule for access in accesses for rule in reversed(exact) if names(rule, access)}

    def _allowing(self, rules: list[Rule], impact: Impact) -> list[Rule]:
        """The rules that between them cover every part of the request; none unless they do."""
        request, footprint, places = impact.request, impact.request.footprint, impact.folders.places

        def of(action: Action) -> list[Rule]:
            return [rule for rule in rules if rule.action is action]

        if tool := footprint.mcp:
            return [rule for rule in of(Action.OTHER) if matching.allows_mcp_tool(rule, tool, footprint.tool)][:1]
        parts: list[list[Rule]] = []
        if footprint.command:
            covering = rules_covering(footprint.command, impact.runs, of(Action.RUN), impact.read_only.covers)
            parts += [[rule] for rule in covering] if covering else [[]]
        for place in impact.changed:
            parts.append([rule for rule in of(Action.EDIT) if matching.allows_place(rule, place, places, self._home)])
        if request.action in (Action.TASK, Action.OTHER):
            parts.append([rule for rule in of(request.action) if matching.matches_title(rule, request.title)])
        elif impact.urls:
            parts += [[rule for rule in of(Action.FETCH) if matching.matches_url(rule, url)] for url in impact.urls]
        elif request.action is Action.FETCH:
            parts.append(list(filter(matching.matches_everything, of(Action.FETCH))))
        return [part[0] for part in parts] if all(parts) else []


def destruction(command: ShellCommand) -> str | None:
    arguments = read_options(command)
    return harm_of(" ".join([arguments.name, *(word.text for word in arguments.after_subcommands[:200])]))


def _match(rule: Rule, impact: Impact, pattern: PathPattern | None) -> Match | None:
    """Whether a deny or ask rule matches any part of the request, or may."""
    request = impact.request
    if rule.action is request.action and matching.matches_everything(rule):
        return Match(rule, True)
    if pattern:
        found = [one for one in impact.accesses if one.action is rule.action and pattern.covers(one.place)]
        access = max(found, key=lambda one: one.is_sure, default=None)
        return Match(rule, access.is_sure, access.place.label) if access else None
    if rule.action is Action.RUN:
        is_sure = any(command_patterns.catches(rule, command) for command in impact.commands)
        may = any(command_patterns.may_catch(rule, command) for command in impact.commands)
    elif rule.action is Action.FETCH:
        # A command that talks to the user's own server does not fetch from the web.
        fetched = [url for url in impact.command_urls if url.hostname not in _LOOPBACK or "*" not in rule.pattern[:1]]
        is_sure = any(url.netloc and matching.matches_url(rule, url) for url in (*impact.urls, *fetched))
        may = any(not url.netloc for url in fetched) or (request.action is Action.FETCH and not impact.urls)
    else:
        names = [request.title] * (rule.action is request.action)
        if rule.action is Action.OTHER and request.footprint.tool and not matching.matches_everything(rule):
            names.append(request.footprint.tool)
        is_sure = any(matching.matches_title(rule, name) for name in names)
        tool = request.footprint.mcp if rule.action is Action.OTHER else None
        may = tool is not None and tool.server == UNKNOWN_SERVER and matching.may_name_mcp_tool(rule, tool)
    return Match(rule, is_sure) if is_sure or may else None


def _warning(match: Match) -> str:
    which = f": {match.file}" if match.file else ""
    if match.is_sure:
        return f"Your rule {match.rule} asks about this{which}"
    return f"It may turn out to match your {match.rule.effect} rule {match.rule}{which}"


def _hazards(accesses: list[Access], shared: list[str], unknowns: list[str]) -> list[str]:
    """What needs a card in every mode."""
    kinds = {
        "Outside the project": _unique(
            *(one.place.label for one in accesses if one.is_bounded and not one.place.inside)
        ),
        "Protected path": _unique(*(one.place.label for one in accesses if one.place.protected and not one.is_listing)),
        "Shared with your own repository": _unique(*shared),
    }
    return [f"{kind}: {_listed(labels)}" for kind, labels in kinds.items() if labels] + unknowns[:_MOST_NAMED]


def _with_project_paths(commands: list[ShellCommand], worktree: PathMap) -> list[ShellCommand]:
    """Those that name the worktree, as they would read in the project."""
    naming = [command for command in commands if any(worktree.copy in word.text for word in command.words)]
    return [
        replace(one, words=tuple(word.holding(worktree.text_to_project(word.text)) for word in one.words), source="")
        for one in naming
    ]


def _reaches_any(access: Access, folders: Sequence[str]) -> bool:
    """A folder that is changed whole takes those in it along."""
    path, is_edit = access.place.real, access.action is Action.EDIT and access.is_sure
    return any(is_under(path, folder) or (is_edit and is_under(folder, path)) for folder in folders)


def _may_elude(rules: Sequence[Rule], impact: Impact) -> bool:
    """Whether what is unknown could be something that a deny or ask rule is about. The proxy sees to hosts."""
    actions = {Action.READ, Action.EDIT, *[Action.RUN] * impact.may_hide_commands}
    if impact.urls:
        actions.add(Action.FETCH)
    return any(rule.effect is not Effect.ALLOW and rule.action in actions for rule in rules)


def _mode_allows(mode: Mode, request: PermissionRequest) -> bool:
    footprint = request.footprint
    if mode is Mode.AUTO:
        return True
    if footprint.commands or footprint.urls:
        return False
    if request.action in (Action.READ, Action.SEARCH) and not footprint.changes:
        return bool(footprint.reads)  # A search that names no folder may be a search of the web.
    return request.action is Action.EDIT and mode is Mode.EDITS


def _unique(*texts: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _listed(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - _MOST_NAMED:,} more" if len(labels) > _MOST_NAMED else ""
    return ", ".join(labels[:_MOST_NAMED]) + more
