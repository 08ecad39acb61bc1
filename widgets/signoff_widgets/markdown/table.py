"""A page of a table, fitted to the width: columns are squeezed and wrapped, or stacked where even that fails."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, zip_longest

from rich.segment import Segment
from rich.style import Style

from signoff.core.patterns import lazy_pattern
from signoff.core.text import printable
from signoff.core.value import Value
from signoff_widgets.drawing.lines import Line, margin
from signoff_widgets.drawing.links import linked
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import text_of, width_of, wrap_words
from signoff_widgets.markdown.inline import inline_lines
from signoff_widgets.markdown.references import CODE_SPAN, Links, spelled_out

_DIVIDER = " │ "
_NARROWEST_COLUMN = 6
_PIPE = lazy_pattern(r"(?<!\\)\|")
_WRAPPED = lazy_pattern(r"`([^`\n|]+)`|(?<![^\s|])\*\*([^*\n|/][^*\n|]*)(?<! )\*\*(?![^\s|])")
_BREAK = lazy_pattern(rf"{CODE_SPAN.pattern}|<br ?/?>")


class TablePage(Value):
    text: str
    """Its rows. On the first page they start with the header and the rule."""
    header: str
    rule: str
    needs: tuple[int, ...]
    """The widest cell of each column, up to the end of this page."""
    widths: tuple[int, ...]
    """The same for the whole table, so that its pages line up."""
    indent: int = 0
    first: bool = True
    spaced: bool = False
    links: Links = ()
    """The reference links that it uses."""
    link_needs: tuple[int, ...] = ()
    """Like `needs`, with the targets of reference links, which are known only later. Empty before the first link."""

    def measure_links(self, earlier: tuple[int, ...]) -> tuple[int, ...]:
        """Its `link_needs`, given those of the page before."""
        if not self.links:
            return earlier
        rows = [self.header, *self.text.removesuffix("\n").split("\n")[2 * self.first :]]
        return measure(spelled_out("\n".join(rows), self.links), earlier or (1,) * len(self.needs))

    def lines(self, styles: Styles, width: int) -> Iterator[Line]:
        if self.spaced:
            yield Line()
        rows = printable(self.text).removesuffix("\n").split("\n")[2 * self.first :]
        widths = _fit(self.widths, width - self.indent - len(_DIVIDER) * (len(self.widths) - 1))
        if widths is None:
            yield from self._stacked(rows, styles)
            return
        rule = [Segment("─┼─".join("─" * cells for cells in widths), styles.border)]
        if self.first:
            yield from self._row(printable(self.header), widths, styles.strong, styles)
        for number, row in enumerate(rows):
            # Where cells wrap, only a rule tells one row from the next.
            if widths != list(self.widths) or (self.first and number == 0):
                yield Line(rule, margin(self.indent), code=True)
            yield from self._row(row, widths, styles.text, styles)

    def _row(self, source: str, widths: list[int], style: Style, styles: Styles) -> Iterator[Line]:
        columns = [
            [row for pieces in self._cell(cell, style, styles) for row in wrap_words(linked(pieces), cells)]
            for cell, cells in zip(split_cells(source, len(widths)), widths, strict=True)
        ]
        alignments = split_cells(self.rule, len(widths))
        for row in zip_longest(*columns):
            pieces: list[Segment] = []
            for cell, cells, alignment in zip(row, widths, alignments, strict=True):
                spare = cells - width_of(text_of(cell or ()))
                left = 0 if not alignment.endswith(":") else spare // 2 if alignment.startswith(":") else spare
                pieces += (*margin(left), *(cell or ()), *margin(spare - left), Segment(_DIVIDER, styles.border))
            yield Line(pieces[:-1], margin(self.indent), code=True)

    def _cell(self, source: str, style: Style, styles: Styles) -> list[list[Segment]]:
        return inline_lines(_BREAK.sub(lambda found: found[0] if found[1] else "\n", source), style, styles, self.links)

    def _stacked(self, rows: list[str], styles: Styles) -> Iterator[Line]:
        names = split_cells(printable(self.header))
        for number, row in enumerate(rows or [""]):
            if number or not self.first:
                yield Line()
            for name, cell in zip(names, split_cells(row, len(names)), strict=True):
                label = inline_lines(name, styles.strong, styles, self.links)[0]
                value = inline_lines(cell, styles.text, styles, self.links)[0]
                yield Line([*label, Segment(": ", styles.muted), *value], margin(self.indent))


def split_cells(row: str, columns: int | None = None) -> list[str]:
    """With `columns`, exactly that many. Cells too many stay in the last one: markdown-it would drop them."""
    row = row.strip().removeprefix("|")
    if row.endswith("|") and not row.endswith("\\|"):
        row = row[:-1]
    found = _PIPE.split(row)
    if "`" in row and len(found) != columns:  # a pipe in code is code, unless the row needs it to have enough cells
        outside_code = _split_outside_code(row)
        found = outside_code if len(outside_code) >= (columns or 0) else found
    if columns and len(found) > columns:
        found[columns - 1 :] = ["|".join(found[columns - 1 :])]
    return [cell.strip().replace("\\|", "|") for cell in found] + [""] * ((columns or 0) - len(found))


def _split_outside_code(row: str) -> list[str]:
    masked = CODE_SPAN.sub(lambda code: "`" * len(code[0]), row)
    pipes = [-1, *(pipe.start() for pipe in _PIPE.finditer(masked)), len(row)]
    return [row[start + 1 : end] for start, end in pairwise(pipes)]


@lru_cache(maxsize=16)
def measure(rows: str, least: tuple[int, ...]) -> tuple[int, ...]:
    """The widest cell of each column. An estimate, because most rows of a long table are never parsed."""
    bare = _WRAPPED.sub(lambda match: match[1] or match[2], printable(rows))
    columns = zip(*(split_cells(row, len(least)) for row in bare.split("\n")), strict=True)
    return tuple(max(cells, *map(width_of, column)) for cells, column in zip(least, columns, strict=True))


def _fit(needs: Sequence[int], room: int) -> list[int] | None:
    """Narrow columns get all that they need, and the others share the rest."""
    widths = list(needs)
    for done, index in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        widths[index] = min(needs[index], room // (len(needs) - done))
        if widths[index] < min(needs[index], _NARROWEST_COLUMN):
            return None
        room -= widths[index]
    return widths
