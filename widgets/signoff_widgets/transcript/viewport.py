"""Which rows are in view. It follows the end, or stays on a spot, whatever is added above or below."""

from itertools import islice

from signoff_widgets.drawing.lines import WrappedRow
from signoff_widgets.transcript.layout import Layout, Spot


class Viewport:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.height = 24
        self.top: Spot | None = None
        """None while following the end."""

    def rows(self) -> list[tuple[Spot, WrappedRow]]:
        """A view that has reached the end follows it again."""
        if self.top is not None:
            rows = list(islice(self.layout.down_from(self.top), self.height + 1))
            if len(rows) > self.height:
                return rows[:-1]
            if self.layout.loaded.missing:  # they may well fill the view
                return rows
            self.top = None
        return list(islice(self.layout.up_from(self.layout.end), self.height))[::-1]

    def scroll(self, rows: int) -> None:
        if shown := self.rows():
            self.place(shown[0][0], -rows)

    def place(self, spot: Spot, y: int) -> None:
        """Put `spot` on row `y` of the view, or as near as the ends allow."""
        walk = islice(self.layout.up_from(spot), y) if y > 0 else islice(self.layout.down_from(spot), 1 - y)
        self.top = spot
        for passed, _ in walk:
            self.top = passed

    def show(self, start: Spot, end: Spot) -> None:
        """Scroll as little as shows the rows from `start` up to `end`; if they are too many, the first ones."""
        shown = self.rows()
        wanted = [spot for spot, _ in islice(self.layout.down_from(start), self.height) if spot < end]
        if not shown or not wanted:
            return
        # The last row of a view that is scrolled up is under the hint that there is more.
        if wanted[0] < shown[0][0]:
            self.place(wanted[0], 0)
        elif self.top is not None and wanted[-1] >= shown[-1][0]:
            self.place(wanted[0], max(0, self.height - 1 - len(wanted)))

    def show_end(self, start: Spot, end: Spot) -> None:
        """Like `show`, but of too many rows it shows the last ones."""
        last = [spot for spot, _ in islice(self.layout.up_from(end), self.height) if spot >= start]
        if len(last) < self.height:
            self.show(start, end)
        else:
            self.place(last[0], self.height - 2)
