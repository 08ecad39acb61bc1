"""Which calls the user must not miss."""

from signoff.core.requests import Outcome
from signoff.core.tools import ToolStatus
from signoff.core.transcript import ToolUse


def has_failed(use: ToolUse) -> bool:
    return use.call.status is ToolStatus.FAILED or bool(use.call.exit_code)


def was_refused(use: ToolUse) -> bool:
    return bool(use.decision and use.decision.outcome in (Outcome.DENIED, Outcome.WITHDRAWN, Outcome.EXPIRED))


def is_risky(use: ToolUse) -> bool:
    """The policy warned of it, or it ran with no request and no sandbox, and may have done more than read."""
    unasked = bool(use.decision and use.decision.outcome is Outcome.UNASKED)
    return bool(use.warning) or (unasked and not (use.only_reads or use.judging or use.is_confined))


def is_decision_news(use: ToolUse) -> bool:
    """A plain allow is not, and nor is a harmless call that the agent made without asking."""
    return bool(use.decision) and (is_risky(use) or not _went_ahead(use))


def needs_attention(use: ToolUse) -> bool:
    """No fold of a run hides such a call."""
    is_cut_off = use.call.status is ToolStatus.INTERRUPTED
    return has_failed(use) or is_cut_off or (use.waiting and use.has_card) or is_decision_news(use)


def _went_ahead(use: ToolUse) -> bool:
    return bool(use.decision and use.decision.outcome in (Outcome.ALLOWED, Outcome.UNASKED))
