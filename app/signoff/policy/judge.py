"""A request in; allow, ask or deny, and the reason, out.

The first of these that applies decides: deny rules; `plan`'s ban on edits; a protected path, a path outside the
project or a command that cannot be parsed; ask rules; allow rules; the mode.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from signoff.core.modes import Mode
from signoff.core.requests import PermissionRequest
from signoff.core.tools import Action
from signoff.policy import matching
from signoff.policy.places import Places, Protected
from signoff.policy.programs import destruction
from signoff.policy.reach import Reach, survey
from signoff.policy.rules import Effect, Rule

_PLAN_REASON = "The user is in plan mode, where files cannot be changed. Describe the change instead of making it."
_MOST_NAMED = 5


@dataclass(frozen=True, slots=True)
class Verdict:
    effect: Effect
    by: str
    """"mode edits", "rule run(make *)"."""
    reason: str = ""
    """For the model, with a deny."""
    warnings: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    """Those that decided."""


class Policy:
    """Keeps no state, so any thread may use it. It looks at the disk, to follow links."""

    def __init__(self, directory: Path, protected: Callable[[], Protected], environment: Mapping[str, str]) -> None:
        self._directory = directory
        self._protected = protected
        self._home = Path(environment.get("HOME") or Path.home())

    def survey(self, request: PermissionRequest) -> Reach:
        return survey(request, Places(self._directory, self._protected()), self._home)

    def judge(self, request: PermissionRequest, mode: Mode, rules: Sequence[Rule]) -> Verdict:
        reach = self.survey(request)
        restricting = [rule for rule in rules if rule.effect is not Effect.ALLOW]
        caught = [rule for rule in restricting if self._catches(rule, reach)]
        suspected = [rule for rule in restricting if rule not in caught and _may_catch(rule, reach)]
        asking = [rule for rule in caught if rule.effect is Effect.ASK]
        hazards = _hazards(reach)
        warnings = _unique(
            *hazards,
            *(f"Your rule {rule} asks about this" for rule in asking),
            *(f"It may turn out to match your {rule.effect} rule {rule}" for rule in suspected),
            *(f"Destructive: {harm}" for command in reach.script.everything if (harm := destruction(command))),
        )

        def by_rules(effect: Effect, deciding: Iterable[Rule], reason: str = "") -> Verdict:
            found = tuple(dict.fromkeys(deciding))
            by = f"rule{'s' if len(found) > 1 else ''} {', '.join(map(str, found))}"
            return Verdict(effect, by, reason, warnings, found)

        if denying := next((rule for rule in caught if rule.effect is Effect.DENY), None):
            reason = f"The user's rule {denying} forbids this. Do not try to do the same thing in another way."
            return by_rules(Effect.DENY, [denying], reason)
        if mode is Mode.PLAN and (request.action is Action.EDIT or request.footprint.changes):
            return Verdict(Effect.DENY, "mode plan", _PLAN_REASON, warnings)
        if hazards:
            return Verdict(Effect.ASK, "a check that holds in every mode", warnings=warnings)
        if asking or suspected:
            return by_rules(Effect.ASK, asking + suspected)
        if allowing := self._allowing([rule for rule in rules if rule.effect is Effect.ALLOW], reach):
            return by_rules(Effect.ALLOW, allowing)
        return Verdict(Effect.ALLOW if _mode_allows(mode, reach) else Effect.ASK, f"mode {mode}", warnings=warnings)

    def _catches(self, rule: Rule, reach: Reach) -> bool:
        """Whether a deny or ask rule matches any part of the request."""
        request = reach.request
        if rule.action is request.action and matching.matches_everything(rule):
            return True
        match rule.action:
            case Action.RUN:
                return any(matching.catches_command(rule, command) for command in reach.script.everything)
            case Action.EDIT | Action.READ:
                places = reach.places(rule.action)
                return any(matching.matches_place(rule, place, reach.project, self._home) for place in places)
            case Action.FETCH:
                return reach.url is not None and matching.matches_url(rule, reach.url)
            case _:
                return rule.action is request.action and matching.matches_title(rule, request.title)

    def _allowing(self, rules: list[Rule], reach: Reach) -> list[Rule]:
        """The rules that between them cover every part of the request; none unless they do."""
        request, script = reach.request, reach.script

        def of(action: Action) -> list[Rule]:
            return [rule for rule in rules if rule.action is action]

        parts: list[Iterable[Rule]] = []
        if request.footprint.command:
            if whole := [rule for rule in of(Action.RUN) if matching.is_verbatim(rule, request.footprint.command)]:
                parts.append(whole)
            elif script.plain and script.commands:
                parts += [[r for r in of(Action.RUN) if matching.allows_command(r, one)] for one in script.commands]
            else:
                return []
        if request.action is Action.EDIT or request.footprint.changes:
            parts += [
                [rule for rule in of(Action.EDIT) if matching.matches_place(rule, place, reach.project, self._home)]
                for place in reach.places(Action.EDIT)
            ]
        if request.action is Action.FETCH:
            url = reach.url
            fetching = of(Action.FETCH)
            parts.append(
                [r for r in fetching if (matching.matches_url(r, url) if url else matching.matches_everything(r))]
            )
        elif request.action in (Action.TASK, Action.OTHER):
            parts.append([rule for rule in of(request.action) if matching.matches_title(rule, request.title)])
        return [next(iter(part)) for part in parts] if all(parts) else []


def _may_catch(rule: Rule, reach: Reach) -> bool:
    if rule.action is Action.FETCH:
        return reach.request.action is Action.FETCH and reach.url is None
    commands = reach.script.everything if rule.action is Action.RUN else []
    return any(matching.may_catch_command(rule, command) for command in commands)


def _hazards(reach: Reach) -> list[str]:
    """What needs a card in every mode."""
    kinds = {
        "Outside the project": _unique(*(place.label for _, place in reach.files if not place.inside)),
        "Protected path": _unique(*(place.label for _, place in reach.files if place.protected)),
    }
    return [f"{kind}: {_listed(labels)}" for kind, labels in kinds.items() if labels] + reach.doubts[:_MOST_NAMED]


def _mode_allows(mode: Mode, reach: Reach) -> bool:
    request = reach.request
    if mode is Mode.AUTO:
        return True
    if request.footprint.command or request.footprint.urls:
        return False
    if request.action in (Action.READ, Action.SEARCH) and not request.footprint.changes:
        return bool(reach.places(Action.READ))  # A search that names no folder may be a search of the web.
    return request.action is Action.EDIT and mode is Mode.EDITS


def _unique(*texts: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _listed(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - _MOST_NAMED:,} more" if len(labels) > _MOST_NAMED else ""
    return ", ".join(labels[:_MOST_NAMED]) + more
