"""Whether a deny or ask rule matches a command. It is read broadly: options in any place, and any spelling."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from signoff.policy.commands import Command, Word
from signoff.policy.matching import readings
from signoff.policy.options import read_options
from signoff.policy.rules import WILDCARD, Rule
from signoff.policy.wildcards import fits_sequence, fits_text


@dataclass(frozen=True, slots=True)
class _Pattern:
    words: tuple[str, ...]
    options: tuple[str, ...]
    leading: tuple[str, ...]
    """The operands before its first option, which must come first."""
    trailing: tuple[str, ...]


def catches(rule: Rule, command: Command) -> bool:
    return any(_catches(pattern, command) for pattern in _patterns(rule))


def may_catch(rule: Rule, command: Command) -> bool:
    """Whether it would be caught with some value for its unknown words, as `git $verb` by `git push *`."""
    known = next((n for n, word in enumerate(command.words) if word.doubt), None)
    if not known:
        return False
    start = replace(command, words=command.words[:known])
    for pattern in _patterns(rule):
        name = pattern.words[0]
        if name.startswith(WILDCARD) and len(name) > 1:  # any text may hold it
            continue
        for length in range(len(pattern.leading) + 1) if fits_text(name, command.name) else ():
            is_open = length < len(pattern.leading) or bool(pattern.options and _may_be_option(command))
            rest = (WILDCARD,) if length == len(pattern.leading) else ()
            if is_open and any(_fits((*pattern.leading[:length], *rest), words) for words in _operand_readings(start)):
                return True
    return False


def _may_be_option(command: Command) -> bool:
    values = [word for role, word in read_options(command).values if role == "text"]
    return any(
        word.doubt and word.text[:1] in ("", "$", "`", "-", "…") and (word not in values or word.doubt > 2)
        for word in command.words
    )


@lru_cache(maxsize=1024)
def _patterns(rule: Rule) -> list[_Pattern]:
    texts = readings(rule)
    texts |= {f"{text[:-2]} {WILDCARD}" for text in texts if text.endswith(f":{WILDCARD}")}  # Claude's spelling
    texts |= {re.sub(rf"(?<=\w)\.{WILDCARD}", WILDCARD, text) for text in texts}  # a regular expression's
    patterns = []
    for text in texts:
        try:
            name, *rest = shlex.split(text) or [""]
        except ValueError:
            continue  # braces have parted a pair of quotes; the pattern as it stands is among the others
        words = (name if "=" in name or WILDCARD in name[:1] else name.rpartition("/")[2].lower(), *rest)
        words += (WILDCARD,) * (words[-1].endswith(WILDCARD) and words[-1] != WILDCARD)
        first = next((n for n, word in enumerate(words) if n and _is_option(word)), len(words))
        options = tuple(filter(_is_option, words[first:]))
        trailing = tuple(word for word in words[first:] if word not in (*options, WILDCARD))
        patterns.append(_Pattern(words, options, words[1:first], trailing))
    return patterns


def _catches(pattern: _Pattern, command: Command) -> bool:
    words = [command.name, *(word.text for word in command.words[1:])]
    # In other tools' rules, a star also runs over spaces.
    line = " ".join(pattern.words).replace(
        f" {WILDCARD}", WILDCARD if pattern.words[-2:-1] and pattern.words[-2].endswith(WILDCARD) else f" {WILDCARD}"
    )
    for spelling in (words, [*(word.text for word in command.assignments), *words]):
        if _fits(pattern.words, spelling) or (WILDCARD in line and fits_text(line, " ".join(spelling))):
            return True
    if not any(fits_text(pattern.words[0], name) for name in (command.name, command.name.rstrip("0123456789."))):
        return False
    if not _has_options(pattern.options, command):
        return False
    rest = [part for word in pattern.trailing for part in (WILDCARD, word)] + [WILDCARD] * bool(pattern.options)
    return any(_fits((*pattern.leading, *rest), operands) for operands in _operand_readings(command))


def _fits(pattern: Sequence[str], words: Sequence[str]) -> bool:
    return fits_sequence(pattern, words, WILDCARD, _is_same_word)


def _is_same_word(part: str, word: str) -> bool:
    return fits_text(part, word) or (bool(_bare(part)) and fits_text(_bare(part), _bare(word)))


def _bare(word: str) -> str:
    return word.removeprefix("./").rstrip("/")


def _is_option(word: str) -> bool:
    return word.startswith("-") and word not in ("-", "--")


def _operand_readings(command: Command) -> Iterator[list[str]]:
    """Its operands. The word after an option may be that option's value, so each such word is also left out."""
    words = [word.text for word in command.words[1:]]
    maybe_values = [n for n in range(1, len(words)) if _is_option(words[n - 1]) and "=" not in words[n - 1]]
    operands = [(n, word.partition("=")[2] if _is_option(word) else word) for n, word in enumerate(words)]
    for left_out in (maybe_values[:count] for count in range(min(len(maybe_values), 8) + 1)):
        yield [word for n, word in operands if n not in left_out and words[n] != "--" and not _is_option(words[n])]
    yield [
        word
        for n, word in operands
        if word
        and words[n] != "--"
        and (n not in maybe_values[:1] or True)
        and (not _is_option(words[n]) or (n > 0 and not _is_option(words[0])))
    ]


def _has_options(wanted: Sequence[str], command: Command) -> bool:
    if not wanted:
        return True
    arguments = read_options(command)
    given: set[str] = set()
    for word in command.words[1:]:
        given.update(_spellings(word))
    if arguments.name == "git push" and any(word.text.startswith("+") for word in command.words):
        given.add("--force")
    for same in map(str.split, arguments.program.same):
        given.update(same if any(_is_given(option, given) for option in same) else ())
    return all(
        _is_given(option, given)
        or (re.fullmatch(r"-[A-Za-z]{2,4}", option) and all(f"-{letter}" in given for letter in option[1:]))
        for option in wanted
    )


def _spellings(word: Word) -> list[str]:
    text = word.text
    if not _is_option(text):
        return []
    letters = [f"-{letter}" for letter in text[1:]] if re.fullmatch(r"-[A-Za-z]{2,6}", text) else []
    return [text, text.partition("=")[0], *letters]


def _is_given(option: str, given: set[str]) -> bool:
    """A long option may be cut short."""
    return any(
        fits_text(option, one)
        or (len(one) > 4 and one[:2] == "--" and option.startswith(one) and option[len(one)] != "-")
        for one in given
    )
