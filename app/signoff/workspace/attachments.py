"""Turns the `@` mentions of a prompt into attachments. Blocking: call it in a thread.

Code is full of `@`, so a word counts as a mention only if it names a file, or can hardly be anything else.
"""

import codecs
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.mentions import MOST_SIGNS, Source, Sources, each_source, not_pasted
from signoff.core.prompts import Attachment
from signoff.core.slicing import slices
from signoff.core.text import count
from signoff.core.value import Value, replace
from signoff.workspace import disk
from signoff.workspace.encoding import read_text
from signoff.workspace.file_finder import FileFinder
from signoff.workspace.spellings import Lines, Spelling, lines_in, reach_of_name, spellings

ATTACHMENT_LIMIT = 20 * disk.MEGABYTE
TOTAL_LIMIT = 40 * disk.MEGABYTE
"""In base64, more would not fit into one protocol message."""
MOST_ATTACHMENTS = 1000
_QUICK_SIZE, _QUICK_SIGNS = 500_000, 20

_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).+?(?<!`)\1(?!`)")
_SIGN = re.compile(r"""(?:(?<![^\s(\[（，。：、])|(?P<amid>(?<=[,;:"'“‘*{<—\u2e80-\ud7ff\uff00-\uffef])))@(?=\S)""")
_LOOKED_AT = 100
_STRIDE = 16_384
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
    own = _at_offsets(text, islice(not_pasted(sources), MOST_SIGNS))
    files = FileFinder(directory)
    found: dict[tuple[str, Lines | None], Mention] = {}
    for offset, spelling in _names(text, own, files):
        name, named = spelling.name, files.path(spelling.name)
        if not os.path.isdir(named):
            lines = _lines(spelling)
            if (name, lines) not in found or own[offset] is Source.TYPED:
                found[name, lines] = Mention(name, named, disk.followed(named), own[offset], lines)
        if len(found) > MOST_ATTACHMENTS:
            why = f"A prompt takes at most {MOST_ATTACHMENTS:,} attachments."
            raise SignoffError(f"Cannot attach {name}", why, "Name their folder, and the agent reads what it needs.")
    return list(found.values())


def is_slow_to_attach(text: str, sources: Sources, directory: Path) -> bool:
    """Whether that could take long enough to be felt at the keyboard. Finding out does not."""
    if len(text) > _QUICK_SIZE or any(islice(not_pasted(sources), _QUICK_SIGNS, None)):
        return True
    statuses = (disk.status_of(mention.real) for mention in mentions_in(text, sources, directory))
    return sum(status.st_size for status in statuses if status) > _QUICK_SIZE


def first_pasted_mention(text: str, sources: Sources, directory: Path) -> str | None:
    """A file that the user may think attached. Only the first few `@` are looked at."""
    first = enumerate(islice(each_source(sources), _LOOKED_AT))
    pasted = _at_offsets(text, (each for each in first if each[1] is Source.PASTED))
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


def _at_offsets(text: str, numbered: Iterable[tuple[int, Source]]) -> dict[int, Source]:
    """From the number of an `@`, in rising order, to its offset."""
    found: dict[int, Source] = {}
    start = passed = 0
    for number, source in numbered:
        while number - passed > _LOOKED_AT and start < len(text):
            if passed + (signs := text.count("@", start, start + _STRIDE)) > number:
                break
            start, passed = start + _STRIDE, passed + signs
        while passed <= number:
            if not (start := text.find("@", start) + 1):
                return found
            passed += 1
        found[start - 1] = source
    return found


def _prose_lines(text: str, signs: Iterable[int]) -> Iterator[tuple[int, str, list[int]]]:
    """The lines outside fences that have one of these offsets: each one's offset, its text with its code spans
    blanked, and those offsets. Other lines are read only where a fence may be."""
    fence, done, waiting = "", 0, deque(signs)
    while waiting:
        start = text.rfind("\n", 0, waiting[0]) + 1
        line = text[start : _line_end(text, start)]
        fence = _fence_after(text, done, start, fence)
        done = start + len(line)
        within = []
        while waiting and waiting[0] < done:
            within.append(waiting.popleft())
        was_open, fence = fence, _fence_after(line, 0, len(line), fence)
        if not (was_open or fence):
            yield start, _CODE_SPAN.sub(lambda code: "`" * len(code[0]), line) if "`" in line else line, within


def _fence_after(text: str, start: int, end: int, fence: str) -> str:
    """The fence that is open after these lines, given the one that is open before them."""
    while start < end:
        block = text[start : min(end, _line_end(text, start + _STRIDE))]
        for line in block.split("\n") if "```" in block or "~~~" in block else ():
            marker = found[1] if (found := _FENCE.match(line)) else ""
            fence = marker if not fence else "" if marker.startswith(fence) else fence
        start += len(block) + 1
    return fence


def _line_end(text: str, offset: int) -> int:
    return len(text) if (end := text.find("\n", offset)) < 0 else end


def _names(text: str, signs: Iterable[int], files: FileFinder) -> Iterator[tuple[int, Spelling]]:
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
    for offset, line, within in _prose_lines(text, signs):
        for match in filter(None, (_SIGN.match(line, sign - offset) for sign in within)):
            is_amid = match["amid"] is not None
            amid += is_amid
            # Data such as JSON has many an `@` after punctuation, so only the first few of those are looked at.
            if is_amid and amid > _LOOKED_AT:
                continue
            following = reach_of_name(line, match.end())
            # C# and Objective-C write strings so.
            is_string = following[0] == '"' and _CODE_BEFORE.search(line[max(0, match.start() - 20) : match.start()])
            if found := read(following, is_amid or bool(is_string)):
                yield offset + match.start(), found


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
    if _is_plain_utf8(content.data):
        whole = Attachment(name, str(path), "text/plain", content.data.removeprefix(codecs.BOM_UTF8))
    elif file := read_text(content.data):
        whole = Attachment(name, str(path), "text/plain", file.readable.encode(), file.read_as)
    else:
        raise SignoffError(what, "It is a binary file, and no PNG, JPEG, GIF or WebP image.", REMEDY)
    return _excerpt(whole, mention.lines) if mention.lines else whole


def _is_plain_utf8(data: bytes) -> bool:
    try:
        return all("\0" not in part for part in codecs.iterdecode(slices(data), "utf-8"))
    except UnicodeDecodeError:
        return False


def _excerpt(file: Attachment, wanted: Lines) -> Attachment:
    # Lines are counted as grep and editors count them: a form feed or a lone CR ends none, unless there is no LF.
    ending = b"\n" if b"\n" in file.data else b"\r"
    total = sum(part.count(ending) for part in slices(file.data)) + (file.data[-1:] not in (ending, b""))
    first, last = wanted.first, max(wanted.first, total) if wanted.last is None else wanted.last
    numbers = str(first) if first == last else f"{first}-{last}"
    name, size = f"{file.name}:{numbers}", count(total, "line")
    if not 1 <= first <= last:
        raise SignoffError(f"Cannot attach {name}", "Lines count from 1, and the lower number comes first.", _RANGES)
    if last > total:
        raise SignoffError(f"Cannot attach {name}", f"The file has only {size}.", _RANGES)
    # In the text itself, because not every agent tells the model an attachment's name.
    heading = f"[Only line{'s' * (first < last)} {numbers} of {file.name}, which has {size}]\n"
    lines = file.data[_after_lines(file.data, ending, first - 1) : _after_lines(file.data, ending, last)]
    return replace(file, name=name, data=heading.encode(errors="replace") + lines, lines=(first, last))


def _after_lines(data: bytes, ending: bytes, lines: int) -> int:
    offset = 0
    for part in slices(data):
        if (within := part.count(ending)) >= lines:
            return offset + len(part) - len(part.split(ending, lines)[-1])
        offset, lines = offset + len(part), lines - within
    return offset
