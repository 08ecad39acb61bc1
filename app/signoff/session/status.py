"""Sums a session up."""

import time

from signoff.core.events import Ending
from signoff.core.status import Activity, Status
from signoff.core.text import duration
from signoff.core.turns import Phase
from signoff.session.link import LinkState
from signoff.session.session import Session
from signoff.session.turn import Turn

SILENCE = 10.0


def activity_of(session: Session) -> Activity:
    if session.approvals.cards:
        return Activity.WAITING
    if session.conductor.turn:
        return Activity.WORKING
    if session.link.state is LinkState.STARTING:
        return Activity.STARTING
    ending = session.conductor.last_ending
    return Activity.RESTING if ending is None else Activity.FAILED if ending is Ending.FAILED else Activity.DONE


def status_of(session: Session) -> Status:
    models, usage, activity = session.models, session.state.record.usage, activity_of(session)
    choice, model = models.current, models.find(models.current)
    name = " ".join(filter(None, (model.name if model else choice.id, choice.variant))) if choice else ""
    limit = usage.context_limit or (model.context if model else None)
    doing, troubled = _doing(session, activity)
    return Status(
        activity,
        doing,
        troubled,
        ticking=activity is Activity.WORKING,
        mode=session.modes.shown,
        mode_pending=session.modes.pending is not None,
        agent_mode_pending=session.modes.agent_lags,
        agent=session.link.title,
        model=name,
        model_pending=models.is_pending,
        context=usage.context_tokens / limit if usage.context_tokens and limit else None,
        cost=usage.cost or None,
        jobs=len(session.link.jobs),
    )


def _doing(session: Session, activity: Activity) -> tuple[str, bool]:
    if not session.link.connected:
        return "reconnecting", True
    if session.link.state is LinkState.STARTING:
        return f"starting {session.link.title}", False
    if session.state.progress:
        return session.state.progress, False
    if activity is Activity.WORKING and session.conductor.turn:
        return _working(session.conductor.turn, session.state.turns.phase)
    return str(activity) if activity in (Activity.WAITING, Activity.FAILED) else "", False


def _working(turn: Turn, phase: Phase) -> tuple[str, bool]:
    now = time.monotonic()
    if phase is Phase.STOPPING:
        return f"stopping {duration(now - (turn.stop_asked or now))}", True
    if retry := turn.retry:
        wait = (retry.at or 0) - time.time()
        attempt = f"retry {retry.attempt}" if retry.attempt else "retry"
        return f"{attempt} in {duration(wait)}" if wait > 0 else f"{attempt}, silent {duration(now - turn.heard)}", True
    if now - turn.heard >= SILENCE:
        return f"working, silent for {duration(now - turn.heard)}", True
    return f"working {duration(now - turn.started)}", False
