"""The lines of one hunk: numbered, coloured, and with their changed words marked."""

from array import array
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise, zip_longest

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from signoff.core.diffs import FileDiff, Hunk
from signoff_widgets.diff.words import changed_words
from signoff_widgets.drawing.exact import CONTINUED, PAGE, ExactRows
from signoff_widgets.drawing.stack import Stack
from signoff_widgets.drawing.strips import fit, span
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import cut
from signoff_widgets.highlight import highlight
from signoff_widgets.lexers import language_of, lexer_for

NO_NEWLINE = "no newline at end of file"
_MOST_COUNTERPARTS = 6


def is_crlf(diff: FileDiff) -> bool:
    """Whether every line end in sight is CRLF, before and after."""
    lines = [line for hunk in diff.hunks for line in hunk.lines if line[-1] == "\n"]
    return bool(lines) and all(line.endswith("\r\n") for line in lines)


class HunkCode:
    def __init__(self, hunk: Hunk, path: str, styles: Styles, *, crlf: bool, digits: int) -> None:
        self._hunk = hunk
        self._language = language_of(path)
        self._theme_styles = styles
        self._digits = digits
        self._ending = "\r\n" if crlf else "\n"
        self.signs = "".join([line[0] for line in hunk.lines])
        # No object is kept for a line: the garbage collector would free them all in one step, while keys wait.
        self._old_before = array("q", accumulate((sign != "+" for sign in self.signs), initial=0))
        self._new_before = array("q", accumulate((sign != "-" for sign in self.signs), initial=0))
        unended = [index for index, line in enumerate(hunk.lines) if line[-1] != "\n"]
        # Where neither side ends in a newline, nothing about it changes.
        self._unended = unended if {self.signs[index] for index in unended} in ({"+"}, {"-"}) else []
        self._exact = ExactRows()
        self._pages: dict[tuple[int, str, bool], dict[int, list[Segment]]] = {}

    def text(self, index: int) -> str:
        return self._hunk.lines[index][1:].removesuffix(self._ending)

    def old_number(self, index: int) -> int:
        return self._hunk.old_start + self._old_before[index] + 1

    def new_number(self, index: int) -> int:
        return self._hunk.new_start + self._new_before[index] + 1

    def pairs(self) -> Iterator[tuple[int | None, int | None]]:
        """The index of the line on the left and on the right of each row, side by side."""
        for unchanged, run in groupby(range(len(self.signs)), lambda index: self.signs[index] == " "):
            lines = list(run)
            if unchanged:
                yield from zip(lines, lines, strict=True)
            else:
                yield from zip_longest(*([index for index in lines if self.signs[index] == sign] for sign in "-+"))

    def height(self, index: int, width: int) -> int:
        return self._exact.height(self.text(index), self._room(width)) + (index in self._unended)

    def styled(self, index: int) -> tuple[Style, Style, list[Segment]]:
        """The colour of a line's sign, the line's background, and its text, not yet wrapped or revealed."""
        styles, sign = self._theme_styles, self.signs[index]
        colour, tint = {"+": (styles.good, styles.palette.added), "-": (styles.bad, styles.palette.removed)}.get(
            sign, (styles.text, "default")
        )
        background = Style() if tint == "default" else Style(bgcolor=tint)
        # Without tints, the colour of the text has to tell added from removed.
        untinted = sign != " " and tint == "default"
        pieces = [Segment(self.text(index), colour)] if untinted else self._coloured(index)
        return colour, background, self._with_changed_words(index, pieces)

    def draw(self, index: int, width: int, *, old_side: bool = False) -> Stack:
        styles, sign, room = self._theme_styles, self.signs[index], self._room(width)
        number = self.old_number(index) if old_side or sign == "-" else self.new_number(index)
        colour, background, pieces = self.styled(index)

        def dress(row: int, code: Strip) -> Strip:
            gutter = span(f"{CONTINUED if row else number:>{self._digits}} ", styles.muted)
            return fit(Strip.join([gutter, span(f"{sign} ", colour), code]), width).apply_style(background)

        rows = self._exact.rows(pieces, room, styles, dress)
        mark = fit(span(f"{'':{self._digits}} \\ {NO_NEWLINE}", styles.muted), width)
        return Stack.of(rows, [mark] * (index in self._unended))

    def _room(self, width: int) -> int:
        return max(2, width - self._digits - 3)

    def _coloured(self, index: int) -> list[Segment]:
        """Each side is coloured as a text of its own, since the two together are not valid code."""
        page, other_side = index // PAGE, "+" if self.signs[index] == "-" else "-"
        key = page, other_side, lexer_for(self._language) is None  # a lexer that is still being made
        if key not in self._pages:
            if len(self._pages) > 8:
                self._pages.clear()
            lines = [i for i in range(len(self.signs))[page * PAGE : (page + 1) * PAGE] if self.signs[i] != other_side]
            coloured = highlight([self.text(i) for i in lines], self._language, self._theme_styles.palette)
            self._pages[key] = dict(zip(lines, coloured, strict=True))
        return self._pages[key][index]

    def _with_changed_words(self, index: int, pieces: list[Segment]) -> list[Segment]:
        text, palette = self.text(index), self._theme_styles.palette
        words = changed_words(text, (self.text(other) for other in self._counterparts(index)))
        if not words:
            return pieces
        tint = palette.added_word if self.signs[index] == "+" else palette.removed_word
        marked = Style(bold=True, underline=True) if tint == "default" else Style(bold=True, bgcolor=tint)
        bounds = [0, *(bound for word in words for bound in word), len(text)]
        parts = cut(pieces, pairwise(bounds))
        return [
            Segment(piece.text, Style.combine([piece.style or marked, marked])) if position % 2 else piece
            for position, part in enumerate(parts)
            for piece in part
        ]

    def _counterparts(self, index: int) -> range:
        """The lines that this one may replace, or be replaced by."""
        if self.signs[index] == " ":
            return range(0)
        start = self.signs.rfind(" ", 0, index) + 1
        run = self.signs[start:].partition(" ")[0]
        middle = start + run.count("-")
        removed, added = range(start, middle), range(middle, start + len(run))
        ours, theirs = (removed, added) if self.signs[index] == "-" else (added, removed)
        if index not in ours:
            return range(0)
        offset, surplus = index - ours.start, len(theirs) - len(ours)
        return theirs[max(0, offset + min(0, surplus)) : offset + max(0, surplus) + 1][-_MOST_COUNTERPARTS:]
