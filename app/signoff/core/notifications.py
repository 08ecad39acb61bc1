"""What the user's `[notify] command` is told: of a waiting card, a finished turn, a failure or a check's result."""

from collections.abc import Mapping
from enum import StrEnum

from signoff.core.checks import CheckState, CommandRun, Purpose
from signoff.core.redaction import redact
from signoff.core.requests import PermissionRequest, Request, is_plan
from signoff.core.text import count, duration, one_line, printable
from signoff.core.transcript import Notice, TurnSummary
from signoff.core.transcript_writer import call_of
from signoff.core.value import Value, field

_LONGEST_TEXT, _LONGEST_DETAIL = 200, 2000
_MOST_REDACTED = 64 * 1024


class Topic(StrEnum):
    CARD = "card"
    TURN = "turn"
    FAILURE = "failure"
    CHECK = "check"
    REVIEW = "review"


class Notification(Value):
    topic: Topic
    text: str
    detail: str = ""
    facts: Mapping[str, str | float | None] = field(default_factory=dict)
    """The keys that only this topic has."""
    request_id: str | None = None
    """The card, which may be answered before the notification's turn comes."""


def of_card(request: Request) -> Notification:
    subject = call_of(request, "").title
    if not isinstance(request, PermissionRequest):
        action, text = "question", f"Asks: {subject}"
    elif is_plan(request):
        action, text, subject = "plan", "Waits for you to read its plan", request.plan or ""
    else:
        verb = request.action.word
        action, text = request.action.value, f"Waits for you: {verb} {subject}"
    return Notification(Topic.CARD, headline(text), _start(subject), {"action": action}, request.id)


def of_turn(summary: TurnSummary, reply: str) -> Notification:
    changed = f", {count(summary.files, 'file')} changed" if summary.files else ""
    facts: dict[str, str | float | None] = {
        "ending": summary.ending.value,
        "seconds": round(summary.seconds, 1),
        "cost": summary.cost,
        "files": summary.files,
        "added": summary.added,
        "removed": summary.removed,
    }
    text = f"{summary.ending.capitalize()} after {duration(summary.seconds)}{changed}"
    return Notification(Topic.TURN, text, _start(reply), facts)


def of_failure(notice: Notice) -> Notification:
    return Notification(Topic.FAILURE, headline(notice.text), _start(f"{notice.detail}\n{notice.remedy}"))


def of_review(notice: Notice) -> Notification:
    return Notification(Topic.REVIEW, headline(notice.text), _start(notice.review))


def of_run(run: CommandRun) -> Notification | None:
    """For a run that has a verdict. A setup is worth telling only if it failed."""
    # A run sums itself up at its end. Its output is bounded, and is redacted whole so that no key loses its first line.
    output = printable(redact(run.output)).strip()[-_LONGEST_DETAIL:]
    passed = run.state is CheckState.PASSED
    text = headline(f"The {run.purpose} {run.state}: {run.command}")
    if run.purpose is Purpose.SETUP:
        return None if passed else Notification(Topic.FAILURE, text, output)
    facts: dict[str, str | float | None] = {
        "passed": passed,
        "exit_code": run.exit_code,
        "seconds": round(run.seconds, 1),
    }
    return Notification(Topic.CHECK, text, output, facts)


def headline(text: str) -> str:
    return _cut(one_line(redact(text[:_MOST_REDACTED])), _LONGEST_TEXT)


def _start(text: str) -> str:
    return _cut(printable(redact(text[:_MOST_REDACTED])).strip(), _LONGEST_DETAIL)


def _cut(text: str, limit: int) -> str:
    """After redaction, which would not know half of a secret."""
    return text if len(text) <= limit else text[: limit - 1] + "…"
