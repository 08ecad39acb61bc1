"""The plan, the files changed and the check, kept in view: as a column beside the transcript, or a line below it."""

from collections.abc import Sequence

from rich.segment import Segment
from textual.strip import Strip
from textual.widget import Widget

from signoff.core.checks import CheckState
from signoff.core.review import FileTotal, SessionTotals
from signoff.core.text import count, one_line, reveal
from signoff.core.tools import ChangeKind, PlanStep, StepStatus
from signoff.core.value import Value, replace
from signoff_widgets.drawing.prose import hanging
from signoff_widgets.drawing.strips import fit, span, spread
from signoff_widgets.drawing.styles import Styles, styles_in
from signoff_widgets.drawing.wrapping import width_of, wrap_words
from signoff_widgets.transcript.block_parts import STEP_SIGNS
from signoff_widgets.transcript.check_parts import CHECK_STYLES

WIDE = 112
"""The least width that holds the column, and eighty cells of transcript beside it."""
_NARROWEST, _WIDEST = 28, 44
_LONGEST_STEP = 200
_KINDS = {ChangeKind.CREATE: "new", ChangeKind.DELETE: "deleted"}


class Work(Value):
    plan: tuple[PlanStep, ...] = ()
    changes: SessionTotals | None = SessionTotals()
    """None if they cannot be told."""
    check: CheckState | None = None
    """Only the column has it. Without one, the status bar does."""

    @property
    def has_changes(self) -> bool:
        return self.changes is None or self.changes.count > 0


class SideColumn(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "SideColumn { display: none; background: $background; }"
    _work = Work()
    _columns: int | None = None
    """Its width as a column, and 0 as a line."""
    _rows: Sequence[Strip] = ()
    _drawn_for: object = None

    @property
    def is_column(self) -> bool:
        return bool(self.display and self._columns)

    def show(self, work: Work, room: int, *, has_spare_row: bool) -> None:
        """`room` is the width that it shares with the transcript."""
        columns = max(_NARROWEST, min(_WIDEST, room // 4)) if room >= WIDE else 0
        shown = bool(work.plan or work.has_changes or (columns and work.check)) and bool(columns or has_spare_row)
        if shown and columns != self._columns:
            self._columns = columns
            self.styles.dock = "right" if columns else "bottom"
            self.styles.width = columns or "100%"
            self.styles.height = "100%" if columns else 1
        if shown != self.display:
            self.display = shown
        if work != self._work:
            self._work = work
            self.refresh()

    def render_line(self, y: int) -> Strip:
        styles, (width, height) = styles_in(self.app), self.size
        if self._drawn_for != (state := (self._work, styles, width, height)):
            self._drawn_for = state
            if self._columns:
                self._rows = [span(""), *column(self._work, width - 3, height - 1, styles)]
            else:
                self._rows = [line(self._work, width - 4, styles)]
        edge = span("│ " if self._columns else "  ", styles.border)
        ground = styles.page if self._columns else styles.page + styles.surface
        return fit(Strip.join([edge, *self._rows[y : y + 1]]), width).apply_style(ground)


def column(work: Work, width: int, height: int, styles: Styles) -> list[Strip]:
    """Where both do not fit, the plan leaves the files up to half of the rows."""
    if work.check:
        above = column(replace(work, check=None), width, height - 2, styles)
        state = span(f"  {work.check}", getattr(styles, CHECK_STYLES[work.check]))
        gap = [span("")] * bool(above and above[-1].cell_length)
        return [*above, *gap, Strip.join([span("Check", styles.strong), state])]
    wanted = len(_changes(work, width, height, styles))
    plan = _plan(work.plan, width, height - (min(wanted, height // 2) + 1 if wanted else 0), styles)
    plan += [span("")] * bool(plan)
    return [*plan, *_changes(work, width, height - len(plan), styles)][: max(0, height)]


def line(work: Work, width: int, styles: Styles) -> Strip:
    changes = _changes_title(work.changes, styles) if work.has_changes else span("")
    if not work.plan:
        names = ", ".join(_name(file.path.rpartition("/")[2]) for file in (work.changes or SessionTotals()).files[:20])
        return fit(Strip.join([changes, span(f"  {names}", styles.muted)]), width)
    plan = _plan_title(work.plan, styles)
    if (now := _current(work.plan)) is not None:
        plan = Strip.join([plan, span("  "), *_step(work.plan[now], _LONGEST_STEP, 1, styles)])
    return spread(plan, changes, width)


def _plan(steps: Sequence[PlanStep], width: int, height: int, styles: Styles) -> list[Strip]:
    if not steps:
        return []
    title, room = _plan_title(steps, styles), height - 1
    if len(steps) <= room:
        wrapped = [row for step in steps for row in _step(step, width, 3, styles)]
        rows = wrapped if len(wrapped) <= room else [row for step in steps for row in _step(step, width, 1, styles)]
        return [title, *rows]
    # The title counts the steps that are left out, so the rows go to the current one and to what comes next.
    now = _current(steps)
    start = max(0, min(len(steps) if now is None else now - (room > 2), len(steps) - room))
    return [title, *(row for step in steps[start : start + max(0, room)] for row in _step(step, width, 1, styles))]


def _current(steps: Sequence[PlanStep]) -> int | None:
    statuses = [step.status for step in steps]
    return next((statuses.index(each) for each in (StepStatus.ACTIVE, StepStatus.PENDING) if each in statuses), None)


def _plan_title(steps: Sequence[PlanStep], styles: Styles) -> Strip:
    done = sum(step.status is StepStatus.DONE for step in steps)
    return Strip.join([span("Plan", styles.strong), span(f"  {done} of {len(steps)}", styles.muted)])


def _step(step: PlanStep, width: int, most_rows: int, styles: Styles) -> list[Strip]:
    sign, sign_style, style_name = STEP_SIGNS[step.status]
    text = Segment(one_line(step.text[:_LONGEST_STEP]), getattr(styles, style_name))
    rows = [Strip(row) for row in wrap_words([text], width - 2)]
    if len(rows) > most_rows:
        rest = Strip.join(part for row in rows[most_rows - 1 :] for part in (row, span(" ", styles.muted)))
        rows[most_rows - 1 :] = [fit(rest, width - 2)]
    return hanging(span(sign, getattr(styles, sign_style)), rows)


def _changes(work: Work, width: int, height: int, styles: Styles) -> list[Strip]:
    if not work.has_changes:
        return []
    changes, room = work.changes or SessionTotals(), max(0, height - 1)
    shown = changes.files[: room if changes.count <= room else max(0, room - 1)]
    rows = [_changes_title(work.changes, styles), *(file_line(file, width, styles) for file in shown)]
    if room and (more := changes.count - len(shown)):
        rows.append(span(f"… {more:,} more", styles.muted))
    return rows


def _changes_title(changes: SessionTotals | None, styles: Styles) -> Strip:
    title = span("Changed", styles.strong)
    if changes is None:
        return Strip.join([title, span("  unknown: see /diff", styles.muted)])
    title = Strip.join([title, span(f"  {count(changes.count, 'file')}", styles.muted)])
    added, removed = sum(file.added for file in changes.files), sum(file.removed for file in changes.files)
    return title if changes.uncounted else Strip.join([title, _counts(added, removed, styles)])


def file_line(file: FileTotal, width: int, styles: Styles) -> Strip:
    kind = span(f" {_KINDS[file.kind]}" if file.kind in _KINDS else "", styles.muted)
    facts = Strip.join([kind, _counts(file.added, file.removed, styles)])
    room, name = max(2, width - facts.cell_length), _name(file.path)
    if width_of(name) > room:  # the end of a path says most
        name = name[-room:]
        while width_of(name) >= room:
            name = name[1:]
        name = f"…{name}"
    return Strip.join([fit(span(name, styles.text), room), facts])


def _name(path: str) -> str:
    return reveal(path).replace("\n", "\\n").replace("\t", "\\t")


def _counts(added: int, removed: int, styles: Styles) -> Strip:
    if not (added or removed):
        return span("")
    return Strip.join([span(f" +{added:,}", styles.good), span(f" −{removed:,}", styles.bad)])
