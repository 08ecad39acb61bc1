"""Breaks one line of styled text into rows that fit a width. A glyph is never cut in two.

The text must hold no line end and no control character but the tab (see `core/text.py`).
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import accumulate, takewhile

from rich.cells import cell_len, get_character_cell_size, split_graphemes
from rich.segment import Segment

TAB_STOP = 4
Span = tuple[int, int]
"""Where a row starts and ends in the text."""

_LONGEST_WORD = 20
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}")
_CONTEXTUAL = re.compile("[\t\u200d\ufe0f\U0001f1e6-\U0001f1ff]")
"""Characters whose width, or whose glyph, depends on their neighbours."""
_SPACES = re.compile(r"[ \t]*")


class Breaks(Enum):
    """Where a row may end."""

    WORDS = auto()
    """Prose: between words, or beside a wide character. The spaces at a break are left out."""
    ANYWHERE = auto()
    """Code: at any glyph, with every space kept."""
    BEFORE_SPACES = auto()
    """What is being approved: a space that is unseen at a row's end would make "/ tmp" read as "/tmp"."""
    AFTER_SPACES = auto()
    """What is being edited: like prose, but the cursor needs every space. One may hang beyond the width."""


def wrap_words(line: str | Sequence[Segment], width: int) -> list[list[Segment]]:
    pieces = [Segment(line)] if isinstance(line, str) else line
    return [expand_tabs(row) for row in cut(pieces, row_spans(text_of(pieces), width))]


def text_of(pieces: Iterable[Segment]) -> str:
    return "".join([piece[0] for piece in pieces])


def width_of(text: str) -> int:
    """In cells, for text that starts a row."""
    if "\t" in text:
        return cell_len(text_of(expand_tabs([Segment(text)])))
    return len(text) if text.isascii() else cell_len(text)


def row_spans(text: str, width: int, breaks: Breaks = Breaks.WORDS) -> list[Span]:
    """Where each row starts and ends. An empty text has one empty row."""
    width = max(1, width)
    is_simple = _is_simple(text)
    spans = []
    start = 0
    while start < len(text):
        end = min(start + width, len(text)) if is_simple else _row_end(text, start, width)
        following = end
        if end < len(text) and breaks is not Breaks.ANYWHERE:
            end, following = _break(text, start, end, breaks, is_simple, width)
        spans.append((start, end))
        start = following
    return spans or [(0, 0)]


def _break(text: str, start: int, end: int, breaks: Breaks, is_simple: bool, width: int) -> tuple[int, int]:
    """For a row that is full at `end`: where it ends, and where the next one starts."""
    if breaks is Breaks.BEFORE_SPACES:
        space = text.rfind(" ", max(start, end - min(_LONGEST_WORD, width // 2)), end + 1)
        if space > start:
            end = start + (len(text[start:space].rstrip(" ")) or end - start)
        return end, end
    if text[end] not in " \t":
        end = _word_start(text, start, end, is_simple)
    elif breaks is Breaks.AFTER_SPACES and end + 1 < len(text):  # after the last space, the cursor needs that column
        end += 1
    if breaks is Breaks.AFTER_SPACES:
        return end, end
    return start + len(text[start:end].rstrip(" \t")), _after_spaces(text, end)


def cut(pieces: Sequence[Segment], spans: Iterable[Span]) -> list[list[Segment]]:
    """The part of `pieces` that each span covers. The spans must be in order."""
    rows = []
    index = offset = 0
    for start, end in spans:
        row = []
        while index < len(pieces) and offset < end:
            piece = pieces[index]
            piece_end = offset + len(piece[0])
            if start <= offset and piece_end <= end:
                row.append(piece)
            elif part := piece[0][max(0, start - offset) : end - offset]:
                row.append(Segment(part, piece[1]))
            if piece_end > end:
                break
            index, offset = index + 1, piece_end
        rows.append(row)
    return rows


def expand_tabs(row: list[Segment]) -> list[Segment]:
    if not any("\t" in piece[0] for piece in row):
        return row
    expanded, column = [], 0
    for text, style, _ in row:
        first, *rest = text.split("\t")
        parts = [first]
        column += cell_len(first)
        for part in rest:
            gap = TAB_STOP - column % TAB_STOP
            parts.append(" " * gap + part)
            column += gap + cell_len(part)
        expanded.append(Segment("".join(parts), style))
    return expanded


def glyphs(text: str) -> Iterator[tuple[int, int, int]]:
    """The start, end and width of each glyph of a row."""
    column = joined = 0
    for start, end, cells in split_graphemes(text.replace("\t", " "))[0]:
        if start < joined:
            continue
        if text[start] == "\t":
            cells = TAB_STOP - column % TAB_STOP
        elif end == start + 1 and (flag := _FLAG.match(text, start)) and _stands_alone(text, flag.end()):
            end, cells = flag.end(), cell_len(flag[0])
        column, joined = column + cells, end
        yield start, end, cells


def _stands_alone(text: str, index: int) -> bool:
    return index == len(text) or text[index] == "\t" or cell_len(text[index]) > 0


def _is_simple(text: str) -> bool:
    return text.isascii() and "\t" not in text


def _row_end(text: str, start: int, width: int) -> int:
    # Measuring the whole rest for each row would be quadratic, so look through a window that grows if it must.
    window = width + 8
    while (fitting := _fitting(text[start : start + window], width)) == window:
        window *= 2
    return start + fitting


def _fitting(text: str, width: int) -> int:
    """How many characters fit; at least those of one glyph."""
    if not _CONTEXTUAL.search(text) and (
        fitting := len(list(takewhile(width.__ge__, accumulate(map(get_character_cell_size, text)))))
    ):
        return fitting
    column = 0
    for first, _, cells in glyphs(text):
        column += cells
        if column > width and first:
            return first
    return len(text)


def _word_start(text: str, start: int, end: int, simple: bool) -> int:
    """The last place up to `end` where a row may break; `end` itself inside a word as long as the row."""
    if not simple and get_character_cell_size(text[end - 1]) == 2:
        return end
    best = word = max(text.rfind(" ", start, end) + 1, text.rfind("\t", start, end) + 1, start)
    if not simple:
        best += max((last for _, last, cells in glyphs(text[word:end]) if cells == 2), default=0)
    return best if best > start and text[start:best].strip(" \t") else end


def _after_spaces(text: str, index: int) -> int:
    spaces = _SPACES.match(text, index)
    return spaces.end() if spaces else index
