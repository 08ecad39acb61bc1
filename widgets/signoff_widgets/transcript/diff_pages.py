"""An edit's diff, coloured as on its card, as lines that can be searched and selected."""

from collections.abc import Iterator
from functools import lru_cache

from rich.segment import Segment

from signoff.core.diffs import FileDiff, Hunk
from signoff.core.tools import ChangeKind
from signoff.core.value import Value
from signoff_widgets.diff.code import HunkCode, is_crlf
from signoff_widgets.diff.headings import file_name
from signoff_widgets.drawing.exact import CONTINUED, PAGE, revealed
from signoff_widgets.drawing.lines import Line, Part, margin
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.transcript.plain import TextRole, text_pages


class DiffPage(Value):
    hunk: Hunk
    start: int
    path: str
    crlf: bool
    digits: int
    after_gap: bool
    """Unchanged lines were left out above it."""

    @property
    def text(self) -> str:
        return "".join([line[1:] for line in self.hunk.lines[self.start : self.start + PAGE]])

    def lines(self, styles: Styles, width: int) -> Iterator[Line]:
        code = _code(self.hunk, self.path, styles, self.crlf, self.digits)
        rail = (*margin(2), Segment("│ ", styles.border))
        if self.after_gap:
            yield Line([Segment("·" * (self.digits + 2), styles.muted)], rail, ornament=True)
        for index in range(self.start, min(self.start + PAGE, len(code.signs))):
            colour, background, pieces = code.styled(index)
            sign = code.signs[index]
            number = (code.old_numbers if sign == "-" else code.new_numbers)[index]
            gutter, hanging = (
                (
                    *rail,
                    Segment(f"{label:>{self.digits}} ", styles.muted + background),
                    Segment(f"{sign} ", colour + background),
                )
                for label in (number, CONTINUED)
            )
            yield Line(revealed(pieces, styles), gutter, hanging, code=True, fill=background)


def diff_pages(diff: FileDiff) -> list[Part]:
    remarks = ["" if diff.kind is ChangeKind.EDIT else str(diff.kind), diff.note]
    parts: list[Part] = [
        *text_pages(" · ".join(filter(None, [file_name(diff), *remarks])), TextRole.ARGUMENTS, "muted")
    ]
    last = max((max(hunk.old_start, hunk.new_start) + len(hunk.lines) for hunk in diff.hunks), default=0)
    crlf = is_crlf(diff)
    return parts + [
        DiffPage(hunk, start, diff.moved_to or diff.path, crlf, len(str(last)), number > 0 and start == 0)
        for number, hunk in enumerate(diff.hunks)
        for start in range(0, len(hunk.lines), PAGE)
    ]


@lru_cache(maxsize=4)
def _code(hunk: Hunk, path: str, styles: Styles, crlf: bool, digits: int) -> HunkCode:
    return HunkCode(hunk, path, styles, crlf=crlf, digits=digits)
