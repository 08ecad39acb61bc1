"""Finds a project's files by a few letters, for the `@` menu.

Paths are kept as a few long strings, nearest and shortest first. String searches pick some hundred likely ones, and
only those are scored.
"""

import asyncio
import os
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, islice
from pathlib import Path

from signoff.core import fuzzy
from signoff.core.failure import SignoffError
from signoff.core.value import Value, replace
from signoff.processes.process_group import ProcessGroup, in_thread
from signoff.processes.tasks import Tasks
from signoff.workspace import disk
from signoff.workspace.listing import inherited_rules, private_git, unindexed, users_ignore_file

PATH_LIMIT = 300_000
_LISTING_SECONDS = 10
_PAGE = 100_000
_QUERY_LIMIT = 200
_FRESH_SECONDS = 2.0
_QUICK_SECONDS = 0.1


class FileMatch(Value):
    path: str
    """Relative to the project. A folder's ends in a slash."""
    positions: tuple[int, ...]


class _Pages(Value):
    texts: Sequence[str]
    """A NUL stands before and after each path."""
    query: str = ""
    """They hold every path that matches this."""


class FileIndex:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._all: _Pages | None = None
        self._narrowed: _Pages | None = None
        self._tasks = Tasks()
        self._building: asyncio.Task[None] | None = None
        self._failure: SignoffError | None = None
        self._stale_at = 0.0
        self._build_seconds = 0.0

    async def search(self, query: str, limit: int = 50) -> list[FileMatch]:
        """Best first. Safe to cancel. A large project is listed again in the background, while the old list answers."""
        if (self._building is None or self._building.done()) and time.monotonic() >= self._stale_at:
            self._building = self._tasks.spawn(self._build())
        if self._building and (self._all is None or self._build_seconds < _QUICK_SECONDS):
            await asyncio.wait([self._building], timeout=None if self._all is None else _QUICK_SECONDS)
        everything = self._all
        if everything is None and self._failure:
            failure = self._failure.failure
            raise SignoffError("No file can be offered", f"{failure.what}. {failure.why}", "Type its whole path.")
        if everything is None:
            return []
        query = query[:_QUERY_LIMIT].removeprefix("./")
        pages = self._narrowed if self._narrowed and query.startswith(self._narrowed.query) else everything
        matches, narrowed = await asyncio.to_thread(_search, pages, query, limit)
        if narrowed and self._all is everything:
            self._narrowed = narrowed
        return matches

    async def close(self) -> None:
        self._stale_at = float("inf")
        await self._tasks.cancel()
        self._all = self._narrowed = None

    async def _build(self) -> None:
        started = time.monotonic()
        try:
            self._all = await in_thread(lambda processes: _paged(_paths(processes, disk.followed(self._directory))))
        except SignoffError as error:
            self._failure = error
        self._narrowed = None
        self._build_seconds = time.monotonic() - started
        self._stale_at = time.monotonic() + max(_FRESH_SECONDS, 10 * self._build_seconds)


def _paths(processes: ProcessGroup, directory: Path) -> Iterator[bytes]:
    try:
        with tempfile.TemporaryDirectory(prefix="signoff-") as scratch:
            rules = Path(scratch, "rules")
            rules.write_bytes(os.fsencode(inherited_rules(directory, users_ignore_file(processes))))
            listing = unindexed(
                replace(private_git(processes, Path(scratch), directory, rules), seconds=_LISTING_SECONDS)
            )
    except OSError as error:
        raise SignoffError("The files could not be listed", str(error), "Check $TMPDIR.") from error
    return (match[0] for match in re.finditer(rb"[^\0]+", listing))


def _paged(paths: Iterable[bytes]) -> _Pages:
    groups: defaultdict[tuple[int, int], bytearray] = defaultdict(bytearray)
    folders = {b""}
    for path in islice(paths, PATH_LIMIT):
        while True:
            groups[path.count(b"/", 0, -1), len(path)] += path + b"\0"
            path = path[: path.rfind(b"/", 0, -1) + 1]
            if path in folders:
                break
            folders.add(path)
    texts, rest = [], b""
    for key in sorted(groups):
        rest += groups.pop(key)
        while len(rest) > _PAGE:
            end = rest.index(b"\0", _PAGE) + 1
            texts.append("\0" + os.fsdecode(rest[:end]))
            rest = rest[end:]
    return _Pages([*texts, "\0" + os.fsdecode(rest)])


def _search(pages: _Pages, query: str, limit: int) -> tuple[list[FileMatch], _Pages | None]:
    """Also returns the pages without the paths that it has ruled out, so that the next key need not read those."""
    words = sorted(fuzzy.fold(query).replace("\0", " ").split(), key=len, reverse=True)
    if not words:
        every = (path for text in pages.texts for path in text.split("\0") if path)
        return [FileMatch(path, ()) for path in islice(every, limit)], None
    likely = _with_whole_word(pages, words[0], 2 * limit)
    narrowed = None
    if len(likely) < limit or len(words) > 1:
        scattered, unread = _with_letters(pages, words, 4 * limit)
        likely += scattered[: 4 * limit]
        narrowed = _Pages(["\0".join(("", *scattered, "")), *unread], query)
    scored = [(found, path) for path in dict.fromkeys(likely) if (found := fuzzy.match(query, path))]
    scored.sort(key=lambda pair: -pair[0].score)
    return [FileMatch(path, found.positions) for found, path in scored[:limit]], narrowed


def _with_whole_word(pages: _Pages, word: str, each: int) -> list[str]:
    """Paths whose name starts with the word, whose name holds it, and that hold it anywhere."""
    literal = re.escape(word)
    patterns = [rf"{literal}(?<=[/\0]{literal})[^/\0]*+\0", rf"{literal}[^/\0]*+\0", rf"{literal}[^\0]*+\0"]
    found: dict[re.Pattern[str], list[str]] = {re.compile(pattern): [] for pattern in patterns}
    for text in pages.texts:
        if word in (folded := fuzzy.fold(text)):
            for pattern, paths in found.items():
                for match in islice(pattern.finditer(folded), each - len(paths)):
                    paths.append(text[text.rfind("\0", 0, match.start()) + 1 : match.end() - 1])
            if all(len(paths) == each for paths in found.values()):
                break
    return [path for paths in found.values() for path in paths]


def _with_letters(pages: _Pages, words: Sequence[str], enough: int) -> tuple[list[str], Sequence[str]]:
    """Paths that hold each word's letters in order, and the pages not yet read."""
    sieves = [_sieve(word) for word in words]
    found: list[str] = []
    for read, text in enumerate(pages.texts, 1):
        for sieve in sieves:
            text = sieve(text)
        found += filter(None, text.split("\0"))
        if len(found) >= enough:
            return found, pages.texts[read:]
    return found, ()


def _sieve(word: str) -> Callable[[str], str]:
    """Keeps those paths of a page that hold the word's bytes in order. The pattern never backtracks."""
    wanted = word.encode(errors="surrogatepass")
    pattern = re.compile(rb"\0(?=%s)" % b"".join(rb"[^\0\x%02x]*+\x%02x" % (byte, byte) for byte in wanted))
    others = bytes(set(range(1, 256)).difference(wanted))

    def sieve(page: str) -> str:
        # Deleting the other bytes is several times quicker than having the pattern pass over them.
        *before_each, _ = pattern.split(fuzzy.fold(page).encode(errors="surrogatepass").translate(None, others))
        paths = page.split("\0") if before_each else []
        numbers = accumulate(part.count(0) + 1 for part in before_each)
        return "\0".join(["", *(paths[number] for number in numbers), ""])

    return sieve
