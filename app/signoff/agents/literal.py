"""Keeps an agent from acting on a prompt's text by itself, which no card or rule would see.

Claude and Vibe read the file of each `@path`. OpenCode does that in a slash command's arguments, where it also runs
each !`command`. None has a setting that stops only this, so a word joiner, which has no width, goes after the sign.
An `@` that names nothing on disk, as in a decorator or a package's scope, is left as it is.
"""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from signoff.boundary.views import FileView

JOINER = "\u2060"
_MOST_LOOKUPS = 20_000
"""After so many, every further `@` gets a joiner, so that a long log cannot stall the screen."""
_LONGEST = 4096
# The sign comes first, so that a text without one is passed over at the speed of a plain search.
_SIGN = re.compile(rf"@(?<![A-Za-z0-9_]@)(?=[^\s{JOINER}])")
_WORD = re.compile(rf"\S{{0,{_LONGEST}}}")
_NAME_ENDS = re.compile(r"[^A-Za-z0-9_./-]|\Z")
_QUOTED = re.compile(rf"""(["'])((?:\\\1|(?!\1).){{0,{_LONGEST}}})\1""", re.DOTALL)


def literal(text: str, directory: Path, files: FileView, *, is_command: bool = False) -> str:
    # OpenCode starts from the top of the repository, or else from the root.
    starts = [directory, *directory.parents] if is_command else [directory]
    lookups = 0

    @cache
    def may_name_a_path(word: str, quoted: str) -> bool:
        nonlocal lookups
        for name in _readings(word, quoted):
            lookups += len(starts)
            if lookups > _MOST_LOOKUPS or any(_exists(start, name, files) for start in starts):
                return True
        return False

    def defused(sign: re.Match[str]) -> str:
        if lookups > _MOST_LOOKUPS:
            return "@" + JOINER
        word, quoted = (found[0] if (found := each.match(text, sign.end())) else "" for each in (_WORD, _QUOTED))
        return "@" + JOINER * may_name_a_path(word, quoted)

    result = _SIGN.sub(defused, text)
    return result.replace("!`", f"!{JOINER}`") if is_command else result


def _readings(word: str, quoted: str) -> Iterator[str]:
    """Each name that an agent might take from what follows an `@`. They differ in where a name ends."""
    if quoted:
        quote, inside = quoted[0], quoted[1:-1]
        for name in (inside.replace("\\" + quote, quote), inside.partition(quote)[0]):
            yield from (name, name.partition("#")[0].strip())
    for end in _NAME_ENDS.finditer(word):
        name = word[: end.start()]
        yield from dict.fromkeys((name, name.rstrip("./-"), name.partition("..")[0], name.rstrip(".")))


def _exists(start: Path, name: str, files: FileView) -> bool:
    if name.startswith("~"):
        return True  # whose home that is, is for the agent to say
    path = os.path.join(start, name)
    return bool(name) and (files.may_exist(path) or files.may_exist(os.path.normpath(path)))
