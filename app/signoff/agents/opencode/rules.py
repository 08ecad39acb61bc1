"""Permission rules that make OpenCode ask about every tool, derived from those that it has.

The last matching rule wins, so a blanket "ask" would also replace the user's denies. Instead an agent's own rules are
repeated after it, with each allow turned into an ask.
"""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any, NamedTuple

from signoff.core.models import ModelChoice
from signoff.core.value import Value

OUTSIDE = "external_directory"
"""OpenCode's extra request for a path outside the project. The tool's own request names that path too."""
HARMLESS = ("question", "todoread", "todowrite")
# To OpenCode the key "edit *" matches just what "edit" does. As a new key it is merged in after all of the user's,
# which keeps our order, and it tells our rules from theirs.
_OURS = " *"


class OpenCodeRule(NamedTuple):
    tool: str
    pattern: str
    effect: str


class Profile(Value):
    """What OpenCode calls an agent: build, plan, explore, or one of the user's."""

    name: str
    rules: tuple[OpenCodeRule, ...]
    primary: bool = True
    hidden: bool = False
    defined: bool = True
    """False if nothing but permission rules may have brought it into being."""
    description: str = ""
    model: ModelChoice | None = None


class Exceptions(Value):
    """The tools that are not made to ask."""

    unchanged: tuple[str, ...] = HARMLESS
    off: tuple[str, ...] = ()
    """Denied, which also hides them from the model. A name may hold wildcards."""


def asking(profile: Profile, exceptions: Exceptions) -> list[OpenCodeRule]:
    """First the rules for many tools, in their order. Then, for each tool that is named, all that can decide it."""
    theirs = [rule for rule in profile.rules if not rule.tool.endswith(_OURS)]

    def effect_for(tool: str, effect: str) -> str:
        if effect == "deny" or tool in exceptions.unchanged:
            return effect
        return "allow" if tool == OUTSIDE else "ask"

    rules = [OpenCodeRule("*", "*", "ask")]
    rules += [rule._replace(effect=effect_for(rule.tool, rule.effect)) for rule in theirs if "*" in rule.tool]
    for tool in sorted({rule.tool for rule in theirs if "*" not in rule.tool} | {OUTSIDE, *exceptions.unchanged}):
        if not any(fnmatchcase(tool, off) for off in exceptions.off):
            own = [OpenCodeRule(tool, "*", "ask"), *(rule for rule in theirs if fnmatchcase(tool, rule.tool))]
            rules += [OpenCodeRule(tool, rule.pattern, effect_for(tool, rule.effect)) for rule in own]
    rules += [OpenCodeRule(tool, "*", "deny") for tool in exceptions.off]
    return [rule for _, run in groupby(rules, lambda rule: rule.tool) for rule in _deciding(run)]


def _deciding(rules: Iterable[OpenCodeRule]) -> list[OpenCodeRule]:
    """Of consecutive rules for one tool, those that make a difference."""
    kept: list[OpenCodeRule] = []
    for rule in rules:
        if rule.pattern == "*":
            kept = [rule]
        elif kept != [rule._replace(pattern="*")]:
            kept = [*(other for other in kept if other.pattern != rule.pattern), rule]
    return kept


def _keyed(rules: Iterable[OpenCodeRule]) -> dict[str, dict[str, str]]:
    """The rules as config. A key can stand only once, so one that comes again gets another star, which adds nothing."""
    keyed: dict[str, dict[str, str]] = {}
    for tool, run in groupby(rules, lambda rule: rule.tool):
        while "*" in tool and tool + _OURS in keyed:
            tool = tool.replace("*", "**", 1)
        keyed[tool + _OURS] = {rule.pattern: rule.effect for rule in run}
    return keyed


def asks(profile: Profile, exceptions: Exceptions) -> bool:
    """Whether the derived rules are the ones in force."""
    wanted = [
        OpenCodeRule(key, *entry) for key, run in _keyed(asking(profile, exceptions)).items() for entry in run.items()
    ]
    rules = list(profile.rules)
    while rules and rules[-1].tool == OUTSIDE:  # OpenCode 1 adds one for its own folder of long outputs
        rules.pop()
    return rules[-len(wanted) :] == wanted


def asking_config(profiles: Iterable[Profile], exceptions: Exceptions) -> dict[str, Any]:
    """OpenCode 1's config for these profiles. Its subagents inherit no ask from their session, so it takes this."""
    return {"agent": {profile.name: {"permission": _keyed(asking(profile, exceptions))} for profile in profiles}}


def choose(profiles: Sequence[Profile], planning: bool, chosen: str = "") -> Profile:
    """The planning profile, else the chosen one, else the user's default, which servers list first."""
    usable = [profile for profile in profiles if profile.primary and not profile.hidden]
    return min(usable, key=lambda profile: ((profile.name == "plan") != planning, profile.name != chosen))
