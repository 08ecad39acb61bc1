"""Turns the `@` mentions of a prompt into attachments. Blocking: call it in a thread.

Code is full of `@`, so a word counts as a mention only if it names a file, or can hardly be anything else.
"""

import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.mentions import Source, Sources, each_source
from signoff.core.prompts import Attachment
from signoff.core.value import Value
from signoff.workspace import disk
from signoff.workspace.encoding import read_text

ATTACHMENT_LIMIT = 20 * disk.MEGABYTE
TOTAL_LIMIT = 40 * disk.MEGABYTE
"""In base64, more would not fit into one protocol message."""

_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).+?(?<!`)\1(?!`)")
_MENTION = re.compile(r'(?<![^\s(\[（，。：、])@(?:"([^"]{1,4096})"|([^\s"]{1,4096}))')
_SHELL_WORD = re.compile(r"""(?:'[^']*'|\\.|[^\s'"\\])+""")
_LOOKED_AT = 100
_CLOSERS = ".,;:!?)]}'，。：；！？、）"
_LINES = re.compile(r"(?::\d+(?:[-:]\d+)?|#L\d+(?:-L?\d+)?)$")
_PLAIN_PATH = re.compile(r"[\w.~/+-]+")
_CODE_BEFORE = re.compile(r"[=(,]\s*$")
# Not those that also end a decorator or an attribute, such as `.get`, `.log` or `.env`.
_FILE_ENDING = re.compile(
    r"\w\.(?:py|pyi|ipynb|[cm]?[jt]sx?|json|toml|ya?ml|ini|cfg|md|rst|txt|csv|html?|s?css|xml|svg|sql|sh|c|h|cc|cpp|hpp"
    r"|cs|go|rs|rb|java|kt|swift|php|lua|vue|png|jpe?g|gif|webp|pdf)$"
)
_IMAGES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
}
REMEDY = "Correct or remove the mention. In `backticks` it is sent as plain text."


class Mention(Value):
    name: str
    named: Path
    """Absolute, with its links not followed."""
    real: Path
    source: Source


def mentions_in(text: str, sources: Sources, directory: Path) -> list[Mention]:
    """Those that were not pasted, each once. A folder is none: the agent reads its name in the text."""
    signs = zip(re.finditer("@", text), sources, strict=False)
    own = {sign.start(): source for sign, source in signs if source is not Source.PASTED}
    found: dict[str, Mention] = {}
    for offset, name in _names(text, own, directory):
        if name not in found or own[offset] is Source.TYPED:
            named = _path(name, directory)
            found[name] = Mention(name, named, disk.followed(named), own[offset])
    return [mention for mention in found.values() if not os.path.isdir(mention.real)]


def first_pasted_mention(text: str, sources: Sources, directory: Path) -> str | None:
    """A file that the user may think attached. Only the first few `@` are looked at."""
    signs = islice(zip(re.finditer("@", text), each_source(sources), strict=False), _LOOKED_AT)
    pasted = {sign.start() for sign, source in signs if source is Source.PASTED}
    return next((name for _, name in _names(text, pasted, directory) if os.path.isfile(_path(name, directory))), None)


def attachments_of(mentions: Iterable[Mention], takes_images: bool) -> tuple[Attachment, ...]:
    found: dict[Path, Attachment] = {}
    total = 0
    for mention in mentions:
        if mention.real not in found:
            found[mention.real] = _attach(mention.name, mention.real, takes_images)
            if (total := total + len(found[mention.real].data)) > TOTAL_LIMIT:
                why = f"With it, the attachments exceed {disk.size_text(TOTAL_LIMIT)}."
                raise SignoffError(f"Cannot attach {mention.name}", why, "Send them in several prompts.")
    return tuple(found.values())


def _path(name: str, directory: Path) -> Path:
    return directory / (os.path.expanduser(name) if name.startswith("~/") else name)


def _prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with its offset, and with its code spans blanked."""
    fence, offset = "", 0
    for line in text.split("\n"):
        marker = found[1] if (found := _FENCE.match(line)) else ""
        if fence:
            fence = "" if marker.startswith(fence) else fence
        elif marker:
            fence = marker
        elif "@" in line:
            yield offset, _CODE_SPAN.sub(lambda code: "`" * len(code[0]), line)
        offset += len(line) + 1


def _names(text: str, signs: Collection[int], directory: Path) -> Iterator[tuple[int, str]]:
    """What the `@` at each of these offsets mentions."""

    @lru_cache(1024)
    def name_of(word: str) -> str | None:
        bare = _LINES.sub("", word.rstrip(_CLOSERS))
        readings = [word, word.rstrip(_CLOSERS), bare, bare.removesuffix("'s")]
        if name := next((name for name in readings if name and os.path.lexists(_path(name, directory))), None):
            return name
        return bare if _is_surely_a_path(bare, directory) else None

    for offset, line in _prose_lines(text) if signs else ():
        for match in _MENTION.finditer(line):
            if (sign := offset + match.start()) not in signs:
                continue
            quoted, word = match.groups()
            if quoted:
                # C# and Objective-C write strings so.
                before = line[max(0, match.start() - 20) : match.start()]
                is_code = _CODE_BEFORE.search(before) or line.startswith((";", "]"), match.end())
                if not is_code or os.path.lexists(_path(quoted, directory)):
                    yield sign, quoted
            elif name := _dropped(line, match.start() + 1, directory) or name_of(word):
                yield sign, name


def _dropped(line: str, start: int, directory: Path) -> str | None:
    """A terminal quotes the path of a dropped file as for a shell."""
    found = _SHELL_WORD.match(line, start, start + 4096)
    if not found or not {"'", "\\"} & set(found[0]):
        return None
    (name,) = shlex.split(found[0])
    return name if name and os.path.lexists(_path(name, directory)) else None


def _is_surely_a_path(word: str, directory: Path) -> bool:
    if not _PLAIN_PATH.fullmatch(word):
        return False
    first, slash, _ = word.partition("/")
    if not slash:
        return bool(_FILE_ENDING.search(word))
    # `@scope/package/index.js` and the `@/components/x.ts` of an import start with no folder of ours.
    return first in (".", "..", "~") or os.path.isdir(directory / first if first else "/".join(word.split("/")[:2]))


def _attach(name: str, path: Path, takes_images: bool) -> Attachment:
    what = f"Cannot attach {name}"
    try:
        content = disk.read(path, ATTACHMENT_LIMIT)
    except disk.Unreadable as obstacle:
        raise SignoffError(what, f"It is {obstacle}.", REMEDY) from obstacle
    if content is None or content.is_link:
        raise SignoffError(what, "There is no such file.", REMEDY)
    if mime := next((mime for mime, start in _IMAGES.items() if start.match(content.data)), None):
        if not takes_images:
            raise SignoffError(what, "This agent does not take images.", REMEDY)
        return Attachment(name, str(path), mime, content.data)
    if (file := read_text(content.data)) is None:
        raise SignoffError(what, "It is a binary file, and no PNG, JPEG, GIF or WebP image.", REMEDY)
    return Attachment(name, str(path), "text/plain", file.readable.encode(), file.read_as)
