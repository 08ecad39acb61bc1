"""Rules as the user writes them: `run(make *)`, `edit(docs/**)`. Each `*` is a wildcard; `\\*` is a plain star."""

import re
import shlex
from enum import StrEnum
from functools import lru_cache

from signoff.core.failure import SignoffError
from signoff.core.text import escape, is_hidden
from signoff.core.tools import Action
from signoff.core.value import Value
from signoff.policy.void_rules import why_void

WILDCARD = "\0"
"""Stands for `*` in a pattern that has been read. No path or argument can hold it."""

READ_ONLY = "@read-only"
"""The one named set of rules. `read_only.toml` lists what is in it."""

COMMAND_LINE = "command line"
"""The source of the rules that `--allow` and `--deny` give."""

_ACTIONS = {
    "run": Action.RUN,
    "edit": Action.EDIT,
    "read": Action.READ,
    "fetch": Action.FETCH,
    "task": Action.TASK,
    "tool": Action.OTHER,
}
_NAMES = {action: name for name, action in _ACTIONS.items()}
_ELSEWHERE = {"bash": "run", "shell": "run", "write": "edit", "webfetch": "fetch", "search": "read", "grep": "read"}
_COMPOUND = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*+"|[^'"\\;&|<>()`\n])*+[;&|<>()`\n]""", re.DOTALL)


class Effect(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


class Rule(Value):
    effect: Effect
    action: Action
    pattern: str
    source: str
    """Where it comes from, in the user's words: "config", "this project"."""
    is_set: bool = False
    """The pattern is the name of a set."""

    def __str__(self) -> str:
        return self.pattern if self.is_set else rule_text(self.action, self.pattern)


def rule_text(action: Action, pattern: str) -> str:
    return f"{_NAMES[action]}({pattern})"


def exactly(text: str) -> str:
    """The pattern that stands for `text` alone."""
    return text.replace("*", "\\*")


def marked(pattern: str) -> str:
    """The pattern with `WILDCARD` for its wildcards, and plain stars for its escaped ones."""
    return re.sub(r"(?<!\\)\*", WILDCARD, pattern).replace("\\*", "*")


@lru_cache(maxsize=1024)
def command_words(pattern: str) -> tuple[str, ...] | None:
    """The marked words of a `run` pattern. None if it is more than one simple command."""
    return None if _COMPOUND.match(text := marked(pattern)) else tuple(shlex.split(text))


def parse_rule(text: str, effect: Effect, source: str) -> Rule:
    def bad(why: str, fix: str) -> SignoffError:
        return SignoffError(f"{text!r} is not a valid rule", why, fix)

    if text.strip().startswith("@"):
        if text.strip() != READ_ONLY:
            raise bad("There is no set of that name.", f"The only set is {READ_ONLY}.")
        if effect is not Effect.ALLOW:
            raise bad("A set can only be allowed.", "Name the commands, as in run(cat *), or the files: read(*.pem).")
        return Rule(effect, Action.RUN, READ_ONLY, source, is_set=True)
    shape = re.fullmatch(r"\s*(\w+)\s*\((.*)\)\s*", text, re.DOTALL)
    if not shape:
        raise bad("A rule has the form action(pattern).", f"Did you mean {_guess(text.strip())}?")
    name, pattern = shape[1], shape[2].strip(" \t\n")
    if name not in _ACTIONS:
        meant = _likely_action(name)
        fix = f"Did you mean {meant}({pattern})?" if meant else f"Use one of: {', '.join(_ACTIONS)}."
        raise bad(f"There is no action {name!r}.", fix)
    if not pattern or WILDCARD in pattern:
        raise bad("Its pattern is empty or holds a NUL.", f"Write {name}(*) to match everything.")
    rule = Rule(effect, _ACTIONS[name], pattern, source)
    if fault := _fault(rule):
        raise bad(*fault)
    return rule


def _likely_action(name: str) -> str | None:
    from difflib import get_close_matches

    close = get_close_matches(name.lower(), [*_ACTIONS, *_ELSEWHERE], 1, 0.7)
    return _ELSEWHERE.get(close[0], close[0]) if close else None


def _guess(text: str) -> str:
    if re.fullmatch("(?i)read[-_ ]?only", text):
        return READ_ONLY
    if text.startswith("mcp__"):
        return f"tool({text})"
    name, rest = re.split(r"[\s(:]+|$", text, maxsplit=1)
    action = _ELSEWHERE.get(name.lower(), name.lower())
    return f"{action}({rest.rstrip(')') or '*'})" if action in _ACTIONS else f"run({text.rstrip('(') or '*'})"


def _fault(rule: Rule) -> tuple[str, str] | None:
    """Why the rule would not match what its writer thinks, and the fix."""
    pattern = rule.pattern
    if pattern == READ_ONLY:
        return "A set stands by itself.", f"Did you mean {READ_ONLY}?"
    if rule.action is Action.RUN:
        try:
            words = command_words(pattern)
        except ValueError as error:
            return f"{error}.", "Quote the words as you would in a shell."
        if hidden := next(filter(is_hidden, re.sub(r"'[^']*'|\"[^\"]*\"", "", pattern)), None):
            return f"It holds the invisible character {escape(hidden)}.", "Use a plain space, or put it in quotes."
        if words is None and (rule.effect is not Effect.ALLOW or WILDCARD in marked(pattern)):
            why = "A rule covers one command, without ; & | < > or parentheses."
            if rule.effect is Effect.ALLOW:
                return why, "Write a rule for each command that is to be allowed, or give the whole line without a *."
            return why, "Write a rule for each command that is to be held back. A pipe into a shell always gets a card."
        is_claudes = re.fullmatch(r"[^\s:]+( [^\s:]+)?:\*", pattern) and not pattern.startswith(
            ("yarn ", "pnpm ", "rake ")
        )
        if is_claudes and rule.effect is Effect.ALLOW:
            return "Arguments follow a space, not a colon.", f"Did you mean run({pattern[:-2]} *)?"
    elif rule.action in (Action.EDIT, Action.READ) and ".." in pattern.split("/"):
        return "A path in a rule cannot hold `..`.", "Start it at the project's folder, at ~/ or at /."
    return None if rule.effect is Effect.ALLOW else why_void(rule.action, _NAMES[rule.action], pattern)
