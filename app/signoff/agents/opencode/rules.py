"""Permission rules that make OpenCode ask, derived from those that it has.

The last matching rule wins, so a blanket "ask" would also replace the user's denies. Instead an agent's own rules are
repeated after it, in their order, with each allow turned into an ask.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from signoff.core.tools import Action

_ALSO = {
    Action.READ: ("read", "grep", "glob"),
    Action.FETCH: ("webfetch", "websearch"),
}
# To OpenCode the key "edit *" matches just what "edit" does. As a new key it is merged in after all of the user's,
# which keeps our order, and it tells our rules from theirs.
_OURS = " *"


class Rule(NamedTuple):
    tool: str
    pattern: str
    effect: str


@dataclass(frozen=True, slots=True)
class Profile:
    """What OpenCode calls an agent: build, plan, explore, or one of the user's."""

    name: str
    rules: tuple[Rule, ...]
    primary: bool = True
    hidden: bool = False
    defined: bool = True
    """False if nothing but permission rules may have brought it into being."""


def tools_to_guard(also_ask: Iterable[Action], shell: str, task: str) -> tuple[str, ...]:
    also = _ALSO | {Action.TASK: (task,)}
    return ("edit", shell, *sorted(tool for action in also_ask for tool in also.get(action, ())))


def _deciding(rules: Iterable[Rule], tool: str) -> dict[str, str]:
    """The patterns that can decide a call of this tool, in order, each with its effect."""
    effects: dict[str, str] = {}
    for rule in rules:
        if fnmatchcase(tool, rule.tool.removesuffix(_OURS)):
            if rule.pattern == "*":
                effects.clear()
            effects.pop(rule.pattern, None)
            effects[rule.pattern] = rule.effect
    return effects


def asking(profile: Profile, tools: Sequence[str]) -> list[Rule]:
    theirs = [rule for rule in profile.rules if not rule.tool.endswith(_OURS)]
    return [
        Rule(tool, pattern, "deny" if effect == "deny" else "ask")
        for tool in tools
        for pattern, effect in _deciding(theirs, tool).items()
    ]


def asks(profile: Profile, tools: Sequence[str]) -> bool:
    """Whether the derived rules are the ones in force."""
    in_force = [Rule(tool, *entry) for tool in tools for entry in _deciding(profile.rules, tool).items()]
    return in_force == asking(profile, tools)


def asking_config(profiles: Iterable[Profile], tools: Sequence[str]) -> dict[str, Any]:
    """OpenCode 1's config for these profiles. Its subagents inherit no ask from their session, so it takes this."""
    agents: dict[str, Any] = {}
    for profile in profiles:
        for rule in asking(profile, tools):
            permission = agents.setdefault(profile.name, {"permission": {}})["permission"]
            permission.setdefault(rule.tool + _OURS, {})[rule.pattern] = rule.effect
    return {"agent": agents}


def choose(profiles: Sequence[Profile], planning: bool) -> Profile:
    """The planning profile, else the user's default, which servers list first."""
    usable = [profile for profile in profiles if profile.primary and not profile.hidden]
    return min(usable, key=lambda profile: (profile.name == "plan") != planning)
