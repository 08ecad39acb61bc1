"""Sums a session up for the status bar and the tabs."""

import time

from signoff.core.checks import CheckState, Purpose
from signoff.core.events import Ending
from signoff.core.rate_limits import Pressure
from signoff.core.status import Activity, Status
from signoff.core.text import duration
from signoff.core.turn_state import Turn
from signoff.session.values import AgentState
from signoff.session.view import SessionView

SILENCE = 10.0


def activity_of(view: SessionView) -> Activity:
    if view.cards:
        return Activity.WAITING
    if view.turn or view.running_command or view.reviewing:
        return Activity.WORKING
    if view.agent.state is AgentState.STARTING:
        return Activity.STARTING
    if view.last_ending is None:
        return Activity.RESTING
    return Activity.FAILED if view.last_ending is Ending.FAILED else Activity.DONE


def status_of(view: SessionView) -> Status:
    activity = activity_of(view)
    usage = view.record.usage
    models = view.models
    choice = models.current
    model = models.find(choice)
    name = " ".join(filter(None, (model.name if model else choice.id, choice.variant))) if choice else ""
    limit = usage.context_limit or (model.context if model else None)
    doing, troubled = _doing(view, activity)
    changed = (option for option in view.options if option.current != option.default)
    now = time.time()
    near = (each for each in view.agent.rate_limits if each.pressure and each.holds_at(now))
    tightest = max(near, key=lambda each: each.pressure, default=None)
    return Status(
        activity,
        doing,
        troubled,
        ticking=activity is Activity.WORKING,
        mode=view.pending_mode or view.mode,
        mode_caveat=gap.label if (gap := view.asking_gap(view.pending_mode or view.mode)) else "",
        mode_pending=view.pending_mode is not None,
        agent_mode_pending=view.agent_mode_lags,
        agent=view.agent.title,
        model=name,
        model_pending=view.turn is not None and models.is_switching,
        context=usage.context_tokens / limit if usage.context_tokens and limit else None,
        cost=usage.cost or None,
        jobs=len(view.agent.jobs),
        sandboxed=view.workspace.is_sandboxed,
        check=check.state if (check := view.check) and check.state is not CheckState.RUNNING else None,
        in_copy=view.workspace.is_copy,
        options=tuple(f"{option}{' (pending)' * bool(view.turn and option.is_pending)}" for option in changed),
        rate_limit=tightest.brief(now) if tightest else "",
        rate_limit_reached=tightest is not None and tightest.pressure is Pressure.REACHED,
    )


def _doing(view: SessionView, activity: Activity) -> tuple[str, bool]:
    """The activity in words, and whether those tell of trouble."""
    if not view.agent.connected:
        return "reconnecting", True
    if (running := view.running_command) and not view.turn:
        doing = "setting up" if running.purpose is Purpose.SETUP else "checking"
        return f"{doing} {duration(time.monotonic() - running.began)}", False
    if (review := view.reviewing) and not (view.turn or view.cards):
        return f"{review.reviewer} reviewing {duration(time.monotonic() - review.began)}", False
    if view.agent.state is AgentState.STARTING:
        return f"starting {view.agent.title}", False
    if view.progress:
        return view.progress, False
    if activity is Activity.WORKING and view.turn:
        return _working(view.turn, view.last_heard)
    return str(activity) if activity in (Activity.WAITING, Activity.FAILED) else "", False


def _working(turn: Turn, last_heard: float) -> tuple[str, bool]:
    now = time.monotonic()
    if turn.stopped_at is not None:
        return f"stopping {duration(now - turn.stopped_at)}", True
    if retry := turn.provider_retry:
        wait = (retry.at or 0) - time.time()
        attempt = f"retry {retry.attempt}" if retry.attempt else "retry"
        return f"{attempt} in {duration(wait)}" if wait > 0 else f"{attempt}, silent {duration(now - last_heard)}", True
    if now - last_heard >= SILENCE:
        return f"working, silent for {duration(now - last_heard)}", True
    return f"working {duration(now - turn.started)}", False
