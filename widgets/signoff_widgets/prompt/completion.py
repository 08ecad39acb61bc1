"""Which word at the cursor can be completed, and what a choice turns it into."""

import re
import shlex
from collections.abc import Awaitable, Callable, Sequence

from signoff.core.value import Value
from signoff_widgets.prompt.draft import MARK

_LONGEST_QUERY = 1024
_WORD = re.compile(rf'\A/(?P<command>[^\s{MARK}]*)\Z|(?<!\S)@(?:"(?P<quoted>[^"\n{MARK}]*)|(?P<path>[^\s"{MARK}]*))\Z')
_ARGUMENT = re.compile(rf"(/[\w-]+) (?:[^\n{MARK}]* )?([^\s{MARK}]*)")
LINES = re.compile(r"(?::L?|#L)\d[\dLC:.-]*|:\Z|#L\Z")
"""Lines of a file, maybe half typed."""


class Completion(Value):
    text: str
    """A command's name, with or without its slash, or a path without the @. A folder's ends in a slash."""
    description: str = ""
    matched: Sequence[int] = ()
    """The indexes in `text` to highlight."""


Completer = Callable[[str], Awaitable[Sequence[Completion]]]


class CompletedWord(Value):
    trigger: str
    """"/", "@", or the command in whose argument it stands."""
    query: str
    start: int
    lines: str = ""
    """What follows the query to choose lines, such as ":10-20"."""

    @property
    def is_argument(self) -> bool:
        return len(self.trigger) > 1

    def completed(self, completion: Completion) -> str:
        """With a space after it, except for a folder, in which the search goes on."""
        text = completion.text
        if self.trigger == "/":
            return f"/{text.removeprefix('/')} "
        if self.is_argument:
            return f"{text} "
        quote = '"' if re.search(r"\s", text) else ""
        if text.endswith("/"):
            return f"@{quote}{text}"
        name = shlex.quote(text) if '"' in text else quote + text + quote
        lines = "" if self.lines in text else self.lines  # the file's own name may have a colon
        return f"@{name}{lines}" if lines in (":", "#L") else f"@{name}{lines} "


def word_at(text: str, cursor: int) -> CompletedWord | None:
    match = _WORD.search(text, max(0, cursor - _LONGEST_QUERY), cursor)
    if not (match and match.lastgroup):
        argument = _ARGUMENT.fullmatch(text, 0, cursor) if cursor <= _LONGEST_QUERY else None
        return argument and CompletedWord(argument[1], argument[2], argument.start(2))
    query = match[match.lastgroup]
    found = re.search(rf"(?<=.)(?:{LINES.pattern})\Z", query) if match.lastgroup == "path" else None
    lines = found[0] if found else ""
    return CompletedWord(match[0][0], query.removesuffix(lines), match.start(), lines)
