"""Sums a session up for the overview."""

import time
from collections.abc import Sequence

from signoff.core.abandoned import begins_turn, kept_newest_first
from signoff.core.checks import Purpose
from signoff.core.events import Ending, Level
from signoff.core.overview import State, Summary, gist
from signoff.core.requests import QuestionRequest
from signoff.core.review import SessionTotals
from signoff.core.status import Recovery, Status
from signoff.core.tools import Action
from signoff.core.transcript import AgentText, Block, Notice, ToolUse, TurnSummary
from signoff.session.services import Services
from signoff.session.session import Session
from signoff.session.status import status_of
from signoff.session.values import AgentState
from signoff.session.view import SessionView

_LONGEST_WORDS = 2000
_ENDINGS = {Ending.DONE: State.DONE, Ending.FAILED: State.FAILED}


def summary_of(session: Session, services: Services, tab: int, changes: SessionTotals | None) -> Summary:
    view, blocks = session.view, session.transcript.blocks
    record, workspace, status = view.record, view.workspace, status_of(view)
    latest: list[Block] = []
    has_prompt = False
    for index in kept_newest_first(blocks):
        if has_prompt := begins_turn(blocks[index]):
            break
        latest.append(blocks[index])
    state = _state(view, latest, has_prompt=has_prompt)
    doing, words = _doing(view, state, status, latest)
    seconds = sum(block.seconds for block in blocks if isinstance(block, TurnSummary))
    if view.turn:  # in whole seconds, since each difference repaints the screen
        seconds += int(time.monotonic() - view.turn.started)
    return Summary(
        record.id,
        tab,
        record.race.task if record.race else record.title or "New session",
        view.agent.spec.title if record.race else status.agent,  # two entries of the config may run one program
        state,
        status.model,
        services.short(workspace.project),
        "sandbox" if workspace.is_sandboxed else "worktree" * workspace.is_copy,
        doing[:_LONGEST_WORDS],
        words,
        changes,
        view.check,
        seconds,
        status.cost,
        record.race.id if record.race else "",
        record.race.letter if record.race else "",
        view.recovery or "",
    )


def _state(view: SessionView, latest: Sequence[Block], *, has_prompt: bool) -> State:
    """`latest` has the blocks since the last prompt, the newest first. They outlast a restart, unlike the view."""
    if view.cards or view.trust_question:
        return State.WAITING
    if view.turn or view.reviewing:
        return State.WORKING
    if view.running_command:
        return State.SETUP if view.running_command.purpose is Purpose.SETUP else State.CHECKING
    if view.agent.state is AgentState.STARTING and (view.has_prompt_to_send or not has_prompt):
        return State.STARTING
    if view.is_busy:
        return State.WORKING
    if view.last_ending is Ending.FAILED or view.recovery is Recovery.SETUP:
        return State.FAILED
    if view.queue:
        return State.HELD
    if view.is_applied:
        return State.APPLIED
    if not has_prompt:
        return State.IDLE
    endings = (_ENDINGS.get(block.ending, State.STOPPED) for block in latest if isinstance(block, TurnSummary))
    return next(endings, State.STOPPED)


def _doing(view: SessionView, state: State, status: Status, latest: Sequence[Block]) -> tuple[str, str]:
    """In one line, and at more length."""
    replies = (block.text for block in latest if isinstance(block, AgentText) and not block.reasoning)
    whole = next(replies, "")
    opening = gist(whole[:_LONGEST_WORDS])
    reply = (whole[-_LONGEST_WORDS:] if state is State.WORKING else whole[:_LONGEST_WORDS]).strip()
    if state is State.WAITING:
        asked = _asked(view)[:_LONGEST_WORDS]
        return asked, asked
    errors = (block for block in latest if isinstance(block, Notice) and block.level is Level.ERROR)
    if state in (State.FAILED, State.HELD) and (error := next(errors, None)):
        told = list(filter(None, (error.text, error.detail[:_LONGEST_WORDS], error.remedy)))
        return " · ".join(told), "\n".join(told)
    if state is State.HELD:
        return f"not sent: {view.queue[0].prompt.text[:_LONGEST_WORDS]}", reply
    if state is State.WORKING and not (status.troubled or view.progress or (view.reviewing and not view.turn)):
        return _step(latest) or opening or "thinking", reply
    if state is State.APPLIED and view.has_unapplied:
        return "a part is applied, and the rest is still in the copy", reply
    return status.doing if state.is_running else opening, reply


def _asked(view: SessionView) -> str:
    if not view.first_card:
        return "asks whether you trust the folder"
    request = view.first_card.card.request
    more = f"({len(view.cards)} cards) " * (len(view.cards) > 1)
    if isinstance(request, QuestionRequest):
        return f"{more}asks: {' '.join(question.text for question in request.questions)}"
    if request.plan is not None:
        return f"{more}asks to carry out its plan"
    return f"{more}asks to {_named(request.action, request.footprint.command or request.title)}"


def _step(latest: Sequence[Block]) -> str:
    """Empty while the agent writes its reply."""
    for block in latest:
        if isinstance(block, ToolUse):
            return _named(block.call.action, block.call.title)
        if isinstance(block, AgentText):
            return "thinking" * block.reasoning
    return ""


def _named(action: Action, title: str) -> str:
    return f"{'use' if action is Action.OTHER else action} {title[:_LONGEST_WORDS]}"
