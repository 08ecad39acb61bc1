"""A diff view that measures a long diff in a thread, so that no key waits for it."""

from collections.abc import Sequence
from functools import cached_property

from signoff.core.diffs import FileDiff
from signoff_widgets.diff.lines import DiffLines
from signoff_widgets.diff.view import DiffView, Layout
from signoff_widgets.drawing.background import CHARACTERS_AT_ONCE, LINES_AT_ONCE, Background
from signoff_widgets.drawing.strips import span

_LINES_FOR_A_FILE = 20
"""Its heading costs as much as these."""


class LargeDiffView(DiffView):
    @cached_property
    def _measuring(self) -> Background[DiffLines]:
        return Background(self, self._lay_out)

    @property
    def is_laid_out(self) -> bool:
        return not self._measuring.is_awaited

    def _measure(self, layout: Layout) -> DiffLines | None:
        if (lines := self._measuring.get(layout, layout.lines, is_short=are_short(layout.diffs))) is not None:
            return lines
        self._preface = [span("Laying out a long diff…", self._theme_styles.muted)]
        return None


def are_short(diffs: Sequence[FileDiff]) -> bool:
    hunks = [hunk.lines for diff in diffs for hunk in diff.hunks]
    if sum(map(len, hunks)) + _LINES_FOR_A_FILE * len(diffs) > LINES_AT_ONCE:
        return False
    return sum(len(line) for lines in hunks for line in lines) <= CHARACTERS_AT_ONCE
