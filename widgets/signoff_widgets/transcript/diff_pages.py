"""An edit's diff, coloured as on its card, as lines that can be searched and selected: whole, or its start."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from rich.segment import Segment

from signoff.core.diffs import FileDiff, Hunk, as_described
from signoff.core.limits import short_changes
from signoff.core.text import count, one_line
from signoff.core.tools import ChangeKind, FileChange
from signoff.core.value import Value
from signoff_widgets.diff.code import HunkCode, is_crlf
from signoff_widgets.diff.headings import file_name
from signoff_widgets.drawing.exact import CONTINUED, PAGE, revealed
from signoff_widgets.drawing.lines import Line, Part
from signoff_widgets.drawing.strips import shorten
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.transcript.fold import WIDEST
from signoff_widgets.transcript.plain import Label, TextRole, rail, text_pages

SHORT_DIFF, START_OF_LONG_DIFF = 14, 8
"""In lines."""
_MOST_FILES = 4
_EFFORT = 50_000
_LONGEST_LINE = 2 * WIDEST


class DiffPage(Value):
    hunk: Hunk
    start: int
    path: str
    crlf: bool
    digits: int
    """Of a line number. 0 where the numbers are not known."""
    after_gap: bool
    """Unchanged lines were left out above it."""
    cuts_lines: bool = False

    @property
    def text(self) -> str:
        return "".join([line[1:] for line in self.hunk.lines[self.start : self.start + PAGE]])

    def lines(self, styles: Styles, width: int) -> Iterator[Line]:
        code = _code(self.hunk, self.path, styles, self.crlf, self.digits)
        if self.after_gap:
            yield Line([Segment("·" * (self.digits + 2), styles.muted)], rail(styles), ornament=True)
        for index in range(self.start, min(self.start + PAGE, len(code.signs))):
            colour, background, pieces = code.styled(index)
            sign = code.signs[index]
            number = code.old_number(index) if sign == "-" else code.new_number(index)
            gutter, hanging = (
                (
                    *rail(styles),
                    Segment(f"{label:>{self.digits}} " if self.digits else "", styles.muted + background),
                    Segment(f"{sign} ", colour + background),
                )
                for label in (number, CONTINUED)
            )
            pieces = shorten(pieces, _LONGEST_LINE) if self.cuts_lines else pieces
            yield Line(revealed(pieces, styles), gutter, hanging, code=True, fill=background)


@lru_cache(maxsize=64)
def diff_of(change: FileChange) -> FileDiff:
    """It is worked out within a frame. A row that an earlier release stored may have texts of any size."""
    return as_described(short_changes((change,))[0], change.path, _EFFORT)


def diff_pages(change: FileChange) -> list[Part]:
    diff = diff_of(change)
    crlf, digits = is_crlf(diff), _digits(change, diff.hunks)
    return [
        *text_pages(_named(file_name(diff), diff), TextRole.ARGUMENTS, "muted"),
        *(
            DiffPage(hunk, start, diff.moved_to or diff.path, crlf, digits, number > 0 and start == 0)
            for number, hunk in enumerate(diff.hunks)
            for start in range(0, len(hunk.lines), PAGE)
        ),
    ]


def inline_diff(changes: Sequence[FileChange]) -> list[Part]:
    """The changed lines, each with its neighbours. Of too many, the first ones and how many more there are."""
    shown = changes[:_MOST_FILES]
    excerpts = [[] if change.kind is ChangeKind.DELETE else _excerpts(diff_of(change)) for change in shown]
    total = sum(len(hunk.lines) for hunks in excerpts for hunk in hunks)
    room = total if total <= SHORT_DIFF else START_OF_LONG_DIFF
    parts: list[Part] = []
    left_out = 0
    for change, hunks in zip(shown, excerpts, strict=True):
        diff = diff_of(change)
        if len(changes) > 1 or change.kind in (ChangeKind.DELETE, ChangeKind.RENAME) or change.is_left_out:
            names = (path.rpartition("/")[2] for path in (change.path, change.moved_to) if path)
            parts.append(Label(((one_line(_named(" → ".join(names), diff)), "muted"),), railed=True))
        crlf, digits = is_crlf(diff), _digits(change, hunks)
        for number, hunk in enumerate(hunks):
            left_out += sum(line[0] != " " for line in hunk.lines[room:])
            if lines := tuple(line[: 8 * _LONGEST_LINE] for line in hunk.lines[:room]):
                start = Hunk(hunk.old_start, hunk.new_start, lines)
                parts.append(DiffPage(start, 0, diff.moved_to or diff.path, crlf, digits, number > 0, cuts_lines=True))
            room -= len(lines)
    more = [count(left_out, "more changed line")] * bool(left_out)
    more += [count(len(changes) - len(shown), "more file")] * (len(changes) > len(shown))
    return [*parts, Label(((f"… {' and '.join(more)}", "muted"),), folds=True, railed=True)] if more else parts


def _named(name: str, diff: FileDiff) -> str:
    return " · ".join(filter(None, [name, "" if diff.kind is ChangeKind.EDIT else str(diff.kind), diff.note]))


def _digits(change: FileChange, hunks: Sequence[Hunk]) -> int:
    """Old and new text may be a fragment from anywhere in the file, so they give no numbers."""
    if change.patch is None and change.old_text is not None and change.kind is not ChangeKind.DELETE:
        return 0
    return len(str(max((max(hunk.old_start, hunk.new_start) + len(hunk.lines) for hunk in hunks), default=0)))


def _excerpts(diff: FileDiff) -> list[Hunk]:
    """The hunks with one line of context, and with none where that line is blank."""
    excerpts = []
    for hunk in diff.hunks:
        old, new = hunk.old_start, hunk.new_start
        changed = [False, *(line[0] != " " for line in hunk.lines), False]
        wanted = [
            changed[index + 1]
            or (changed[index] and changed[index + 2])
            or ((changed[index] or changed[index + 2]) and not line.isspace())
            for index, line in enumerate(hunk.lines)
        ]
        for is_wanted, run in groupby(zip(wanted, hunk.lines, strict=True), lambda pair: pair[0]):
            excerpt = Hunk(old, new, tuple(line for _, line in run))
            old, new = old + len(excerpt.old_lines), new + len(excerpt.new_lines)
            if is_wanted:
                excerpts.append(excerpt)
    return excerpts


@lru_cache(maxsize=4)
def _code(hunk: Hunk, path: str, styles: Styles, crlf: bool, digits: int) -> HunkCode:
    return HunkCode(hunk, path, styles, crlf=crlf, digits=digits)
