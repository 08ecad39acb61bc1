"""Deny and ask rules that would load and then match nothing. Each is refused, with a form that works."""

import re
from math import prod

from signoff.core.patterns import lazy_pattern
from signoff.core.text import escape, is_hidden
from signoff.core.tools import Action

Fault = tuple[str, list[str] | str]
"""Why it cannot match; and the patterns that were meant, or else advice."""
_MOST_ALTERNATIVES = 200
_LIST = lazy_pattern(r"\s*(?:,\s+|\|)\s*")
_PATH_LIST = lazy_pattern(r"\s*(?:,\s*(?=[.*~/])|,\s+|\|)\s*")
_SPACED_LIST = lazy_pattern(r"[*.][*.\w]*\w\*?(?: [*.][*.\w]+)+")
_REGEX = lazy_pattern(r"^\^|\w\$$|\\[.sbdw](?:[*+]|$)")
_HOST = lazy_pattern(r"(?:[\w*{},.-]+|\[[0-9A-Fa-f:*.]+\])(?::[\d*]+)?")


def why_void(action: Action, name: str, pattern: str) -> tuple[str, str] | None:
    """The cause and the fix. `name` is the action as a rule spells it."""
    by_action = {
        Action.RUN: _command_fault,
        Action.EDIT: _path_fault,
        Action.READ: _path_fault,
        Action.FETCH: _url_fault,
    }
    fault = _general_fault(action, pattern) or _list_fault(action, pattern)
    if not (fault := fault or (by_action[action](pattern) if action in by_action else None)):
        return None
    why, fix = fault
    if isinstance(fix, str):
        return why, fix
    return why, f"Did you mean {' and '.join(f'{name}({each})' for each in [*filter(None, fix)] or '*')}?"


def _general_fault(action: Action, pattern: str) -> Fault | None:
    groups = pattern.split("{")[1:]
    if prod(map(_alternatives, groups)) > _MOST_ALTERNATIVES:
        return "Its braces stand for too many patterns.", "Use * in their place."
    if action is not Action.RUN and (hidden := next(filter(is_hidden, pattern), None)):
        return f"It holds the invisible character {escape(hidden)}.", "Type it again."
    if quoted := re.fullmatch(r"""["'`“‘]([^"'`]*)["'`”’]""", pattern):
        return "A pattern needs no quotes of its own.", [quoted[1]]
    if pattern.startswith("!"):
        return "A rule cannot make an exception to another.", "Remove it, and name only what is to be held back."
    if found := re.fullmatch(r"(.*)@\(([^()]*)\)(.*)", pattern):
        return "Alternatives go in braces.", [f"{found[1]}{{{found[2].replace('|', ',')}}}{found[3]}"]
    in_slashes = action is not Action.EDIT and action is not Action.READ and re.fullmatch(r"/.+/[a-z]?", pattern)
    if in_slashes or _REGEX.search(pattern) or ("\\." in pattern and action is not Action.RUN):
        inner = pattern[1:].rpartition("/")[0] + ".*" if in_slashes else re.sub(r"^\\\.(?=\w+\$)", r".*\\.", pattern)
        plain = ".".join(part.replace(".*", "*") for part in re.sub(r"^\^|\$$|\\b", "", inner).split("\\."))
        return "A pattern is no regular expression: * is its wildcard.", [re.sub(r"\\s[*+]?", " ", plain)]
    return None


def _alternatives(group: str) -> int:
    if numbers := re.match(r"(-?\d{1,18})\d*\.\.(-?\d{1,18})", group):
        return abs(int(numbers[2]) - int(numbers[1])) + 1
    return 26 if re.match(r"\w\.\.\w", group) else group.partition("}")[0].count(",") + 1


def _list_fault(action: Action, pattern: str) -> Fault | None:
    is_path = action in (Action.EDIT, Action.READ)
    outside_braces = re.sub(r"\{[^{}]*\}", lambda found: "_" * len(found[0]), pattern)
    separators = (_PATH_LIST if is_path else _LIST).finditer(outside_braces)
    cuts = [0, *(end for found in separators for end in found.span()), len(pattern)]
    parts = [pattern[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
    if is_path and _SPACED_LIST.fullmatch(pattern):
        parts = pattern.split()
    # A title is prose, and a command may have a comma in an argument.
    are_commands = all(part.endswith("*") for part in parts) or " " not in parts[0]
    could_be_one = action is Action.TASK or (action is Action.RUN and not are_commands)
    return ("A rule has one pattern.", parts) if parts[1:] and not could_be_one else None


def _command_fault(pattern: str) -> Fault | None:
    if pattern.startswith("-"):
        return "A command begins with a program's name.", [f"* {pattern.removesuffix(' *')} *"]
    if found := re.match(r"(?:command|prefix|regex):\s*([^*].*)", pattern):
        return "A command stands by itself in a rule.", [found[1]]
    return None


def _path_fault(pattern: str) -> Fault | None:
    if re.search(r"\\\w|\w\\\*\*", pattern):
        return "Folders are separated by /.", [pattern.replace("\\", "/")]
    if found := re.match(r"(?:path|file|glob):(?://)?(.+)", pattern) or re.fullmatch(r"(.+):\*", pattern):
        return "A path stands by itself in a rule.", [found[1]]
    if found := re.match(r"\$\{?\w*(?i:project|workspace)\w*\}?/(.*)", pattern):
        return "A path in a rule starts at the project by itself.", [found[1]]
    if found := re.match(r"(?:\$(?!\{?(?:HOME|PWD)\b)\{?[A-Z_]+\}?|%\w+%|~\w+)/(.*)", pattern):
        return "Only ~ and $HOME are expanded in a rule.", f"Write the path out, as in ~/{found[1]}."
    return None


def _url_fault(pattern: str) -> Fault | None:
    if found := re.fullmatch(r"((?:\d+\.){3}\d+)/(\d\d?)", pattern):
        return "A range of addresses is written with *.", [
            ".".join([*found[1].split(".")[: int(found[2]) // 8], "*"][:4])
        ]
    if _HOST.fullmatch(re.sub(r"^(?:domain:\s*|[\w*]+://)", "", pattern).partition("/")[0]):
        return None
    meant = re.search(r"[\w*-]+(?:\.[\w*-]+)+", pattern)
    return "It is neither a host nor a URL.", [meant[0] if meant else "example.org"]
