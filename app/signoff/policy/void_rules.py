"""Deny and ask rules that would load and then match nothing. Each is refused, with a form that works."""

import re
from math import prod

from signoff.core.text import escape, is_hidden
from signoff.core.tools import Action

Fault = tuple[str, str]
"""Why it cannot match, and the fix."""
_MOST_ALTERNATIVES = 200
_LIST = re.compile(r"\s*(?:,\s+|\|)\s*")
_PATH_LIST = re.compile(r"\s*(?:,\s*(?=[.*~/])|,\s+|\|)\s*|\s+(?=[*~]|\.\w)")
_HOST = re.compile(r"(?:[\w*{},.-]+|\[[0-9A-Fa-f:*.]+\])(?::[\d*]+)?")


def why_void(action: Action, name: str, pattern: str) -> Fault | None:
    def instead(*patterns: str) -> str:
        return f"Did you mean {' and '.join(f'{name}({each})' for each in patterns if each) or f'{name}(*)'}?"

    outside_braces = re.sub(r"\{[^{}]*\}", lambda found: "_" * len(found[0]), pattern)
    is_path = action in (Action.EDIT, Action.READ)
    if (re.search(r"\{[^{}]*\d{3}[^{}]*\}", pattern) and ".." in pattern) or prod(
        part.count(",") + 1 for part in pattern.split("{")[1:]
    ) > _MOST_ALTERNATIVES:
        return "Its braces stand for too many patterns.", "Use * in their place."
    if action is not Action.RUN and (hidden := next(filter(is_hidden, pattern), None)):
        return f"It holds the invisible character {escape(hidden)}.", "Type it again."
    if quoted := re.fullmatch(r"""["'`“‘]([^"'`]*)["'`”’]""", pattern):
        return "A pattern needs no quotes of its own.", instead(quoted[1])
    if pattern.startswith("!"):
        return (
            "A rule cannot make an exception to another.",
            f"Remove it, and name only what is to be held back: {name}(PATTERN).",
        )
    if re.search(r"^\^|\w\$$|\\[.sbdw](?:[*+]|$)" + (r"|\\\." if is_path or action is Action.FETCH else ""), pattern):
        plain = re.sub(r"^\^|\$$|\\b", "", pattern).replace("\\.", "\1").replace(".*", "*").replace("\1", ".")
        return "A pattern is no regular expression: * is its wildcard.", instead(re.sub(r"\\s[*+]?", " ", plain))
    parts = _split(pattern, outside_braces, _PATH_LIST if is_path else _LIST)
    if (
        parts[1:]
        and action is not Action.TASK
        and (action is not Action.RUN or all(part[-1:] == "*" for part in parts))
    ):
        return "A rule has one pattern.", instead(*parts)
    if is_path:
        if re.search(r"\\\w|\w\\\*\*", pattern):
            return "Folders are separated by /.", instead(pattern.replace("\\", "/"))
        if found := re.match(r"(?:path|file|glob):(?://)?(.+)", pattern) or re.fullmatch(r"(.+):\*", pattern):
            return "A path stands by itself in a rule.", instead(found[1])
        if found := re.match(r"(?:\$(?!\{?(?:HOME|PWD)\b)\{?[A-Z_]+\}?|%\w+%|~\w+)/(.*)", pattern):
            return "Only ~ and $HOME are expanded in a rule.", f"Write the path out, as in {name}(~/{found[1]})."
    elif action is Action.FETCH:
        host = re.sub(r"^(?:domain:\s*|[\w*]+://)", "", pattern).partition("/")[0]
        if not _HOST.fullmatch(host):
            meant = re.search(r"[\w*-]+(?:\.[\w*-]+)+", pattern)
            return "It is neither a host nor a URL.", instead(meant[0] if meant else "example.org")
    elif action is Action.RUN and pattern.startswith("-"):
        return "A command begins with a program's name.", instead(f"* {pattern.removesuffix(' *')} *")
    elif action is Action.RUN and (found := re.match(r"(?:command|prefix|regex):\s*(.+)", pattern)):
        return "A command stands by itself in a rule.", instead(found[1])
    return None


def _split(pattern: str, outside_braces: str, separator: re.Pattern[str]) -> list[str]:
    cuts = [0, *(end for found in separator.finditer(outside_braces) for end in found.span()), len(pattern)]
    return [pattern[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
