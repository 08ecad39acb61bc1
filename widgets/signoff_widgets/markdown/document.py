"""Cuts Markdown into pages that can each be drawn alone, without parsing any of it.

A page depends only on the `WINDOW` characters from its start and on the page before it. So a reply has the same pages
however it was streamed, a page with a whole window behind it is final, and only the pages in view are ever parsed.
A short page is final sooner, once three lines follow it. Only a table's widths and the targets of reference links come
from later pages.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from signoff.core.patterns import lazy_pattern
from signoff.core.value import replace
from signoff_widgets.markdown.code import CodePage
from signoff_widgets.markdown.prose import ProsePage
from signoff_widgets.markdown.references import Links, definitions_in, labels_in
from signoff_widgets.markdown.table import TablePage, measure, split_cells

Page = ProsePage | CodePage | TablePage
WINDOW = 6000
_PARAGRAPHS = 300
"""A page of prose ends at the first blank line after this many characters."""
_FULL = 1000
"""Any page ends at the first good place after this many."""
_MOST_COLUMNS = 40
"""A wider table is shown as the text that it is."""

_MARKER = r"(?:[-*+]|\d{1,9}[.)]) {1,4}"
_FENCE = rf"( *+(?:{_MARKER})?)(`{{3,}}+(?=[^`\n]*+(?:\n|\Z))|~{{3,}}+)([^\n]*)\n?"
_TABLE = r"([^\n|]*+\|[^\n]*+)\n((?=[^\n|]*+\|) *+\|? *+:?-++:? *+(?:\| *+:?-++:? *+)*+\|? *+\r?)(?:\n|\Z)"
_OPENS_FENCE = lazy_pattern(_FENCE)
_OPENS_TABLE = lazy_pattern(_TABLE)
_NEXT_OPENING = lazy_pattern(rf"\n(?:{_FENCE}|{_TABLE})")
_BLANK_LINES = lazy_pattern(r"(?:[ \t\r]*+(?:\n|\Z))*+")
_BLANK_LINE = lazy_pattern(r"\n[ \t\r]*+\n")
_NEXT_ITEM = lazy_pattern(rf"\n *+(?:{_MARKER}|#|>)")
_NEXT_LINE = lazy_pattern(r"\n")
_TABLE_ROW = lazy_pattern(r"(?! *+(?:```|~~~|#+ |> |[-*+] ))[^\n|]*+\|[^\n]*+\n?")
_THREE_LINES = lazy_pattern(r"(?:\s*+[^\n]++\n){3}")
_TOP_LEVEL = lazy_pattern(r"\n\r?\n(?=\S)")
_OPEN_COMMENT = lazy_pattern(r"^[ \t]*/\*(?![\s\S]*\*/)", re.MULTILINE)


class _Fence(NamedTuple):
    marks: str
    last: CodePage


class _Place(NamedTuple):
    """Where a page starts, and in what."""

    offset: int = 0
    within: _Fence | TablePage | None = None
    in_item: bool = False
    """A list item may be open, so indentation does not mean code."""


class _References(NamedTuple):
    page: int
    defined: Links
    used: tuple[str, ...]


class Document:
    def __init__(self, quiet: bool = False) -> None:
        self.pages: list[Page] = []
        self._quiet = quiet
        self._final = 0
        self._place = _Place()
        self._references: list[_References] = []
        """Of the pages that have any."""
        self._links: dict[str, str] = {}

    def update(self, text: str, end: int | None = None) -> None:
        """`text` is all of it so far, and starts with what was given before. With `end`, only so much is taken."""
        end = len(text) if end is None else end
        kept, place = self._final, self._place
        del self.pages[kept:]
        final = True
        while (start := place.offset) < end:
            limit = min(end, start + WINDOW)
            page, place = self._next(text, place, limit)
            if page:
                self.pages.append(page)
            is_short = place.offset - start < _FULL
            final &= limit < end or bool(is_short and _THREE_LINES.match(text, place.offset, limit))
            if final:
                self._final, self._place = len(self.pages), place
        links = self._links
        self._resolve_references(kept)
        unchanged = kept if links == self._links else 0
        self._measure_links(unchanged)
        self._align_tables(unchanged)

    def _next(self, text: str, place: _Place, limit: int) -> tuple[Page | None, _Place]:
        if isinstance(place.within, _Fence):
            return _code(text, place.offset, limit, place.within)
        if place.within and _TABLE_ROW.match(text, place.offset, limit):
            return _table(text, place.offset, place.offset, limit, replace(place.within, first=False, spaced=False))
        blank = _BLANK_LINES.match(text, place.offset, limit)
        start = blank.end() if blank else place.offset
        if start == limit:
            return None, place._replace(offset=start, within=None)
        spaced = start > place.offset and bool(self.pages)
        if fence := _OPENS_FENCE.match(text, start, limit):
            language = fence[3].strip().partition(" ")[0].partition(",")[0]
            return _code(text, fence.end(), limit, _Fence(fence[2], CodePage("", language, fence[1], True, spaced)))
        if (table := _OPENS_TABLE.match(text, start, limit)) and (columns := _columns(table[1], table[2])):
            needs = measure(table[1], (1,) * columns)
            page = TablePage("", table[1], table[2], needs, needs, _indent(table[1]), True, spaced)
            return _table(text, start, table.end(), limit, page)
        return self._prose(text, start, limit, spaced, place.in_item)

    def _prose(self, text: str, start: int, limit: int, spaced: bool, in_item: bool) -> tuple[Page, _Place]:
        end = _prose_end(text, start, limit)
        indent = _indent(text[start : start + 64]) if in_item else 0
        if indent and (outer := re.compile(rf"\n(?:[ \t\r]*+\n)*+ {{0,{indent - 1}}}\S").search(text, start, end)):
            end = outer.start() + 1
        source = text[start:end]
        in_item = bool(indent or _NEXT_ITEM.search("\n" + source))
        return ProsePage(_dedent(source, indent), indent, spaced, self._quiet), _Place(end, None, in_item)

    def _resolve_references(self, kept: int) -> None:
        """Give each page the targets of its links. Those before `kept` are left alone while no target changes."""
        references = self._references
        while references and references[-1].page >= kept:
            references.pop()
        earlier = len(references)
        for index, page in enumerate(self.pages[kept:], kept):
            if isinstance(page, ProsePage) and "[" in page.text:
                found = _References(index, definitions_in(page.text), labels_in(page.text))
                references += [found] if found.defined or found.used else []
            elif isinstance(page, TablePage) and (used := labels_in(f"{page.header}\n{page.text}")):
                references.append(_References(index, (), used))
        targets = dict(link for each in reversed(references) for link in reversed(each.defined))
        links = {label: targets[label] for each in references if targets for label in each.used if label in targets}
        for index, defined, used in references[earlier if links == self._links else 0 :]:
            page = self.pages[index]
            own = tuple((label, links[label]) for label in used if label in links)
            if isinstance(page, ProsePage):
                shown = tuple((label, target) for label, target in defined if links.get(label) == target)
                self.pages[index] = replace(page, links=own, shown_elsewhere=shown)
            elif isinstance(page, TablePage):
                self.pages[index] = replace(page, links=own)
        self._links = links

    def _measure_links(self, kept: int) -> None:
        for index, page in enumerate(self.pages[kept:], kept):
            if isinstance(page, TablePage):
                before = None if page.first else self.pages[index - 1]
                needs = page.measure_links(before.link_needs if isinstance(before, TablePage) else ())
                if needs != page.link_needs:
                    self.pages[index] = replace(page, link_needs=needs)

    def _align_tables(self, kept: int) -> None:
        """Give every page of a table the widths that its last page needs."""
        widths: tuple[int, ...] = ()
        for index in range(len(self.pages) - 1, -1, -1):
            page = self.pages[index]
            if isinstance(page, TablePage) and page.widths != (widths := widths or _widest(page)):
                self.pages[index] = replace(page, widths=widths)
            elif index < kept:
                return
            if not isinstance(page, TablePage) or page.first:
                widths = ()


def _prose_end(text: str, start: int, limit: int) -> int:
    full = min(limit, start + _FULL)
    near = min(limit, start + 2 * _FULL)
    cut = (
        _BLANK_LINE.search(text, start + _PARAGRAPHS, near)
        or _NEXT_ITEM.search(text, full, near)
        or _NEXT_LINE.search(text, near, limit)
    )
    end = cut.start() + 1 if cut else limit
    if not cut and limit - start == WINDOW:
        end = _forced_end(text, start, limit, "\n", ". ", " ")
    # The opening of a table is two lines, and the second may lie beyond the cut.
    reach = limit
    for _ in range(2):
        reach = text.find("\n", end if reach == limit else reach, limit) + 1 or limit
    for opening in _NEXT_OPENING.finditer(text, start, reach):
        if opening.start() < end and (opening[2] or _columns(opening[4], opening[5])):
            end = opening.start() + 1
            break
    # Blank lines belong to the next page, which draws them.
    return text.find("\n", start + len(text[start:end].rstrip()), end) + 1 or end


def _code(text: str, start: int, limit: int, fence: _Fence) -> tuple[Page | None, _Place]:
    last, indent = fence.last, len(fence.last.lead)
    near = min(limit, start + 2 * _FULL)
    cut = _TOP_LEVEL.search(text, start + _FULL // 2, near) or _NEXT_LINE.search(text, near, limit)
    end = cut.end() if cut else _forced_end(text, start, limit, "\n") if limit - start == WINDOW else limit
    closing = re.compile(rf"\n {{0,{indent + 3}}}{fence.marks}+[ \t\r]*(?:\n|\Z)").search(text, start - 1, end)
    source = text[start : closing.start() + 1 if closing else end]
    page = CodePage(_dedent(source, indent), last.language, last.lead, last.first, last.spaced, last.inside)
    if closing:
        return page if source or page.first else None, _Place(closing.end(), None, indent > 0)
    following = CodePage("", last.language, last.lead, first=False, inside=_left_open(last.inside + source))
    return page, _Place(end, _Fence(fence.marks, following))


def _table(text: str, start: int, body: int, limit: int, like: TablePage) -> tuple[Page, _Place]:
    end = body
    while end - start < _FULL and (row := _TABLE_ROW.match(text, end, limit)):
        end = row.end()
    needs = measure(text[body:end], like.needs)
    page = replace(like, text=text[start:end], needs=needs, widths=needs)
    return page, _Place(end, page, page.indent > 0)


def _widest(page: TablePage) -> tuple[int, ...]:
    return tuple(map(max, page.needs, page.link_needs or page.needs))


def _columns(header: str, rule: str) -> int:
    """Zero, unless the two lines start a table."""
    columns = len(split_cells(rule))
    return columns if len(split_cells(header)) == columns <= _MOST_COLUMNS else 0


def _forced_end(text: str, start: int, limit: int, *separators: str) -> int:
    for separator in separators:
        if (found := text.rfind(separator, start + 1, limit)) > 0:
            return found + len(separator)
    return limit


def _left_open(code: str) -> str:
    for quotes in ('"""', "'''"):
        if code.count(quotes) % 2:
            return quotes
    return "/*" if "/*" in code and _OPEN_COMMENT.search(code) else ""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _dedent(source: str, indent: int) -> str:
    return re.sub(rf"(?m)^ {{1,{indent}}}", "", source) if indent else source


def code_at(pages: Sequence[object], index: int) -> tuple[int, str]:
    """The end of the code block that starts at `index`, and its source."""
    texts: list[str] = []
    while index < len(pages) and isinstance(page := pages[index], CodePage) and page.first != bool(texts):
        texts.append(page.text)
        index += 1
    return index, "".join(texts).removesuffix("\n").removesuffix("\r")
