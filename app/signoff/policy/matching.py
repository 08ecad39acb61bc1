"""Whether a rule's pattern matches. An allow rule is read narrowly; a deny or ask rule, broadly."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar
from urllib.parse import SplitResult, unquote

from signoff.policy.commands import Command, Word
from signoff.policy.places import Place
from signoff.policy.programs import without_leading_options
from signoff.policy.rules import WILDCARD, Effect, Rule, command_words, marked

T = TypeVar("T")
_ANY_FOLDERS = WILDCARD * 2


def matches_everything(rule: Rule) -> bool:
    return rule.pattern in ("*", "**")


def matches_title(rule: Rule, title: str) -> bool:
    """A title may be a tool's name, a colon, and what it acts on."""
    if rule.effect is Effect.ALLOW:
        return _glob(marked(rule.pattern), title)
    return any(_glob(marked(rule.pattern).lower(), text.lower()) for text in (title, title.partition(": ")[0]))


def is_verbatim(rule: Rule, source: str) -> bool:
    return marked(rule.pattern) == source.strip(" \t\n")


def allows_command(rule: Rule, command: Command) -> bool:
    """A word that the shell computes could be anything, so only a `*` of its own covers it."""
    if is_verbatim(rule, command.source):
        return True
    pattern = command_words(rule.pattern)
    if not pattern or len(command.assignments) != next((n for n, word in enumerate(pattern) if "=" not in word), 0):
        return False
    words = command.assignments + command.words
    return _sequence(pattern, words, WILDCARD, lambda part, word: word.literal and _glob(part, word.text))


def catches_command(rule: Rule, command: Command) -> bool:
    pattern = _broad_words(rule)
    return any(_sequence(pattern, words, WILDCARD, _is_spelled) for words in _spellings(command))


def may_catch_command(rule: Rule, command: Command) -> bool:
    """Whether it would be caught with some value for its computed words, as `git $verb` by `git push *`."""
    pattern = _broad_words(rule)
    for words in _spellings(command):
        known = next((n for n, word in enumerate(words) if not word.literal), None)
        starts = (pattern[:length] for length in range(1, len(pattern) + 1))
        if known and any(_sequence(start, words[:known], WILDCARD, _is_spelled) for start in starts):
            return True
    return False


def _is_spelled(part: str, word: Word) -> bool:
    return _glob(part, word.text)


def _broad_words(rule: Rule) -> tuple[str, ...]:
    name, *rest = command_words(rule.pattern) or ("",)
    words = (name if "=" in name else name.rpartition("/")[2].lower(), *rest)
    return (*words, WILDCARD) if words[-1].endswith(WILDCARD) else words


def _spellings(command: Command) -> set[tuple[Word, ...]]:
    named = (Word(command.name), *command.words[1:])
    return {named, command.assignments + named, without_leading_options(command)}


def matches_place(rule: Rule, place: Place, project: Path, home: Path) -> bool:
    pattern = marked(rule.pattern)
    broad = rule.effect is not Effect.ALLOW
    anywhere = "/" not in pattern.rstrip("/") and pattern not in ("~", "~/", ".", "./", "/")
    if anywhere and (broad or WILDCARD in pattern):
        whole = project / _ANY_FOLDERS / pattern if place.inside else Path("/", _ANY_FOLDERS, pattern)
    else:
        whole = home / pattern[2:] if pattern.partition("/")[0] == "~" else project / pattern
    if broad or pattern.endswith("/"):
        whole /= _ANY_FOLDERS
    if not broad:
        return _sequence(whole.parts, place.real.parts, _ANY_FOLDERS, _glob)
    fixed = next((n for n, part in enumerate(whole.parts) if WILDCARD in part), len(whole.parts))
    resolved = Path(os.path.realpath(Path(*whole.parts[:fixed])), *whole.parts[fixed:])
    return any(
        _sequence(_lowered(glob), _lowered(path), _ANY_FOLDERS, _glob)
        for glob in {whole, resolved}
        for path in {place.real, place.named}
    )


def _lowered(path: Path) -> list[str]:
    return [part.casefold() for part in path.parts]


def matches_url(rule: Rule, url: SplitResult) -> bool:
    """The host is matched by itself, so that no wildcard in it reaches into the path."""
    pattern = marked(rule.pattern).partition("#")[0]
    scheme, rest = pattern.split("://", 1) if "://" in pattern.partition("?")[0] else ("", pattern)
    host, slash, path = rest.partition("/")
    if not slash and (not scheme or host.endswith(WILDCARD)):
        path = WILDCARD
    target = url.path.removeprefix("/") + (f"?{url.query}" if url.query else "")
    if rule.effect is Effect.ALLOW:
        same_scheme = not scheme or _glob(scheme.lower(), url.scheme)
        return same_scheme and _glob(host.lower(), url.netloc.lower()) and _glob(path, target)
    hosts = (url.netloc.lower(), (url.hostname or "").rstrip("."))
    return any(_glob(host.lower(), name) for name in hosts) and _glob(unquote(path).lower(), unquote(target).lower())


def _glob(pattern: str, text: str) -> bool:
    if WILDCARD not in pattern:
        return pattern == text
    first, *middle, last = pattern.split(WILDCARD)
    position = len(first)
    for part in middle:
        if (found := text.find(part, position)) < 0:
            return False
        position = found + len(part)
    return text.startswith(first) and text.endswith(last) and position <= len(text) - len(last)


def _sequence(pattern: Sequence[str], items: Sequence[T], anything: str, fits: Callable[[str, T], bool]) -> bool:
    """`anything` in the pattern stands for any number of items; each other part must fit one."""
    reached = {0}
    for part in pattern:
        if part == anything:
            reached = set(range(min(reached), len(items) + 1))
        else:
            reached = {index + 1 for index in reached if index < len(items) and fits(part, items[index])}
        if not reached:
            return False
    return len(items) in reached
