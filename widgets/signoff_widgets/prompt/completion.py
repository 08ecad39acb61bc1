"""Which word at the cursor can be completed, and what a choice turns it into."""

import re
from collections.abc import Awaitable, Callable, Sequence

from signoff.core.value import Value
from signoff_widgets.prompt.draft import MARK

_LONGEST_QUERY = 1024
_WORD = re.compile(rf'\A/(?P<command>[^\s{MARK}]*)\Z|(?<!\S)@(?:"(?P<quoted>[^"\n{MARK}]*)|(?P<path>[^\s"{MARK}]*))\Z')


class Completion(Value):
    text: str
    """A command's name, with or without its slash, or a path without the @. A folder's ends in a slash."""
    description: str = ""
    matched: Sequence[int] = ()
    """The indexes in `text` to highlight."""


Completer = Callable[[str], Awaitable[Sequence[Completion]]]


class CompletedWord(Value):
    trigger: str
    query: str
    start: int

    def completed(self, completion: Completion) -> str:
        """With a space after it, except for a folder, in which the search goes on."""
        text = completion.text
        if self.trigger == "/":
            return f"/{text.removeprefix('/')} "
        quote = '"' if re.search(r"\s", text) else ""
        return f"@{quote}{text}" if text.endswith("/") else f"@{quote}{text}{quote} "


def word_at(text: str, cursor: int) -> CompletedWord | None:
    match = _WORD.search(text, max(0, cursor - _LONGEST_QUERY), cursor)
    return CompletedWord(match[0][0], match[match.lastgroup], match.start()) if match and match.lastgroup else None
