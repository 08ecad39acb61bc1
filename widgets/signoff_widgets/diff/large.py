"""A diff view that measures a long diff in a thread, so that no key waits for it."""

import asyncio

from signoff_widgets.diff.lines import DiffLines
from signoff_widgets.diff.view import DiffView, Layout
from signoff_widgets.drawing.strips import span

_LINES_AT_ONCE = 2000
_CHARACTERS_AT_ONCE = 100_000


class LargeDiffView(DiffView):
    _wanted: Layout | None = None
    _measured: tuple[Layout, DiffLines] | None = None
    _is_measuring = False

    def _measure(self, layout: Layout) -> DiffLines:
        self._wanted = None
        if self._measured and self._measured[0] == layout:
            return self._measured[1]
        if _is_short(layout):
            return layout.lines()
        self._wanted = layout
        self._preface = [*self._preface, span("Laying out a long diff…", self._theme_styles.muted)]
        if self.is_mounted and not self._is_measuring:
            self._is_measuring = True
            self.run_worker(self._catch_up(), description="measure a diff")
        return DiffLines((), layout.width, layout.palette)

    async def _catch_up(self) -> None:
        """One at a time, so that a key held on a list of long diffs piles up no threads."""
        while layout := self._wanted:
            self._measured = layout, await asyncio.to_thread(layout.lines)
            if self._wanted:
                self._lay_out()
        self._is_measuring = False


def _is_short(layout: Layout) -> bool:
    hunks = [hunk.lines for diff in layout.diffs for hunk in diff.hunks]
    if sum(map(len, hunks)) > _LINES_AT_ONCE:
        return False
    return sum(len(line) for lines in hunks for line in lines) <= _CHARACTERS_AT_ONCE
