"""The facts of a session, each as the overview spells it."""

from textual.strip import Strip

from signoff.core.overview import State, Summary
from signoff.core.text import count, dollars, duration, one_line
from signoff_widgets.diff.headings import signed_counts
from signoff_widgets.drawing.strips import span
from signoff_widgets.drawing.styles import Styles
from signoff_widgets.drawing.wrapping import width_of
from signoff_widgets.transcript.check_parts import CHECK_SIGNS, CHECK_STYLES

NOTHING = "–"
_STATES = {
    State.WAITING: ("!", "warning"),
    State.FAILED: ("✗", "bad"),
    State.HELD: ("■", "warning"),
    State.STOPPED: ("■", "muted"),
    State.DONE: ("○", "text"),
    State.APPLIED: ("✓", "good"),
    State.IDLE: ("○", "muted"),
}


def agent(summary: Summary) -> str:
    return one_line(" · ".join(filter(None, (summary.agent, summary.model))))


def place(summary: Summary, width: int) -> str:
    """Where the folder's path does not fit, its name alone says more than its start."""
    lead = f"{summary.copy} of " * bool(summary.copy)
    whole = one_line(lead + summary.folder)
    return whole if width_of(whole) <= width else one_line(lead + summary.folder.rpartition("/")[2])


def state(summary: Summary, styles: Styles) -> Strip:
    sign, style = _STATES.get(summary.state, ("●", "accent"))
    return span(f"{sign} {summary.state}", getattr(styles, style))


def changes(summary: Summary, styles: Styles) -> Strip:
    totals = summary.changes
    if totals is None:
        return span("unknown", styles.muted)
    if not totals.count:  # an attempt that did nothing can pass the check, and must not look like a winner
        is_empty_handed = summary.race and summary.state is State.DONE
        return span("no changes", styles.warning) if is_empty_handed else span(NOTHING, styles.muted)
    files = span(count(totals.count, "file"), styles.text)
    if totals.uncounted:
        return files
    added, removed = sum(file.added for file in totals.files), sum(file.removed for file in totals.files)
    return Strip.join([files, Strip(signed_counts(added, removed, styles)[1:])])


def check(summary: Summary, styles: Styles) -> Strip:
    if not summary.check:
        return span(NOTHING, styles.muted)
    result = summary.check.state
    return span(f"{CHECK_SIGNS.get(result, '○')} {result}", getattr(styles, CHECK_STYLES[result]))


def time(summary: Summary, styles: Styles) -> Strip:
    return span(duration(summary.seconds), styles.text) if summary.seconds else span(NOTHING, styles.muted)


def cost(summary: Summary, styles: Styles) -> Strip:
    return span(dollars(summary.cost), styles.text) if summary.cost else span(NOTHING, styles.muted)
