"""The ways in which people and terminals spell a file, and some of its lines, after an `@`. No I/O."""

import re
import shlex
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from signoff.core.value import Value

_LONGEST = 4096
_MOST_ENDS = 12
_CLOSERS = re.escape(""".,;:!?)]}>*_'"’”»…""")
_WIDE = "\u2e80-\ud7ff\uff00-\uffef"
_QUOTED = re.compile(rf'"([^"]{{1,{_LONGEST}}})"|“([^”]{{1,{_LONGEST}}})”|‘(.{{1,{_LONGEST}}}?)’(?!\w)')
_WORD = re.compile(r"[^ \t\r]+")
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^ \t\r'"\\])+""")
_ENDING = re.compile(r"\.[A-Za-z]\w{0,7}(?![\w/])")
_FILE_URL = re.compile(r"file:(?://[^/]*)?(?=/)", re.IGNORECASE)
# Where a sentence may go on after a name.
_NAME_END = re.compile(
    rf"(?=(?:['’]s)?[{_CLOSERS}]*\Z|[{_CLOSERS}]*[,;:—\s\u3001-\u303f\uff01-\uff20]|#L?\d)|(?<=[A-Za-z0-9])(?=[{_WIDE}])"
)
_NUMBER = r"(\d{1,12})(?:[:C]\d{1,12})?"  # with a column, as compilers and GitHub write it
_LINES = re.compile(rf"[:#]L?{_NUMBER}(?:(-|–|\.\.)(?:L?{_NUMBER}|(?<=-)))?(?![A-Za-z0-9+–-]|[,.:]+\d)")
_MEANT_AS_LINES = re.compile(r"[:#]L?-?\d\S*")


class Lines(Value):
    first: int
    last: int | None
    """None for the end of the file."""


class Spelling(Value):
    name: str
    rest: str = ""
    """What follows the name, which may choose lines."""
    is_quoted: bool = False
    """Set off as a file's name, by quotes or as a URL."""


def reach_of_name(line: str, start: int) -> str:
    """As much of `line` from `start` as `spellings` needs: mostly one word, whose result can then be remembered."""
    text = line[start : start + _LONGEST]
    word = text.partition(" ")[0]
    goes_on = re.search(r"""['"“‘\\]""", word) or _ENDING.search(text.partition("@")[0], len(word))
    return text if goes_on else word


def spellings(text: str) -> Iterator[Spelling]:
    """Each name that `text` may start with. The longest of a kind comes first, for a file named `a:1` or `b!`."""
    if quoted := _QUOTED.match(text):
        inside = quoted[1] or quoted[2] or quoted[3]
        yield Spelling(inside, text[quoted.end() :], is_quoted=True)
        if lines := re.search(rf"(?:{_LINES.pattern})\Z", inside):
            yield Spelling(inside[: lines.start()], lines[0], is_quoted=True)
    if not (word := _WORD.match(text)):
        return
    if not quoted:
        yield from _with_each_end(word[0])
    if url := _FILE_URL.match(text):
        for each in _with_each_end(word[0][url.end() :]):
            yield Spelling(unquote(each.name, errors="surrogateescape"), each.rest, is_quoted=True)
    # A terminal quotes the path of a dropped file as for a shell.
    if (shell := _SHELL_WORD.match(text)) and re.search(r"""['"\\]""", shell[0]):
        for each in _with_each_end(shlex.split(shell[0])[0], is_quoted=True):
            yield Spelling(each.name, each.rest, is_quoted=text.startswith(("'", "/", "~/")))
    if "\\" in word[0]:
        yield from _with_each_end(word[0].replace("\\", "/"))
    # Some terminals quote nothing. Then only the file's ending tells where its name ends.
    for ending in islice(_ENDING.finditer(text.partition("@")[0], word.end()), 2):
        yield Spelling(text[: ending.end()], text[ending.end() :])


def _with_each_end(word: str, *, is_quoted: bool = False) -> Iterator[Spelling]:
    ends = [end.start() for end in islice(_NAME_END.finditer(word, 1), _MOST_ENDS)]
    for end in sorted({*ends, len(word)}, reverse=True):
        if end and not (is_quoted and word[end : end + 1].isspace()):
            yield Spelling(word[:end], word[end:])


def lines_in(rest: str) -> Lines | None:
    """Raises ValueError, with that text, if `rest` starts with something that is meant as lines and is none."""
    if found := _LINES.match(rest):
        first, dash, last = found.groups()
        return Lines(int(first), int(last) if last else None if dash else int(first))
    if meant := _MEANT_AS_LINES.match(rest):
        raise ValueError(meant[0])
    return None
