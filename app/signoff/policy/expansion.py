"""Expands a word as bash does: braces, `~`, variables, splitting and globs. The values of variables are given."""

import os
import re
from collections.abc import Mapping

import bracex

from signoff.policy.commands import Doubt, Output, Variable, Word
from signoff.policy.folders import Folders, TooManyFiles, name_matches, unescaped

Values = Mapping[Variable | Output, Word]
HOME = Variable("HOME", -1, quoted=True)
_MOST_WORDS = 2000
_LONGEST = 4096
_LONGEST_VALUE = 1_000_000
_SLOT = re.compile("\0(\\d+)\0")
_EMPTY = "\\\0"


def inputs_of(word: Word) -> list[Variable | Output]:
    """What `expand` needs a value for."""
    if word.literal:
        return []
    return [part for part in word.parts if not isinstance(part, str)] + [HOME] * ("~" in word.text)


def expand(word: Word, values: Values, folder: str, folders: Folders) -> list[Word]:
    if word.literal:
        return [word]
    if (doubt := _doubt_of(word, values)) >= Doubt.UNKNOWN:
        return [Word(word.text, literal=False, doubt=doubt)]
    template = _template(word)
    try:
        templates = bracex.expand(template, keep_escapes=True, limit=_MOST_WORDS) if "{" in template else [template]
    except (bracex.ExpansionLimitException, RecursionError, ValueError) as error:
        raise TooManyFiles(f"{word.text[:100]} stands for more than {_MOST_WORDS:,} words") from error
    texts: list[str] = []
    for each in templates:
        for field in re.findall(r"(?:\\.|[^\\ \t\n])+", _filled(each, word, values, splits=True), re.DOTALL):
            pattern = field.replace(_EMPTY, "")
            texts += (len(pattern) <= _LONGEST and folders.glob(pattern, folder)) or [unescaped(pattern)]
    return [Word(text, literal=False, doubt=doubt) for text in texts or [""] * bool(doubt)]


def expand_whole(word: Word, values: Values) -> Word:
    """As the value of a variable: with no braces, splitting or globs."""
    if word.literal:
        return word
    if (doubt := _doubt_of(word, values)) >= Doubt.UNKNOWN:
        return Word(word.text, literal=False, doubt=Doubt.UNKNOWN)
    return Word(unescaped(_filled(_template(word), word, values, splits=False).replace(_EMPTY, "")), False, doubt=doubt)


def _doubt_of(word: Word, values: Values) -> Doubt:
    doubts = [Doubt.NONE if word.parts else Doubt.UNKNOWN]
    for part in inputs_of(word):
        doubt = values[part].doubt
        if doubt is Doubt.UNSET and isinstance(part, Variable) and part.operator.endswith("-"):
            continue
        doubts.append(Doubt.UNKNOWN_WORDS if doubt is Doubt.UNKNOWN and not part.quoted else doubt)
    return max(doubts)


def _template(word: Word) -> str:
    """An empty quoted text becomes \\1 here, so that NUL can mark where the values go."""
    pieces = (
        part.replace(_EMPTY, "\\\1") if isinstance(part, str) else f"\0{n}\0" for n, part in enumerate(word.parts)
    )
    return "".join(pieces)


def _filled(template: str, word: Word, values: Values, splits: bool) -> str:
    def home(found: re.Match[str]) -> str:
        if found[2] in ("+", "-") or found[2].isdigit():
            raise TooManyFiles(f"~{found[2]} names a folder that the shell remembers")
        return found[1] + _quoted(os.path.expanduser(f"~{found[2]}") if found[2] else values[HOME].text)

    def value(found: re.Match[str]) -> str:
        part = word.parts[int(found[1])]
        assert not isinstance(part, str)
        text = _operated(part, values[part]) if isinstance(part, Variable) else values[part].text
        return _quoted(text) if part.quoted or not splits else text.replace("\\", "\\\\")

    if sum(len(values[part].text) for part in inputs_of(word)) > _LONGEST_VALUE:
        raise TooManyFiles("its variables grow too long")
    with_home = re.sub(r"^((?:\w+=)?)~([\w.+-]*)(?=/|$)", home, template)
    return _SLOT.sub(value, with_home).replace("\\\1", _EMPTY)


def _quoted(text: str) -> str:
    return re.sub(r"(\W)", r"\\\1", text)


def _operated(variable: Variable, value: Word) -> str:
    operator, operand, text = variable.operator, variable.operand, value.text
    if not operator:
        return text
    if operator.endswith("-"):
        return operand if value.doubt is Doubt.UNSET or (operator == ":-" and not text) else text
    if len(text) > _LONGEST or (operator[0] == "/" and re.search(r"[*?]", operand)):
        raise TooManyFiles(f"the value of ${variable.name} is changed in a way that signoff cannot follow")
    if operator[0] == "/":
        old, _, new = operand.partition("/")
        return text.replace(old, new, 1 if operator == "/" else -1) if old else text
    lengths = range(len(text) + 1) if len(operator) == 1 else range(len(text), -1, -1)
    for length in lengths if operand else ():
        cut = length if operator[0] == "#" else len(text) - length
        removed, kept = (text[:cut], text[cut:]) if operator[0] == "#" else (text[cut:], text[:cut])
        if name_matches(operand, removed) if removed else not operand.strip("*"):
            return kept
    return text
