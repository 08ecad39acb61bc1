"""Turns the `@` mentions of a prompt into attachments. Blocking: call it in a thread.

Pasted code is full of `@`, so a word counts as a mention only if it names a file, or can hardly be anything else.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from signoff.core.failure import SignoffError
from signoff.core.prompts import Attachment
from signoff.workspace import disk
from signoff.workspace.encoding import decode

ATTACHMENT_LIMIT = 20 * disk.MEGABYTE
TOTAL_LIMIT = 40 * disk.MEGABYTE
"""In base64, more would not fit into one protocol message."""

_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).+?(?<!`)\1(?!`)")
_MENTION = re.compile(r'(?<![^\s(\[（，。：、])@(?:"([^"]{1,4096})"|([^\s"]{1,4096}))')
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
_REMEDY = "Correct or remove the mention. In `backticks` it is sent as plain text."


def attachments_of(text: str, directory: Path, takes_images: bool) -> tuple[Attachment, ...]:
    """A folder is no attachment: the agent reads its name in the text."""
    found: dict[Path, Attachment] = {}
    total = 0
    for name in _mentions(text, directory):
        path = disk.followed(_path(name, directory))
        if path not in found and not os.path.isdir(path):
            found[path] = _attach(name, path, takes_images)
            if (total := total + len(found[path].data)) > TOTAL_LIMIT:
                why = f"With it, the attachments exceed {disk.size_text(TOTAL_LIMIT)}."
                raise SignoffError(f"Cannot attach {name}", why, "Send them in several prompts.")
    return tuple(found.values())


def _path(name: str, directory: Path) -> Path:
    return directory / (os.path.expanduser(name) if name.startswith("~/") else name)


def _prose_lines(text: str) -> Iterator[str]:
    fence = ""
    for line in text.split("\n"):
        marker = found[1] if (found := _FENCE.match(line)) else ""
        if fence:
            fence = "" if marker.startswith(fence) else fence
        elif marker:
            fence = marker
        elif "@" in line:
            yield _CODE_SPAN.sub("`", line)


def _mentions(text: str, directory: Path) -> Iterator[str]:
    for line in _prose_lines(text):
        for match in _MENTION.finditer(line):
            quoted, word = match.groups()
            bare = quoted or _LINES.sub("", word.rstrip(_CLOSERS))
            readings = [quoted] if quoted else [word, word.rstrip(_CLOSERS), bare, bare.removesuffix("'s")]
            if name := next((name for name in readings if name and os.path.lexists(_path(name, directory))), None):
                yield name
            elif quoted:
                # C# and Objective-C write strings so.
                is_code = _CODE_BEFORE.search(line[: match.start()][-20:]) or line.startswith((";", "]"), match.end())
                if not is_code:
                    yield quoted
            elif _is_surely_a_path(bare, directory):
                yield bare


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
        raise SignoffError(what, f"It is {obstacle}.", _REMEDY) from obstacle
    if content is None or content.is_link:
        raise SignoffError(what, "There is no such file.", _REMEDY)
    if mime := next((mime for mime, start in _IMAGES.items() if start.match(content.data)), None):
        if not takes_images:
            raise SignoffError(what, "This agent does not take images.", _REMEDY)
        return Attachment(name, str(path), mime, content.data)
    if (text := decode(content.data)) is None:
        raise SignoffError(what, "It is a binary file, and no PNG, JPEG, GIF or WebP image.", _REMEDY)
    return Attachment(name, str(path), "text/plain", text.text.encode(errors="replace"))
