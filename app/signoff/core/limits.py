"""How much of an agent's words is taken, so that no later step has to deal with a text or a list of any size."""

from signoff.core import events
from signoff.core.requests import PermissionRequest, Question, Request
from signoff.core.text import count, head_and_tail
from signoff.core.tools import OUTPUT_LIMIT, FileChange, Footprint, PlanStep, StepStatus, ToolCall
from signoff.core.value import replace

LONGEST_LABEL = 2000
"""Of a title, a name, a description or a step of a plan, in characters."""
LONGEST_PATH = 10_000
"""More than any file system takes."""
MOST_STEPS = 500
MOST_COMMANDS = 2000
MOST_CHOICES = 500
LONGEST_QUESTIONS = 50_000
ROW_LIMIT = 200_000
"""The characters that a call's row keeps of its title, of its arguments, and of the texts of its edit."""
_COST_OF_A_FILE = 500


def label(text: str) -> str:
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


def within_limits(event: events.AgentEvent) -> events.AgentEvent:
    """Only what is merely shown gets cut. A request stays whole, and `obstacle_to` says if it is too large."""
    match event:
        case events.PlanUpdated(steps, unread):
            return events.PlanUpdated(_short_plan(steps, unread))
        case events.SessionTitled(title):
            return events.SessionTitled(label(title))
        case events.RetryScheduled(cause):
            return replace(event, cause=label(cause))
        case events.CommandsListed(commands):
            named = (each for each in commands[:MOST_COMMANDS] if len(each.name) <= LONGEST_LABEL)
            return events.CommandsListed(
                tuple(replace(each, description=label(each.description), hint=label(each.hint)) for each in named)
            )
        case events.BackgroundChanged(jobs):
            return events.BackgroundChanged(tuple(replace(job, title=label(job.title)) for job in jobs))
    return event


def _short_plan(steps: tuple[PlanStep, ...], unread: int) -> tuple[PlanStep, ...]:
    kept = tuple(replace(step, text=label(step.text)) for step in steps[:MOST_STEPS])
    more = len(steps) - len(kept) + unread
    return (*kept, PlanStep(f"… {count(more, 'more step')} left out", StepStatus.PENDING)) if more else kept


def obstacle_to(request: Request) -> str:
    """Why it can only be denied, if that is so."""
    if isinstance(request, PermissionRequest):
        footprint = request.footprint
        paths = (footprint.directory or "", *footprint.changed_paths, *footprint.reads, *footprint.paths)
        if not request.obstacle and max(map(len, paths)) > LONGEST_PATH:
            return f"It names a path that is longer than signoff's limit of {LONGEST_PATH:,} characters."
        return request.obstacle
    if sum(len(question.choices) or 1 for question in request.questions) > MOST_CHOICES:
        return f"It has more choices than signoff's limit of {MOST_CHOICES}. Ask with fewer."
    if sum(map(_length, request.questions)) > LONGEST_QUESTIONS:
        return f"It is longer than signoff's limit of {LONGEST_QUESTIONS:,} characters. Ask in fewer words."
    return ""


def _length(question: Question) -> int:
    return len(question.text + question.header) + sum(len(each.label + each.description) for each in question.choices)


def for_transcript(call: ToolCall) -> ToolCall:
    """As much of a call as its row keeps. The card and /diff show an edit whole."""
    return replace(
        call,
        title=head_and_tail(call.title, ROW_LIMIT),
        detail=head_and_tail(call.detail, ROW_LIMIT),
        output=head_and_tail(call.output, OUTPUT_LIMIT),
        footprint=_short_footprint(call.footprint),
        subagent=call.subagent and label(call.subagent),
    )


def _short_footprint(footprint: Footprint) -> Footprint:
    commands = tuple(head_and_tail(command, ROW_LIMIT) for command in footprint.commands)
    unplaced = tuple(map(label, footprint.unplaced))
    changes = short_changes(footprint.changes)
    return replace(footprint, commands=commands, unplaced=unplaced, changes=changes, tool=label(footprint.tool))


def short_changes(changes: tuple[FileChange, ...]) -> tuple[FileChange, ...]:
    """Each keeps its texts while they fit in `ROW_LIMIT` with those before it."""
    room, kept = ROW_LIMIT, []
    for change in changes:
        size = len(change.patch or "") + len(change.old_text or "") + len(change.new_text or "")
        size += _COST_OF_A_FILE * bool(size)
        kept.append(change if size <= room else without_texts(change))
        room -= size if size <= room else 0
    return tuple(kept)


def without_texts(change: FileChange) -> FileChange:
    return FileChange(change.path, change.kind, moved_to=change.moved_to, is_left_out=True)
