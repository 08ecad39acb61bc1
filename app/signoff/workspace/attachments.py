"""Turns the `@` mentions of a prompt into attachments. Blocking: call it in a thread.

Code is full of `@`, so a word counts as a mention only if it names a file, or can hardly be anything else.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from io import StringIO
from itertools import islice
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.mentions import Source, Sources, each_source
from signoff.core.prompts import Attachment
from signoff.core.text import count
from signoff.core.value import Value
from signoff.workspace import disk
from signoff.workspace.encoding import TextFile, read_text
from signoff.workspace.file_finder import FileFinder
from signoff.workspace.spellings import Lines, Spelling, lines_in, reach_of_name, spellings

ATTACHMENT_LIMIT = 20 * disk.MEGABYTE
TOTAL_LIMIT = 40 * disk.MEGABYTE
"""In base64, more would not fit into one protocol message."""

_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).+?(?<!`)\1(?!`)")
_SIGN = re.compile(r"""(?:(?<![^\s(\[（，。：、])|(?P<amid>(?<=[,;:"'“‘*{<—\u2e80-\ud7ff\uff00-\uffef])))@(?=\S)""")
_LOOKED_AT = 100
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
_RANGES = "Write @file:10, @file:10-20, or @file:10- for all from line 10 on."


class Mention(Value):
    name: str
    named: Path
    """Absolute, spelled as on disk, with its links not followed."""
    real: Path
    source: Source
    lines: Lines | None = None


def mentions_in(text: str, sources: Sources, directory: Path) -> list[Mention]:
    """Those that were not pasted, each once. A folder is none: the agent reads its name in the text."""
    signs = zip(re.finditer("@", text), sources, strict=False)
    own = {sign.start(): source for sign, source in signs if source is not Source.PASTED}
    files = FileFinder(directory)
    found: dict[tuple[str, Lines | None], Mention] = {}
    for offset, spelling in _names(text, own, files):
        name, named = spelling.name, files.path(spelling.name)
        if not os.path.isdir(named):
            lines = _lines(spelling)
            if (name, lines) not in found or own[offset] is Source.TYPED:
                found[name, lines] = Mention(name, named, disk.followed(named), own[offset], lines)
    return list(found.values())


def first_pasted_mention(text: str, sources: Sources, directory: Path) -> str | None:
    """A file that the user may think attached. Only the first few `@` are looked at."""
    signs = islice(zip(re.finditer("@", text), each_source(sources), strict=False), _LOOKED_AT)
    pasted = {sign.start() for sign, source in signs if source is Source.PASTED}
    files = FileFinder(directory)
    return next((each.name for _, each in _names(text, pasted, files) if os.path.isfile(files.path(each.name))), None)


def attachments_of(mentions: Iterable[Mention], takes_images: bool) -> tuple[Attachment, ...]:
    found: dict[tuple[Path, Lines | None], Attachment] = {}
    total = 0
    for mention in mentions:
        if (key := (mention.real, mention.lines)) not in found:
            found[key] = _attach(mention, takes_images)
            if (total := total + len(found[key].data)) > TOTAL_LIMIT:
                why = f"With it, the attachments exceed {disk.size_text(TOTAL_LIMIT)}."
                raise SignoffError(f"Cannot attach {mention.name}", why, "Send them in several prompts.")
    return tuple(found.values())


def _lines(spelling: Spelling) -> Lines | None:
    try:
        return lines_in(spelling.rest)
    except ValueError as error:
        raise SignoffError(f"Cannot attach {spelling.name}{error}", "That is no range of lines.", _RANGES) from error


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


def _names(text: str, signs: Collection[int], files: FileFinder) -> Iterator[tuple[int, Spelling]]:
    """What the `@` at each of these offsets mentions."""

    @lru_cache(1024)
    def read(following: str, may_be_code: bool) -> Spelling | None:
        readings = list(spellings(following))
        if found := next((each for each in readings if files.has(each.name)), None):
            return found
        if may_be_code:
            return None
        missing = [each for each in readings if each.is_quoted and not each.rest.startswith((";", "]"))]
        missing += [each for each in readings if _is_surely_a_path(each.name, files.directory)][-1:]
        return missing[0] if missing else None

    amid = 0
    for offset, line in _prose_lines(text) if signs else ():
        for match in _SIGN.finditer(line):
            is_amid = match["amid"] is not None
            amid += is_amid
            # Data such as JSON has many an `@` after punctuation, so only the first few of those are looked at.
            if (sign := offset + match.start()) not in signs or (is_amid and amid > _LOOKED_AT):
                continue
            following = reach_of_name(line, match.end())
            # C# and Objective-C write strings so.
            is_string = following[0] == '"' and _CODE_BEFORE.search(line[max(0, match.start() - 20) : match.start()])
            if found := read(following, is_amid or bool(is_string)):
                yield sign, found


def _is_surely_a_path(word: str, directory: Path) -> bool:
    if not _PLAIN_PATH.fullmatch(word):
        return False
    first, slash, _ = word.partition("/")
    if not slash:
        return bool(_FILE_ENDING.search(word))
    # `@scope/package/index.js` and the `@/components/x.ts` of an import start with no folder of ours.
    return first in (".", "..", "~") or os.path.isdir(directory / first if first else "/".join(word.split("/")[:2]))


def _attach(mention: Mention, takes_images: bool) -> Attachment:
    name, path = mention.name, mention.real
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
        if mention.lines:
            raise SignoffError(what, "It is an image, which has no lines.", REMEDY)
        return Attachment(name, str(path), mime, content.data)
    if (file := read_text(content.data)) is None:
        raise SignoffError(what, "It is a binary file, and no PNG, JPEG, GIF or WebP image.", REMEDY)
    if mention.lines:
        return _excerpt(mention, mention.lines, file)
    return Attachment(name, str(path), "text/plain", file.readable.encode(), file.read_as)


def _excerpt(mention: Mention, wanted: Lines, file: TextFile) -> Attachment:
    # Lines are counted as grep and editors count them: a form feed or a lone CR ends none, unless there is no LF.
    lines = StringIO(file.readable, newline="\n" if "\n" in file.text else "").readlines()
    first, last = wanted.first, max(wanted.first, len(lines)) if wanted.last is None else wanted.last
    numbers = str(first) if first == last else f"{first}-{last}"
    name, size = f"{mention.name}:{numbers}", count(len(lines), "line")
    if not 1 <= first <= last:
        raise SignoffError(f"Cannot attach {name}", "Lines count from 1, and the lower number comes first.", _RANGES)
    if last > len(lines):
        raise SignoffError(f"Cannot attach {name}", f"The file has only {size}.", _RANGES)
    # In the text itself, because not every agent tells the model an attachment's name.
    heading = f"[Only line{'s' * (first < last)} {numbers} of {mention.name}, which has {size}]\n"
    data = (heading + "".join(lines[first - 1 : last])).encode()
    return Attachment(name, str(mention.real), "text/plain", data, file.read_as, (first, last))
