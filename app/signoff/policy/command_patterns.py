"""Whether a deny or ask rule matches a command. It is read broadly: options in any place, and any spelling."""

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache

from signoff.core.value import Value, replace
from signoff.policy.commands import Doubt, ShellCommand, Word
from signoff.policy.matching import readings
from signoff.policy.options import read_options
from signoff.policy.programs import ArgumentRole, other_spellings
from signoff.policy.rules import WILDCARD, Rule
from signoff.policy.wildcards import fits_sequence, fits_text

_MOST_VALUES = 8


class _Pattern(Value):
    words: tuple[str, ...]
    options: tuple[str, ...]
    leading: tuple[str, ...]
    """The operands before its first option, which must come first."""
    trailing: tuple[str, ...]


def catches(rule: Rule, command: ShellCommand) -> bool:
    return any(_catches(pattern, command) for pattern in _patterns(rule))


def may_catch(rule: Rule, command: ShellCommand) -> bool:
    """Whether it would be caught with some value for its unknown words, as `git $verb` by `git push *`."""
    known = next((n for n, word in enumerate(command.words) if word.doubt), None)
    if not known:
        return False
    starts = list(_operand_readings(replace(command, words=command.words[:known])))
    for pattern in _patterns(rule):
        if not fits_text(pattern.words[0], command.name):
            continue
        partial = [pattern.leading[:length] for length in range(len(pattern.leading))]
        if pattern.options and _may_hide_option(command):
            partial.append((*pattern.leading, WILDCARD))
        if any(_fits(words, operands) for words in partial for operands in starts):
            return True
    return False


def _may_hide_option(command: ShellCommand) -> bool:
    """A quoted message cannot be one."""
    values = read_options(command).values
    return any(
        word.doubt is Doubt.UNKNOWN_WORDS or (word.doubt and role is not ArgumentRole.TEXT) for role, word in values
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


def _catches(pattern: _Pattern, command: ShellCommand) -> bool:
    words = [command.name, *(word.text for word in command.words[1:])]
    # In other tools' rules, a star also runs over spaces.
    line = " ".join(pattern.words).replace(f"{WILDCARD} {WILDCARD}", WILDCARD)
    if line.startswith(WILDCARD) and isinstance(command.input, Word) and fits_text(line, command.input.text):
        return True
    for spelling in (words, [*(word.text for word in command.assignments), *words]):
        if _fits(pattern.words, spelling) or fits_text(line, " ".join(spelling)):
            return True
    if not any(fits_text(pattern.words[0], name) for name in (command.name, command.name.rstrip("0123456789."))):
        return False
    values = {word.partition("=")[2] for word in words if _is_option(word)}
    trailing = [word for word in pattern.trailing if not any(fits_text(word, value) for value in values)]
    if not _has_options(pattern.options, command):
        return False
    rest = [part for word in trailing for part in (WILDCARD, word)] + [WILDCARD] * bool(pattern.options)
    return any(_fits((*pattern.leading, *rest), operands) for operands in _operand_readings(command))


def _fits(pattern: Sequence[str], words: Sequence[str]) -> bool:
    return fits_sequence(pattern, words, WILDCARD, _is_same_word)


def _is_same_word(part: str, word: str) -> bool:
    return fits_text(part, word) or (bool(_bare(part)) and fits_text(_bare(part), _bare(word)))


def _bare(word: str) -> str:
    return word.removeprefix("./").rstrip("/")


def _is_option(word: str) -> bool:
    return word.startswith("-") and word not in ("-", "--")


def _operand_readings(command: ShellCommand) -> Iterator[list[str]]:
    """Its operands. The word after an option may be that option's value, so such words are left out in turn."""
    words = [word.text for word in command.words[1:]]
    after_options = [n for n, before in enumerate(words, 1) if _is_option(before) and "=" not in before]
    for count in range(min(len(after_options), _MOST_VALUES) + 1):
        operands = [word for n, word in enumerate(words) if n not in after_options[:count] and not word.startswith("-")]
        yield from other_spellings(command.name, operands)


def _has_options(wanted: Sequence[str], command: ShellCommand) -> bool:
    if not wanted:
        return True
    arguments = read_options(command)
    given = {spelling for word in command.words[1:] for spelling in _spellings(word.text)}
    if arguments.name == "git push" and any(word.text.startswith("+") for word in command.words):
        given.add("--force")
    implies = {option: others.split() for option, others in arguments.program.implies.items()}
    given.update([other for option in given & implies.keys() for other in implies[option]])
    for same in map(str.split, arguments.program.same):
        given.update(same if any(_is_given(option, given) for option in same) else ())
    parts = {option: implies.get(option) or _letters(option) or [option] for option in wanted}
    return all(_is_given(option, given) or given.issuperset(parts[option]) for option in wanted)


def _spellings(word: str) -> list[str]:
    return [word, word.partition("=")[0], *_letters(word)] if _is_option(word) else []


def _letters(option: str) -> list[str]:
    return [f"-{letter}" for letter in option[1:]] if re.fullmatch(r"-[A-Za-z]{2,6}", option) else []


def _is_given(option: str, given: set[str]) -> bool:
    """A long option may be cut short, but `--force` is not short for `--force-with-lease`."""
    starts = (one for one in given if one.startswith("--") and len(one) > 4 and option.startswith(one))
    return any(fits_text(option, one) for one in given) or any(not option[len(one) :].startswith("-") for one in starts)
