"""A session as the overview shows it, and the order of the rows."""

import re
from collections.abc import Sequence
from enum import StrEnum

from signoff.core.checks import CheckResult
from signoff.core.review import SessionTotals
from signoff.core.value import Value

_FENCE = re.compile(r"\s*(```|~~~)")
_PROSE = re.compile(r"(?!#+ |\|)(?:[-*+>] +|\d+[.)] +)*+(.*\w.*)")
_INLINE_MARKS = re.compile(r"`([^`]+)`|\*\*([^*]+)\*\*")


class State(StrEnum):
    WAITING = "waiting"
    STARTING = "starting"
    SETUP = "setup"
    WORKING = "working"
    CHECKING = "checking"
    FAILED = "failed"
    HELD = "held"
    """A prompt is in the queue, and goes only when the user says so."""
    STOPPED = "stopped"
    DONE = "done"
    APPLIED = "applied"
    IDLE = "idle"

    @property
    def is_running(self) -> bool:
        return self in (State.WAITING, State.STARTING, State.SETUP, State.WORKING, State.CHECKING)


class Summary(Value):
    """Its texts come from agents and users, and are not yet safe to draw."""

    id: str
    tab: int
    title: str
    """In a race, that of the race."""
    agent: str
    state: State
    model: str = ""
    folder: str = ""
    """The project."""
    copy: str = ""
    """The kind of its private copy. Empty if it works in the project itself."""
    doing: str = ""
    words: str = ""
    """What went wrong, what it asks, or else its last reply: the end while it works, and then the start."""
    changes: SessionTotals | None = SessionTotals()
    """None if they could not be counted."""
    check: CheckResult | None = None
    seconds: float = 0
    """Of all its turns."""
    cost: float | None = None
    race: str = ""
    letter: str = ""
    remedy: str = ""
    """The way out of its failure or its failed check, if it offers one."""


def gist(reply: str) -> str:
    """The first line of prose in Markdown, without its marks. A heading, a table or code says little by itself."""
    is_code = False
    for line in reply.split("\n"):
        if _FENCE.match(line):
            is_code = not is_code
        elif not is_code and (prose := _PROSE.match(line.strip())):
            return _INLINE_MARKS.sub(lambda marked: marked[1] or marked[2].replace("`", ""), prose[1])
    return ""


def in_order(summaries: Sequence[Summary], shown: Sequence[str] = ()) -> list[Summary]:
    """Those that wait come first, and a race stays together.

    Sessions that are already `shown`, by their ids, keep their order whatever has happened since. New ones follow.
    """
    known = {session: index for index, session in enumerate(shown)}

    def place(summary: Summary) -> tuple[int, bool, str, int]:
        if summary.id in known:
            return known[summary.id], False, "", 0
        return len(known), summary.state is not State.WAITING, summary.letter, summary.tab

    groups: dict[str, list[Summary]] = {}
    for summary in sorted(summaries, key=place):
        groups.setdefault(summary.race or summary.id, []).append(summary)
    ordered = sorted(groups.values(), key=lambda group: (place(group[0])[:2], min(each.tab for each in group)))
    return [summary for group in ordered for summary in group]
