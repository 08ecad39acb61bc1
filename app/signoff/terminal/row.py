"""One row of cells. Its parts are immutable, so a run of text is one splice and a snapshot costs nothing."""

from array import array
from collections.abc import Iterator
from itertools import groupby

from signoff.terminal.style import PLAIN, STYLE_BYTES
from signoff.terminal.widths import FILLER, JOINER

Marks = tuple[tuple[int, str], ...]

_MARKS_PER_CELL = 16
_ROW_OVERHEAD = 220
_MARK_OVERHEAD = 220


class GridRow:
    """Cells past the end of `text` are blank. Half of a wide character never stands alone."""

    __slots__ = ("landmarks", "marks", "styles", "text", "wrapped")

    def __init__(self, text: str = "", styles: bytes = b"", marks: Marks = ()) -> None:
        self.text = text
        """One character for each cell."""
        self.styles = styles
        """One packed style for each cell."""
        self.marks = marks
        """By column, what follows the cell's first character: accents, selectors, the rest of an emoji."""
        self.wrapped = False
        """The line goes on in the next row."""
        self.landmarks = 0
        """Bits that say where commands and their output begin: see `last_output`."""

    def write(self, x: int, cells: str, pen: bytes) -> None:
        if x >= len(self.text):
            if x > len(self.text):
                self.pad(x)
            self.text += cells
            self.styles += pen * len(cells)
            return
        end = x + len(cells)
        if FILLER in self.text:
            self._split_at(x)
            self._split_at(end)
        text, styles = self.text, self.styles
        self.text = text[:x] + cells + text[end:]
        self.styles = styles[: x * STYLE_BYTES] + pen * len(cells) + styles[end * STYLE_BYTES :]
        if self.marks:
            self._drop_marks(x, end)

    def pad(self, length: int) -> None:
        missing = length - len(self.text)
        self.text += " " * missing
        self.styles += PLAIN * missing

    def truncate(self, length: int) -> None:
        if length < len(self.text):
            self._split_at(length)
            if self.marks:
                self._drop_marks(length, len(self.text))
            self.text, self.styles = self.text[:length], self.styles[: length * STYLE_BYTES]

    def part(self, start: int, end: int | None = None) -> "GridRow":
        """A copy of some cells. A wide character that is cut in half becomes a blank."""
        end = len(self.text) if end is None else end
        marks = tuple((x - start, mark) for x, mark in self.marks if start <= x <= end)
        part = GridRow(self.text[start : end + 1], self.styles[start * STYLE_BYTES : (end + 1) * STYLE_BYTES], marks)
        if part.text.startswith(FILLER):
            part.text = " " + part.text[1:]
        part.truncate(end - start)
        return part

    def extend(self, other: "GridRow") -> None:
        self.marks += tuple((x + len(self.text), mark) for x, mark in other.marks)
        self.text += other.text
        self.styles += other.styles

    def move_tail(self, source: int, target: int) -> None:
        """Move the cells from column `source` onwards so that they start at `target`."""
        tail = self.part(source)
        self.truncate(min(source, target))
        if tail.text:
            self.pad(target)
            self.extend(tail)

    def flip(self, start: int, end: int, bits: int) -> None:
        """Invert some bits of the style of every character in a range of columns."""
        styles = array("Q", self.styles)
        for x in range(self.cell_start(start), min(self.cell_end(end - 1), len(styles))):
            styles[x] ^= bits
        self.styles = styles.tobytes()

    def cell_start(self, x: int) -> int:
        """The column where the character that covers column `x` begins."""
        return x - 1 if self.text[x : x + 1] == FILLER else x

    def cell_end(self, x: int) -> int:
        """The column after the character that covers column `x`."""
        return x + 2 if self.text[x + 1 : x + 2] == FILLER else x + 1

    def mark_at(self, x: int) -> str:
        return dict(self.marks).get(x, "")

    def set_mark(self, x: int, mark: str) -> None:
        self.pad(x + 1)
        if len(mark) >= _MARKS_PER_CELL:
            mark = mark[:_MARKS_PER_CELL].rstrip(JOINER)  # or it would swallow all that follows
        self.marks = tuple(sorted({**dict(self.marks), x: mark}.items()))

    def plain(self, start: int = 0, end: int | None = None) -> str:
        """The characters in a range of columns."""
        text = self.text[start:end]
        if self.marks:
            marks = dict(self.marks)
            # A joiner with nothing to join would swallow the next cell's width.
            text = "".join(cell + marks.get(x, "").rstrip(JOINER) for x, cell in enumerate(text, start))
        return text.replace(FILLER, "")

    def runs(self) -> Iterator[tuple[int, int, int]]:
        """The start, end and style of each stretch of one style."""
        styles, start = memoryview(self.styles).cast("Q"), 0
        if styles and self.styles == self.styles[:STYLE_BYTES] * len(styles):
            yield 0, len(styles), styles[0]
            return
        for style, cells in groupby(styles):
            end = start + len(list(cells))
            yield start, end, style
            start = end

    def size(self) -> int:
        """Roughly the bytes of memory that it takes."""
        text = len(self.text) * (1 if self.text.isascii() else 4)
        return _ROW_OVERHEAD + text + len(self.styles) + len(self.marks) * _MARK_OVERHEAD

    def _split_at(self, x: int) -> None:
        """Blank a wide character that lies across the left edge of column `x`."""
        if self.text[x : x + 1] == FILLER:
            self.text = f"{self.text[: x - 1]}  {self.text[x + 1 :]}"
            self._drop_marks(x - 1, x)

    def _drop_marks(self, start: int, end: int) -> None:
        self.marks = tuple(mark for mark in self.marks if not start <= mark[0] < end)


def text_of(rows: list[GridRow]) -> str:
    """Rows as text: wrapped lines are joined, and blanks at the end of a line go."""
    joined = "".join(row.plain() + ("" if row.wrapped else "\n") for row in rows)
    return "\n".join(line.rstrip(" ") for line in joined.removesuffix("\n").split("\n"))
