"""Finds the files and lines that a model's text names, in the many ways that models write them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from urllib.parse import unquote

from signoff.core.value import Value

# Chinese, Japanese and Korean put no space between a path and the next word.
_PATH_CHARACTER = r"(?:[^\W\u2e80-\ud7af]|[./~@+%\\-])"
_RANGE = r"(?P<first>\d{1,9})(?:\s?(?:[-–—]|\.\.|to|through)\s?L?(?P<last>\d{1,9}))?(?!\d)"
_WORDS_FOR_LINE = r"line\(s\)|(?:lines?|zeilen?|l[ií]neas?|lignes?|linhas?|rig(?:a|he)|строк[аеиу]х?)\b|行号"
_LINE_WORD = rf"(?:(?i:{_WORDS_FOR_LINE})[\s:：*`~#]{{0,6}}|L(?=\d))"
_BEFORE_A_COUNTED_LINE = r"第\s?(?=[\d\s–-]{1,20}行)|(?<![\d–-])(?=\d[\d–-]{0,12}\s?(?:行目|번째 줄))"
_LINES_AFTER = re.compile(
    rf"(?:[`*]{{0,3}}(?:[:：]~?L?|#L?|\((?=\d+[,)]))"
    rf"|[`*\]]{{0,3}}[\s,:(|@–—-]{{1,4}}(?:(?:at|on|around|near) )?{_LINE_WORD})"
    rf"{_RANGE}(?:[:C]\d{{1,4}}\b)?"
)
_LINES = re.compile(rf"(?:(?<!\w){_LINE_WORD}|{_BEFORE_A_COUNTED_LINE}){_RANGE}")
_BETWEEN_LINES_AND_PATH = re.compile(r"[`*]{0,3} (?:of|in) (?:the file )?[`*\[]{0,3}")
_LOOKS_LIKE_A_FILE = re.compile(r".*[^./]\.[A-Za-z]\w{0,9}")
_MOST_ODD_NAMES = 500
_LONGEST_PATH = 1000


class Location(Value):
    start: int
    """In the text."""
    end: int
    path: str
    """Empty for a bare "line 12"."""
    line: int = 0
    last_line: int = 0
    is_known: bool = True
    """False for what only looks like a file."""


class FileNames:
    """The files that a reviewer may name, each from the session's folder."""

    def __init__(self, changed: Collection[str], others: Iterable[str] = (), roots: Iterable[str] = ()) -> None:
        """`roots` are the absolute paths by which the reviewer may know that folder."""
        self.changed = frozenset(changed)
        self._roots = sorted((root.rstrip("/") + "/" for root in roots), key=len, reverse=True)
        self._all = self.changed.union(others)
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in self._all:
            self._by_name[path.rpartition("/")[2]].append(path)
        # Spaces and brackets end a path in prose, unless they are part of a name that is known.
        names = {*self._roots, *changed, *(path.rpartition("/")[2] for path in changed)}
        odd = sorted((name for name in names if not re.fullmatch(f"{_PATH_CHARACTER}*", name)), key=len, reverse=True)
        parts = "|".join([*map(re.escape, odd[:_MOST_ODD_NAMES]), _PATH_CHARACTER])
        self._word = re.compile(f"(?:file://)?(?:{parts})++")

    def resolve(self, written: str) -> str | None:
        """The one file that these words can mean."""
        written = written.removeprefix("file://")
        for text in dict.fromkeys((written, unquote(written).replace("\\_", "_").replace("\\", "/").lstrip("@"))):
            root = next((root for root in self._roots if text.startswith(root)), "")
            text = text.removeprefix(root).removeprefix("./")
            if text in self._all:
                return text
            if root:
                return None
            alike = self._by_name.get(text.rpartition("/")[2], [])
            if longer := [path for path in alike if text.endswith(path) and self._is_above(text[: -len(path)])]:
                return max(longer, key=len)
            ending = [path for path in alike if path.endswith(f"/{text}")]
            if len(found := [path for path in ending if path in self.changed] or ending) == 1:
                return found[0]
        return None

    def locations(self, text: str) -> list[Location]:
        """In the order of the text."""
        found = {each.start: each for each in self._files(text)}
        taken = {index for each in found.values() for index in range(each.start, each.end)}
        for lines in _LINES.finditer(text):
            if lines.start() in taken:
                continue
            link = _BETWEEN_LINES_AND_PATH.match(text, lines.end())
            file = found.get(link.end()) if link else None
            if file and not file.line:
                del found[file.start]
                found[lines.start()] = Location(lines.start(), file.end, file.path, *_numbers(lines), file.is_known)
            else:
                found[lines.start()] = Location(lines.start(), lines.end(), "", *_numbers(lines))
        return [found[start] for start in sorted(found)]

    def without_roots(self, text: str) -> str:
        """A line's path as the reviewer knew it leads to a deleted copy, or out of the author's own."""
        for each in reversed(self.locations(text) if any(root in text for root in self._roots) else []):
            written = text[each.start : each.end].removeprefix("file://")
            if each.line and (root := next((root for root in self._roots if written.startswith(root)), "")):
                text = text[: each.start] + written.removeprefix(root) + text[each.end :]
        return text

    def _is_above(self, prefix: str) -> bool:
        """It is git's mark of a side of a diff, or leads to the session's folder from one further up."""
        return prefix in ("a/", "b/") or any(root.endswith(f"/{prefix}") for root in self._roots)

    def _files(self, text: str) -> Iterator[Location]:
        for word in self._word.finditer(text):
            written = word[0].rstrip(".")
            if len(written) > _LONGEST_PATH or written.startswith("//"):  # the rest of a web address
                continue
            end = word.start() + len(written)
            lines = _LINES_AFTER.match(text, end)
            # A file named `test` or `build` is not meant wherever that word is used.
            is_marked = lines or "." in written or "/" in written or text[end : end + 1] == "`"
            path = self.resolve(written) if is_marked else None
            if lines and (path or _LOOKS_LIKE_A_FILE.fullmatch(written)):
                yield Location(word.start(), lines.end(), path or written, *_numbers(lines), is_known=bool(path))
            elif path:
                yield Location(word.start(), end, path)


def line_range(text: str) -> tuple[int, int]:
    """The first number or range in the text. Zeros if it has none."""
    found = re.search(_RANGE, text)
    return _numbers(found) if found else (0, 0)


def _numbers(match: re.Match[str]) -> tuple[int, int]:
    first, last = int(match["first"]), int(match["last"] or 0)
    return first, last if last > first else 0
