"""Diffs as lines for the screen. All of them are measured at once; only those that are looked at get drawn."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from textual.strip import Strip

from signoff.core.diffs import FileDiff, Hunk
from signoff.core.value import Value
from signoff_widgets.diff.code import HunkCode, is_crlf
from signoff_widgets.diff.headings import file_heading, file_notes
from signoff_widgets.drawing.exact import sentences
from signoff_widgets.drawing.stack import Stack
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import styles_of
from signoff_widgets.lexers import language_of, lexer_for
from signoff_widgets.palette import Palette

HunkId = tuple[int, int]
"""The index of a file, and of a hunk in it."""


class DiffAnchor(NamedTuple):
    """A file's heading, a hunk's heading or a line, by their indexes."""

    file: int
    hunk: int | None = None
    line: int | None = None
    """Into `Hunk.lines`."""


class DiffPosition(Value):
    """What is known of the line at a spot."""

    spot: DiffAnchor
    path: str
    number: int
    """In the new text. For a removed line, that of the line that now stands there."""
    old_number: int | None = None
    """None for an added line or a heading."""
    sign: str = ""
    text: str = ""


def diff_lines(
    diffs: Sequence[FileDiff], width: int, palette: Palette, *, headings: bool = True, side_by_side: bool = False
) -> "DiffLines":
    """Without `headings`, the caller names the file; its note is still drawn."""
    return DiffLines(diffs, width, palette, headings=headings, side_by_side=side_by_side)


_Spot = tuple[int, int | None, int | None]


class _Spots(Sequence[DiffAnchor]):
    """Kept as numbers, with -1 for None. An object for each line would hold up keys when all are collected."""

    def __init__(self, spots: Iterable[_Spot]) -> None:
        self._files, self._hunks, self._lines = array("i"), array("i"), array("i")
        for file, hunk, line in spots:
            self._files.append(file)
            self._hunks.append(-1 if hunk is None else hunk)
            self._lines.append(-1 if line is None else line)

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, index: int) -> DiffAnchor:  # type: ignore[override]
        hunk, line = self._hunks[index], self._lines[index]
        return DiffAnchor(self._files[index], None if hunk < 0 else hunk, None if line < 0 else line)


class DiffLines(Stack):
    """Block `n` of the stack is `spots[n]`. No line is wider than `width`."""

    def __init__(
        self,
        diffs: Sequence[FileDiff],
        width: int,
        palette: Palette,
        *,
        headings: bool = True,
        hunk_headings: bool = False,
        side_by_side: bool = False,
        comments: Mapping[DiffAnchor, str] | None = None,
    ) -> None:
        self._diffs = diffs
        self._width = width
        self._theme_styles = styles_of(palette)
        self._headings = headings
        self._hunk_headings = hunk_headings
        self._side_by_side = side_by_side
        self._ticks: Set[HunkId] | None = None
        self._comments = comments or {}
        self._code: dict[tuple[int, int | None], HunkCode] = {}
        self._beside: dict[_Spot, tuple[int | None, int | None]] = {}
        self._digits = len(str(max((_last_number(diff) for diff in diffs), default=0)))
        if diffs:  # making a lexer takes longer than a frame, and a long diff is laid out in a thread
            lexer_for(language_of(diffs[0].moved_to or diffs[0].path))
        self.spots = _Spots(spot for file in range(len(diffs)) for spot in self._spots_of(file))
        super().__init__(map(self._height, self.spots), lambda block: self._draw(self.spots[block]))

    def block_of(self, spot: DiffAnchor) -> int | None:
        """Side by side, a removed line shares its block with the line that replaces it."""
        blocks = self.blocks_of(spot.file, spot.hunk)
        skipped = 0 if spot.line is None or self._side_by_side else spot.line
        for block in blocks[skipped:]:
            shown = self.spots[block]
            if shown == spot or (spot.line is not None and spot.line in self._beside.get(shown, ())):
                return block
        return None

    def blocks_of(self, file: int, hunk: int | None) -> range:
        """Those of a hunk, with its heading, or else the file's heading."""

        def order(spot: DiffAnchor) -> tuple[int, int]:
            return spot.file, -1 if spot.hunk is None else spot.hunk

        _, index = order(DiffAnchor(file, hunk))
        return range(*(bisect_left(self.spots, (file, each), key=order) for each in (index, index + 1)))

    def set_ticks(self, ticks: Set[HunkId] | None) -> None:
        """No height depends on them, so nothing is measured again."""
        self._ticks = ticks
        self.forget_drawn()

    def place(self, spot: DiffAnchor) -> DiffPosition:
        diff = self._diffs[spot.file]
        path = diff.moved_to or diff.path
        if spot.hunk is None:
            return DiffPosition(spot, path, diff.hunks[0].new_start + 1 if diff.hunks else 1)
        code, line = self._code[spot.file, spot.hunk], spot.line
        if line is None:
            return DiffPosition(spot, path, code.new_number(len(code.signs) - len(code.signs.lstrip(" "))))
        old_number = None if code.signs[line] == "+" else code.old_number(line)
        return DiffPosition(spot, path, code.new_number(line), old_number, code.signs[line], code.text(line))

    def _spots_of(self, file: int) -> Iterator[_Spot]:
        diff = self._diffs[file]
        crlf = is_crlf(diff)
        yield file, None, None
        for index, hunk in enumerate(diff.hunks):
            code = HunkCode(hunk, diff.moved_to or diff.path, self._theme_styles, crlf=crlf, digits=self._digits)
            self._code[file, index] = code
            yield file, index, None
            if not self._side_by_side:
                yield from ((file, index, line) for line in range(len(hunk.lines)))
                continue
            for left, right in code.pairs():
                spot = file, index, left if right is None else right
                self._beside[spot] = left, right
                yield spot

    @property
    def _half(self) -> int:
        return (self._width - 1) // 2

    def _height(self, spot: DiffAnchor) -> int:
        if spot.line is None:
            return len(self._draw(spot))
        comments = len(self._comments_at(spot)) if self._comments else 0
        return self._code_height(spot, spot.line) + comments

    def _code_height(self, spot: DiffAnchor, line: int) -> int:
        code = self._code[spot.file, spot.hunk]
        if self._side_by_side:
            return max(code.height(side, self._half) for side in self._beside[spot] if side is not None)
        return code.height(line, self._width)

    def _draw(self, spot: DiffAnchor) -> Sequence[Strip]:
        rows: Sequence[Strip]
        if spot.hunk is None:
            rows = self._file_heading(spot.file)
        elif spot.line is None:
            rows = self._hunk_heading(spot.file, spot.hunk)
        elif self._side_by_side:
            rows = self._both_sides(spot, self._code_height(spot, spot.line))
        else:
            rows = self._code[spot.file, spot.hunk].draw(spot.line, self._width)
        return Stack.of(rows, self._comments_at(spot)) if self._comments else rows

    def _file_heading(self, file: int) -> list[Strip]:
        diff = self._diffs[file]
        heading = (
            [span("")] * bool(file) + file_heading(diff, self._width, self._theme_styles) if self._headings else []
        )
        return heading + file_notes(diff, self._width, self._theme_styles)

    def _hunk_heading(self, file: int, hunk: int) -> list[Strip]:
        styles, hunks = self._theme_styles, self._diffs[file].hunks
        if not self._hunk_headings:
            return [span("·" * (self._digits + 2), styles.muted)] * bool(hunk)
        label = f"hunk {hunk + 1:,} of {len(hunks):,}"
        if self._ticks is None:
            line = span(f"{'·' * (self._digits + 2)} {label}", styles.muted)
        elif (file, hunk) in self._ticks:
            line = Strip.join([span("[x] ", styles.good + styles.bold), span(label, styles.strong)])
        else:
            line = span(f"[ ] {label}", styles.text)
        return [fit(line, self._width)]

    def _both_sides(self, spot: DiffAnchor, height: int) -> Stack:
        code, (left, right) = self._code[spot.file, spot.hunk], self._beside[spot]
        old = () if left is None else code.draw(left, self._half, old_side=True)
        new = () if right is None else code.draw(right, self._half)

        def draw(row: int) -> list[Strip]:
            before, after = (side[row] if row < len(side) else span(" " * self._half) for side in (old, new))
            return [Strip.join([before, span("│", self._theme_styles.border), after])]

        return Stack([1] * height, draw)

    def _comments_at(self, spot: DiffAnchor) -> list[Strip]:
        spots = dict.fromkeys([*(spot._replace(line=i) for i in self._beside.get(spot, ()) if i is not None), spot])
        label = span(f"{'':{self._digits}} » ", self._theme_styles.key)
        comments = [self._comments[each] for each in spots if each in self._comments]
        return [
            row
            for text in comments
            for row in sentences(text, self._theme_styles.accent, self._width, self._theme_styles, label)
        ]


def _last_number(diff: FileDiff) -> int:
    def end(hunk: Hunk) -> int:
        signs = "".join([line[0] for line in hunk.lines])
        return len(signs) + max(hunk.old_start - signs.count("+"), hunk.new_start - signs.count("-"))

    return max(map(end, diff.hunks), default=0)
