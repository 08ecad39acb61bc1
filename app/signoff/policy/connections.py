"""The `fetch(…)` rules, held against a connection out of the sandbox. Unlike a tool call, a tunnel shows no path."""

import re
from collections.abc import Sequence
from urllib.parse import SplitResult, unquote

from signoff.core.network import Attempt
from signoff.core.tools import Action
from signoff.core.value import Value
from signoff.policy.matching import matches_url
from signoff.policy.rules import WILDCARD, Effect, Rule, rule_text

_ANY_PATH = f"/{WILDCARD}"
"""No URL holds it, so only a rule for all paths matches it."""


class Matches(Value):
    denying: Rule | None = None
    warnings: tuple[str, ...] = ()
    """One for each rule that makes it ask, whatever else allows it."""
    allowing: Rule | None = None


def match_rules(attempt: Attempt, rules: Sequence[Rule], *, is_provider: bool = False) -> Matches:
    """A rule for all hosts alike, such as `fetch(*)`, does not cut the agent off from its provider."""
    url = _url_of(attempt)
    fetching = [rule for rule in rules if rule.action is Action.FETCH]
    restricting = [rule for rule in fetching if rule.effect is not Effect.ALLOW]
    if is_provider:
        anywhere = url._replace(netloc=f"{WILDCARD}:{attempt.destination.port}")
        restricting = [rule for rule in restricting if not matches_url(rule, anywhere, host_alone=True)]
    sure = [rule for rule in restricting if matches_url(rule, url)]
    unsure = [rule for rule in restricting if url.path == _ANY_PATH and matches_url(rule, url, host_alone=True)]
    warnings = (
        f"Your rule {rule} asks about this"
        if rule in sure
        else f"Your {rule.effect} rule {rule} may apply: the path cannot be told"
        for rule in dict.fromkeys((*sure, *unsure))
    )
    denying = next((rule for rule in sure if rule.effect is Effect.DENY), None)
    allowing = next((rule for rule in fetching if rule.effect is Effect.ALLOW and matches_url(rule, url)), None)
    return Matches(denying, tuple(warnings), allowing)


def rule_for_host(attempt: Attempt) -> str:
    """The rule that allows the attempt's host and port, and no other."""
    is_usual = attempt.authority == attempt.destination.bracketed
    return rule_text(Action.FETCH, f"{attempt.scheme}://{attempt.authority}/*" if is_usual else attempt.authority)


def rule_covering_host(attempt: Attempt, rules: Sequence[Rule]) -> Rule | None:
    """An allow rule for every path of the attempt's host."""
    url = _url_of(attempt)._replace(path=_ANY_PATH, query="")
    allowing = (rule for rule in rules if rule.action is Action.FETCH and rule.effect is Effect.ALLOW)
    return next((rule for rule in allowing if matches_url(rule, url)), None)


def _url_of(attempt: Attempt) -> SplitResult:
    """A path that a server may read as another counts as one that is not known."""
    path, _, query = (attempt.path or "").partition("?")
    if attempt.path is None or re.search(r"/\.\.?(?:/|;|$)|//|[\\\x00-\x1f]", unquote(path)):
        path, query = _ANY_PATH, ""
    return SplitResult(attempt.scheme, attempt.authority, path, query, "")
